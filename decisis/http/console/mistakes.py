"""Showing an operation's refusal beside the form that caused it."""

import re

from decisis.operations.access import Forbidden
from schemas.errors import UsageError

_LABELS = {
    "To go on regardless, give --force.": "You may tick “Go on regardless”.",
    "start again with --expect": "start again and name it under “Meant to change”",
    "a lower --min-sample": "a lower minimum sample",
    " (--payload)": "",
    "Say with --reason": "Say",
    "--expect": "Meant to change",
    "--since": "Decided from",
    "--until": "Decided through",
    "--tenant:": "Tenant:",
}
_FLAG = re.compile("|".join(map(re.escape, _LABELS)))


def message_of(error: UsageError) -> str:
    """A lack of access is no mistake in the form, so it is raised again."""
    if isinstance(error, Forbidden):
        raise error
    return str(error)


def without_flags(message: str) -> str:
    """An operation's message names a command's flags, where a page has labels."""
    return _FLAG.sub(lambda found: _LABELS[found[0]], message)
