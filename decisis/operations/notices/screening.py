"""The guardrail, for a notice. A reply can fall back on fixed words, but a notice cannot, so it is refused instead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from rules.identity import is_notice_file
from rules.program import Program
from rules.replies.notices.composing import Screen
from schemas.notices import NoticeRefused
from schemas.tenant import TenantSettings
from schemas.trace import Trace
from stages.common.finding.contacts import contacts_in
from stages.guardrail.output_rules import OutputRules
from stages.guardrail.sensitive import secrets_of

_SHORTEST_SECRET = 4
"""A shorter value, such as a count of 1, is in an id like `Child 1` by chance, and a mask there would give it away."""


class Screens:
    """One tenant's rules, which pass over the contacts of its letterhead and of the pack's notices."""

    def __init__(self, settings: TenantSettings, program: Program) -> None:
        letterhead, guardrail = asdict(settings.letterhead), settings.guardrail
        phones = tuple(_texts({name: letterhead[name] for name in ("phone", "hearing_phone")}))
        self._rules = OutputRules(replace(guardrail, allow=(*guardrail.allow, *phones)), _texts(letterhead))
        own = (data for path, data in program.files.items() if is_notice_file("/".join(path.split("/")[-2:])))
        self._contacts = contacts_in(b"\n\n".join(own).decode(errors="replace"), every=True)

    def of(self, trace: Trace) -> Screen:
        secrets = secrets_of(trace.validated, trace.evaluated, authored=True)
        long_enough = [secret for secret in secrets if len(secret.value) >= _SHORTEST_SECRET]

        def screen(text: str, place: str, is_applicants: bool) -> str:
            passed, events = self._rules.apply(text, long_enough if is_applicants else (), self._contacts)
            stopping: Sequence[str] = ("block",) if is_applicants else ("block", "mask")
            if rules := [event.rule_id for event in events if event.action in stopping]:
                raise NoticeRefused(
                    f"The guardrail's rule {rules[0]} would keep part of {place} out of the notice. Change the rule, "
                    "or put the words under its `allow`."
                )
            assert passed is not None
            return passed

        return screen


def _texts(table: Mapping[str, Any]) -> Iterator[str]:
    for value in table.values():
        if isinstance(value, dict):
            yield from _texts(value)
        elif isinstance(value, str) and value.strip():
            yield value
