"""What an operator changed in a refused request before replaying it."""

from datetime import datetime

from msgspec import Struct

from schemas.parsed import Assurance


class FieldChange(Struct, frozen=True):
    path: str
    """A JSON Pointer, such as `/facts/members/0/age`. Empty for the whole request."""
    was: str | None
    """As JSON, cut short if it is long. `None` if there was no such field."""
    now: str | None


class Edit(Struct, frozen=True, omit_defaults=True):
    """One correction. It travels in the header of a replay, which counts only on the operators' topic."""

    attempt: int
    """The replay that first carried it."""
    operator: str
    at: datetime
    reason: str
    changes: list[FieldChange]
    identity: Assurance = "asserted"
    approved_by: str = ""
    patch_hash: str = ""
    """Of the patch that made it, if one did."""
