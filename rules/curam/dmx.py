"""`.dmx` files: the rows with which Cúram fills its database. One table has many files, in several components."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from rules import xml
from rules.curam.components import component_rank
from rules.curam.syntax import line_of, optional
from rules.program import Files, Finding
from schemas.names import clipped

RATE_TABLES = ("RATEHEADER", "RATEROW", "RATECOLUMN", "RATECELL")
TABLES = {
    **{name: f"{name}ID" for name in RATE_TABLES},
    "APPRESOURCE": "resourceID",
    "PRODUCT": "productID",
    "CREOLEPRODUCTPERIOD": "creoleProductPeriodID",
    "CREOLEPRODUCTPERIODDISPCAT": "creoleProductPeriodDispCatID",
    "CREOLEPRODUCTDECISIONDISPCAT": "creoleProductDecisionDispCatID",
    "CREOLERULECLASSLINK": "creoleRuleClassLinkID",
    "CREOLERULESET": "creoleRuleSetID",
    "EVIDENCETYPEDEF": "evidenceTypeDefID",
    "EVIDENCETYPEVERSIONDEF": "evidenceTypeVersionDefID",
}
"""The tables that are read, each with the column of its id."""

_DATE = re.compile(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})(?:[-T ][0-9.:]+)?")


@dataclass(frozen=True, eq=False)
class Row:
    values: dict[str, str]
    """By column, in upper case."""
    file: str
    line: int

    def __getitem__(self, column: str) -> str:
        """Empty for null."""
        return self.values.get(column.upper(), "")

    def day(self, column: str) -> date | None:
        """Raises `ValueError`, for SYSDATE too: that is the day of loading, which nothing records."""
        if not (text := self[column]):
            return None
        try:
            if match := _DATE.fullmatch(text):
                return date(*map(int, match.groups()))
        except ValueError:
            pass
        raise ValueError(f'its {column} is "{clipped(text)}". Write a fixed date, as yyyy-mm-dd')


def table_of(path: str, start: bytes) -> str:
    """By the file's name only if its start cannot be read."""
    if name := xml.peek(start)[1]:
        return name.upper()
    return next((word for word in re.findall("[A-Z]+", posixpath.basename(path).upper()) if word in TABLES), "")


class Data:
    """A table is parsed when it is first asked for, so one that nothing needs stops nothing."""

    def __init__(self, files: Files, components: Sequence[str], paths: Iterable[str] = ()) -> None:
        """`paths` are the files to which rows may point, if those are more than `files`."""
        self.faults: dict[str, list[Finding]] = defaultdict(list)
        """By table, the files that did not parse."""
        self._files = files
        self._components = components
        self._folded = {path.casefold(): path for path in sorted(paths or files)}
        self._rows: dict[str, list[Row]] = {}
        self._paths: dict[str, list[str]] = defaultdict(list)
        for path in sorted(files):
            if path.lower().endswith(".dmx"):
                self._paths[table_of(path, files[path])].append(path)

    def rows(self, table: str) -> list[Row]:
        if table not in self._rows:
            self._rows[table] = self._read(table)
        return self._rows[table]

    def file_of(self, row: Row, column: str) -> str | None:
        """A blob's value is a path from `components/`. One in the build folder is a copy of a component's own."""
        value = row[column].replace("\\", "/")
        component = re.split("(?i)data/initial/", row.file)[0]
        _, is_built, source = value.partition("creole.gen/")
        places = [f"{component}../{value}", component + posixpath.normpath(value).partition("/")[2]]
        places = [f"{component}CREOLE_Rule_Sets/{source}"] if is_built else places
        return next(filter(None, (self._folded.get(posixpath.normpath(each).casefold()) for each in places)), None)

    def _read(self, table: str) -> list[Row]:
        """`override` and `remove` act on the rows, or the file of that name, of components that do not come earlier."""
        found: list[tuple[Row, xml.Element]] = []
        whole: dict[str, list[str]] = defaultdict(list)
        for path in self._paths[table]:
            if isinstance(root := xml.parse(path, self._files[path]), Finding):
                self.faults[table].append(root)
                continue
            if _says(root, "override"):
                whole[posixpath.basename(path).upper()].append(path)
            found += [(Row(_values(element), path, line_of(element)), element) for element in root.iter("row")]
        key = TABLES[table]
        replacing: dict[str, list[str]] = defaultdict(list)
        for row, element in found:
            if row[key] and (_says(element, "override") or _says(element, "remove")):
                replacing[row[key]].append(row.file)
        return [
            row
            for row, element in found
            if row.values
            and not _says(element, "remove")
            and not self._loses(row.file, whole[posixpath.basename(row.file).upper()])
            and not self._loses(row.file, replacing[row[key]])
        ]

    def _loses(self, path: str, rivals: list[str]) -> bool:
        if not rivals:
            return False
        rank, best = component_rank(path, self._components), min(component_rank(r, self._components) for r in rivals)
        return best < rank or (best == rank and path not in rivals)


def _says(element: xml.Element, flag: str) -> bool:
    return optional(element, flag).lower() == "true"


def _values(row: xml.Element) -> dict[str, str]:
    return {optional(a, "name").upper(): (a.findtext("value") or "").strip() for a in row.iterfind("attribute")}
