"""Decisis decides eligibility from versioned rules. `decide` is the whole public Python API; all else is internal."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

__all__ = ["decide"]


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
