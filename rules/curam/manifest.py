"""`cer.toml`: the order of components and, to make a program of a folder, its entry class, outcome and outputs."""

import re
from datetime import date
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from rules.program import Files, Finding
from schemas.dates import DateOrder
from schemas.toml import NotToml, parse_toml

MANIFEST = "cer.toml"

_NEEDED = ("name", "version", "entry", "outcome")


class ProductPeriod(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Days, both included, on which the product is offered."""

    first: date | None = msgspec.field(default=None, name="from")
    last: date | None = msgspec.field(default=None, name="to")
    entry: str = ""
    """The class that decides on these days, if it is not the program's."""
    display: tuple[str, ...] | None = None


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    format: Literal[1] = 1
    components: tuple[str, ...] = ()
    """Folders, the winner first."""
    java: dict[str, str] = {}
    """A Java method that rules call, and the registered function to use for it."""
    timezone: str = "UTC"
    date_order: DateOrder | None = None
    """Of dates such as 3/4/2026 in the files of rates."""
    name: str = ""
    version: str = ""
    title: str = ""
    description: str = ""
    entry: str = ""
    outcome: str = ""
    outputs: dict[str, str] = {}
    required: tuple[str, ...] | None = None
    """Classes that a request must list under their own key, though it may give objects of them in other ways."""
    none_if_absent: tuple[str, ...] = ()
    """Classes of which there are no objects when a request leaves them out."""
    overridable: tuple[str, ...] = ()
    """Calculated attributes for which a request may supply a value."""
    sensitive: tuple[str, ...] = ()
    display: tuple[str, ...] = ()
    """Classes whose `Display` attributes explain a decision."""
    currency: str = "USD"
    """For `{0,number,currency}` in a message."""
    periods: tuple[ProductPeriod, ...] = ()
    """In order. With none, the program decides every day."""


def fault(files: Files, word: str, message: str, code: str = "INVALID_MANIFEST") -> Finding:
    """At the first line that has the word."""
    lines = files[MANIFEST].decode(errors="replace").splitlines()
    line = next((at for at, text in enumerate(lines, 1) if word in text.partition("#")[0]), 1)
    return Finding(MANIFEST, line, code, message)


def read_manifest(files: Files) -> Manifest | Finding:
    if MANIFEST not in files:
        return Manifest()
    try:
        manifest = msgspec.convert(parse_toml(files[MANIFEST]), Manifest)
    except msgspec.ValidationError as error:
        named = re.search(r"`\$\.(\w+)|unknown field `(\w+)", str(error))
        message = f"{error}. The settings are {', '.join(Manifest.__struct_fields__)}."
        return fault(files, named[1] or named[2] if named else "", message)
    except NotToml as error:
        return Finding(MANIFEST, error.line, "INVALID_MANIFEST", f"This is {error}.")
    try:
        ZoneInfo(manifest.timezone)
    except (KeyError, ValueError, OSError):
        return fault(files, "timezone", "timezone must name a time zone, such as America/New_York.")
    lacking = [name for name in _NEEDED if not getattr(manifest, name)]
    if lacking and (len(lacking) < len(_NEEDED) or manifest.outputs):
        return fault(files, "", f"A program needs {', '.join(_NEEDED)}. Add {', '.join(lacking)}.")
    if manifest.name and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", manifest.name):
        return fault(files, "name", "name must be at most 64 letters, digits, dots, hyphens and underscores.")
    if not re.fullmatch("[A-Z]{3}", manifest.currency):
        return fault(files, "currency", "currency must be a code of three capitals, such as CAD.")
    spans = [(each.first or date.min, each.last or date.max) for each in manifest.periods]
    if any(first > last for first, last in spans) or any(a[1] >= b[0] for a, b in pairwise(spans)):
        return fault(files, "periods", "The periods must be in order of date, and must not overlap.")
    return manifest
