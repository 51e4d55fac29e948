"""Decisis decides eligibility from versioned rules. `decide` and `gate` are the whole public Python API."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

__all__ = ["decide", "gate"]


def decide(
    request: Mapping[str, Any] | bytes | str, *, rules: Iterable[str | PathLike[str]] = (), assume: bool = False
) -> dict[str, Any]:
    """One request's decision or rejection, as `decisis decide` prints it. Uses no services and stores nothing.

    >>> decide({"request_id": "a", "program": "snap-ny", "as_of": "2026-03-10", "facts": {}})["outcome"]
    'undetermined'

    `rules` names folders of more packs. `assume` takes sourced facts and the clock from the request. Packs and settings
    are read on the first call with those two arguments, and kept.
    """
    from decisis.runtime.api import decide_one
    from infra.variables import refuse_unknown

    refuse_unknown()
    return decide_one(request, tuple(map(str, rules)), assume)


def gate(
    program: str,
    event: str | None = None,
    *,
    subject: Callable[[], str | None],
    call_id: Callable[[], object],
    url: str | None = None,
    key: str | None = None,
    tenant: str | None = None,
    rules: Iterable[str | PathLike[str]] = (),
    unchecked: Iterable[str] = (),
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a plain or async function that acts, so that it runs only when `program` finds the call `eligible`.

    Its arguments are the facts, but for those named in `unchecked`. If it has a parameter `facts` or `decision`, the
    gate fills that, and hides it from the model. When it does not run, the call returns text for the model.

    `subject` and `call_id` are asked at each call: who is signed in, and the id that a retry of this call shares.
    If either gives nothing, nothing is done.
    With `url`, and `key` if it needs one, `decisis serve` decides and records. Without, this process decides, with
    the shipped packs and those in the folders `rules`. `docs/agents.md` has the rest.
    """
    from functools import partial

    from decisis.gating import Policy, gated
    from decisis.operations.tool_calls import check_options, connect

    if not (callable(subject) and callable(call_id)):
        raise TypeError("subject and call_id are functions that take no arguments, such as a ContextVar's get.")
    folders = (str(rules),) if isinstance(rules, str | PathLike) else tuple(map(str, rules))
    check_options(url, key, folders)
    names = (unchecked,) if isinstance(unchecked, str) else tuple(unchecked)
    policy = Policy(program, event, subject, call_id, names, partial(connect, url, key, tenant, folders))
    return partial(gated, policy=policy)
