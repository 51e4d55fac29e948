"""Names that a request may not use. Each is refused with the nearest that it may."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.metadata import OWN_DATA
from schemas.names import clipped, loose, nearest
from schemas.over_time import SentChange, Term
from schemas.parsed import CLAIM_PREFIX, REQUEST_FIELDS, Humanize, Resolution, Turn

_MOST_NAMED = 10
"""Finding the nearest name is slow, and a request can hold thousands of unknown ones."""

_MEMBERS: dict[str, Collection[str]] = {
    "humanize_config": Humanize.__struct_fields__,
    "review": Resolution.__struct_fields__,
    "period": Term.__struct_encode_fields__,
    "changes": SentChange.__struct_fields__,
    "history": Turn.__struct_fields__,
    "interrupted_segments": ("segment_id", "content", "text", "delay_after"),  # a segment may come back as it was sent
}
_LEGACY_MEMBERS = ("outcome", "outputs")
_PLAIN_FIELDS = REQUEST_FIELDS - {*_MEMBERS, "legacy_result"}

Unknown = tuple[str, str, Collection[str]]
"""The path of an object, a name in it, and the names that it may have."""


def check_fields(request: Mapping[str, Any], fields: Collection[str] = REQUEST_FIELDS) -> None:
    """At every level but that of the facts, which only a rule set knows. Raises `Refused`."""
    if fields is not REQUEST_FIELDS or not _PLAIN_FIELDS.issuperset(request):
        refuse_unknown(_unknown(request, fields))


def refuse_unknown(unknown: Iterator[Unknown]) -> None:
    if not (found := list(islice(unknown, _MOST_NAMED + 1))):
        return
    faults = []
    for path, name, known in found[:_MOST_NAMED]:
        close = meant_field(name, known) or nearest(name, known, cutoff=0)
        hint = f" The nearest known name is {close}." if close else ""
        faults.append(f"{path}{clipped(name)} is not a known field.{hint}")
    if len(found) > _MOST_NAMED:
        faults.append("There are more.")
    if not all(path for path, _, _ in found):
        faults.append("A fact goes under facts.")
    raise Refused(ReasonCode.UNKNOWN_FIELD, " ".join([*faults, OWN_DATA]))


def meant_field(name: str, fields: Collection[str] = REQUEST_FIELDS) -> str | None:
    """The field of which this is plainly another spelling, as `asOf`, `tennant` and `Tenant ID` are."""
    whole = loose(name[:80])
    for stem in dict.fromkeys(whole.removesuffix(ending) for ending in ("", "id", "name", "code", "key", "date")):
        if (close := nearest(stem, fields, cutoff=0.8)) and abs(len(stem) - len(loose(close))) <= 1:
            return close
    return None


def may_name_a_tenant(request: Mapping[str, Any]) -> bool:
    """Whether a field that is not understood, or one inside it, may be meant for the tenant."""
    strange = [key for key in request if key not in REQUEST_FIELDS and not key.startswith(CLAIM_PREFIX)]
    strange += [inner for key in strange if type(request[key]) is dict for inner in request[key]]
    return any("tenant" in key.casefold() for key in strange) or (
        len(strange) > 3 * _MOST_NAMED or any(meant_field(key, ["tenant"]) for key in strange)
    )


def _unknown(request: Mapping[str, Any], fields: Collection[str]) -> Iterator[Unknown]:
    for key, value in request.items():
        if key not in fields:
            if not ("claims" in fields and key.startswith(CLAIM_PREFIX) and key != CLAIM_PREFIX):
                yield "", key, fields
        elif known := _MEMBERS.get(key):
            for index, item in enumerate(value if type(value) is list else [value]):
                for name in item if type(item) is dict else ():
                    if name not in known:
                        yield f"{key}[{index}]." if item is not value else f"{key}.", name, known
        elif key == "legacy_result" and type(value) is dict:
            for name in islice(value, 10 * _MOST_NAMED):  # the others are outputs, which rule-evaluate checks
                if loose(name) not in _LEGACY_MEMBERS and nearest(name, _LEGACY_MEMBERS, cutoff=0.8):
                    yield f"{key}.", name, _LEGACY_MEMBERS
