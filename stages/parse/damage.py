"""What a spreadsheet, a database export or a program leaves in the place of an id."""

import re

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.framing import STAND_IN
from schemas.names import clipped
from schemas.parsed import LONGEST_NAME
from schemas.tables.totals import TOTAL

_AS_TEXT = "Format the column as text, enter or import the ids again, and save the file anew."
_KINDS = {
    "rounded": (
        r"[+-]?\d+(?:[.,]\d*[eE][+-]?|[eE]\+)\d{1,3}",
        f"is what a spreadsheet leaves of a long number, and its last digits are lost. {_AS_TEXT}",
    ),
    "formatted": (
        r"\d+\.00?|[1-9]\d{0,2}(?:,\d{3})+(?:\.00?)?",
        f"is an id that was formatted as an amount. {_AS_TEXT}",
    ),
    "date": (
        r"\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)",
        f"is an id that a spreadsheet took for a date. {_AS_TEXT}",
    ),
    "error": (
        r"\#[¡¿]?[^\W\d][\w/]*[!?]|\#(?i:N/[ADBV]|NV|GETTING_DATA)|\#+|Err:5\d\d",
        "is a spreadsheet's error value. Mend the cell.",
    ),
    "null": (
        r"(?i:null|\(null\)|<null>|\[null\]|n/a|undefined|\(blank\)|<na>)|None|NONE|NaN|nan|NaT|NA|\\N|[-\u2013\u2014]+"
        r"|\[object[ ]Object\]",
        "is what an export writes for no value. Give the real one or, if the field is optional, leave it empty.",
    ),
    "unreadable": (re.escape(STAND_IN), "stands for a value that could not be read. Give the real one."),
    "total": (f"{TOTAL}:?", "is the label of a row of totals, not of an application. Remove the row."),
}
_DAMAGE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, (pattern, _) in _KINDS.items()))


def is_plainly_undamaged(value: object) -> bool:
    """Text that `check_undamaged` would pass."""
    return type(value) is str and len(value) <= LONGEST_NAME and not _DAMAGE.fullmatch(value.strip())


def check_undamaged(text: str, field: str) -> None:
    """`text` is an id or a name, as it was written. Raises `Refused`."""
    if (found := _DAMAGE.fullmatch(text.strip())) and found.lastgroup:
        raise Refused(ReasonCode.INVALID_REQUEST, f'{field}: "{clipped(text)}" {_KINDS[found.lastgroup][1]}')
