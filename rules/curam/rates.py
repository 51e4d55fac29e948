"""Rate tables. Each cell is a timeline of numbers. An error in a row takes away only the cells that it may be of."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, product
from typing import Any, NamedTuple

from rules.curam import numbers
from rules.curam.failures import Failure, Faulty
from rules.curam.model import Library, Node
from rules.curam.values import Timeline, Uncovered
from rules.program import Finding
from rules.slips import Spellings
from rules.values.timeline import LAST_DAY, START_OF_TIME, date_of
from schemas.evaluation import FIRST_READING
from schemas.names import clipped
from schemas.tables import is_table_file

COLUMNS = ("table", "row", "column", "from", "to", "value", "citation")
_MOST_GUESSES = 100

Cell = tuple[str, str, str]
"""A table, a row and a column. Where it says which cells an error is of, an empty name stands for any."""
EVERY_CELL: Cell = ("", "", "")


def cell_of(rate: Node) -> Cell:
    return rate.options["table"], rate.options["row"], rate.options["column"]


class Figure(NamedTuple):
    first: int
    last: int | None
    """None if it holds until the next figure."""
    value: Decimal | None
    """None where a version of a `.dmx` table has the cell blank, or lacks it."""
    citation: str
    file: str
    line: int


class Bracket(NamedTuple):
    least: Decimal | None
    most: Decimal | None
    """Both are included, and None is no bound."""
    cells: tuple[tuple[str, Decimal | None], ...]

    @property
    def figures(self) -> dict[str, Decimal]:
        """By column."""
        return {column: value for column, value in self.cells if value is not None}

    def holds(self, amount: Decimal | int) -> bool:
        return (self.least is None or self.least <= amount) and (self.most is None or amount <= self.most)


class Rates:
    """The readers add figures and errors, and then `finish` makes the timelines."""

    def __init__(self, library: Library) -> None:
        self.figures: dict[Cell, list[Figure]] = defaultdict(list)
        self.timelines: dict[Cell, Timeline] = {}
        self.brackets: dict[tuple[str, str], Timeline] = {}
        """By table and row, a timeline of tuples of `Bracket`."""
        self.library = library
        self._errors: dict[Cell, list[Finding]] = defaultdict(list)
        self._new_errors: dict[Cell, list[Finding]] = defaultdict(list)
        self._read: set[Cell] = set()
        self._slips: dict[Cell, list[Finding]] = {}
        """For each cell that is read, the figures that seem to be its own under a misspelt name."""

    def error(self, cells: Cell, file: str, line: int, message: str, code: str = "INVALID_RATE") -> None:
        """Those cells then have no value on any day, since a dropped row would let an older one run on."""
        self._errors[cells].append(self.library.error(file, line, code, message))

    def new_error(self, cells: Cell, error: Finding) -> None:
        self._new_errors[cells].append(error)
        self.library.new_errors.append(error)

    def errors_of(self, cell: Cell) -> list[Finding]:
        return [error for cells in _covering(cell) for error in self._errors.get(cells, ())]

    def new_errors_of(self, cell: Cell) -> list[Finding]:
        return [error for cells in _covering(cell) for error in self._new_errors.get(cells, ())]

    def finish(self) -> None:
        for cell, figures in self.figures.items():
            figures.sort(key=lambda figure: figure.first)
            self.timelines[cell] = self._timeline(cell, figures)
        if not (self.figures or self._errors):
            return
        self._read = {cell_of(node) for _, node in self.library.expressions("rate")}
        self._slips = self._find_misspelt(self._read)
        for cell, slips in self._slips.items():
            for slip in slips:
                self.new_error(cell, slip)
        for cell in self._read:
            for figure in (each for each in self.figures.get(cell, ()) if each.value is None):
                message = (
                    f"Rules read {_named(cell)}, which the table's version of {date_of(figure.first)} lacks or leaves "
                    "blank, so it has no value from then. Add the cell to that version."
                )
                self.library.warn(figure.file, figure.line, "RATE_WITHOUT_VALUE", message)

    def read(self, cell: Cell, reading: int) -> Timeline:
        """For a rule or a plug-in. Raises `EvaluationError`."""
        self._refuse_faulty(cell)
        if cell not in self._slips:
            self._slips[cell] = self._find_misspelt({cell})[cell]
        if reading > FIRST_READING and (slips := self._slips[cell]):
            raise Failure(f"{slips[0].file}:{slips[0].line}: {slips[0].message}")
        if cell not in self.timelines:
            raise Failure(f"It needs the rate {_named(cell)}, which the folder lacks.")
        return self.timelines[cell]

    def read_brackets(self, table: str, row: str) -> Timeline:
        """Raises `EvaluationError`."""
        for cells in self._errors:
            if cells[0] in ("", table) and cells[1] in ("", row):
                self._refuse_faulty(cells)
        if (table, row) not in self.brackets:
            raise Failure(f"It needs the brackets of {clipped(table)}/{clipped(row)}, which the folder lacks.")
        return self.brackets[table, row]

    def last_day(self, cell: Cell) -> int:
        timeline = self.timelines.get(cell)
        ends = timeline is not None and len(timeline.days) > 1 and type(timeline.values[-1]) is Uncovered
        return timeline.days[-1] - 1 if timeline and ends else LAST_DAY

    def _refuse_faulty(self, cell: Cell) -> None:
        for error in self.errors_of(cell):
            raise Faulty(f"The rate {_named(cell)} has no value: {error.file}:{error.line}: {error.message}")

    def _find_misspelt(self, wanted: set[Cell]) -> dict[Cell, list[Finding]]:
        """Real tables have many unread cells. One that starts a figure on the same day as its like is its sibling.

        In a `.dmx` table only the table's name can do harm: a version that lacks a cell ends that cell's older figure.
        A name that a code table lists is no slip.
        """
        tables, rows, columns = (Spellings(cell[at] for cell in wanted) for at in range(3))
        slips: dict[Cell, list[Finding]] = {cell: [] for cell in wanted}
        for cell in sorted(self.figures.keys() - self._read - wanted):
            in_files = [each for each in self.figures[cell] if is_table_file(each.file)]
            is_listed = cell[0] in self.library.codes.get("RateTableType", ())
            guesses = product(tables.meant(cell[0]), rows.meant(cell[1]), columns.meant(cell[2]))
            for meant in islice(guesses, _MOST_GUESSES):
                starts = {each.first for each in self.figures.get(meant, ())}
                if meant in wanted and starts.isdisjoint(each.first for each in self.figures[cell]):
                    message = (
                        f"No rule reads {_named(cell)}, but one reads {_named(meant)}, which lacks this figure. "
                        "Correct the name, or remove the row."
                    )
                    typed = in_files if is_listed or cell[0] == meant[0] else self.figures[cell]
                    slips[meant] += [Finding(each.file, each.line, "MISSPELT_RATE", message) for each in typed]
        return slips

    def _timeline(self, cell: Cell, figures: list[Figure]) -> Timeline:
        uncovered = Uncovered(
            f"The rate table {cell[0]} has no figure for row {cell[1]}, column {cell[2]} on that date."
        )
        changes: dict[int, Any] = {START_OF_TIME: uncovered}
        figures[:] = [each for each in figures if each.value is not None or not _is_filled(each, figures)]
        for before, figure in zip([None, *figures], figures, strict=False):
            if before is not None and figure.first <= (before.last or before.first):
                self.error(cell, figure.file, figure.line, f"Its dates overlap those of {before.file}:{before.line}.")
            changes[figure.first] = uncovered if figure.value is None else figure.value
            if figure.last is not None and figure.last < LAST_DAY:
                changes[figure.last + 1] = uncovered
        return Timeline((day, changes[day]) for day in sorted(changes))


def _is_filled(absent: Figure, figures: list[Figure]) -> bool:
    """A CSV row may give the cell that a version of a `.dmx` table lacks."""
    return any(each.first == absent.first and each.value is not None for each in figures)


def _covering(cell: Cell) -> Iterator[Cell]:
    return product(*(dict.fromkeys((name, "")) for name in cell))  # type: ignore[return-value]


def _named(cell: Cell) -> str:
    return "/".join(map(clipped, cell))


def read_number(text: str) -> Decimal:
    try:
        return numbers.literal(text)
    except ValueError as error:
        raise ValueError(f'"{clipped(text)}" {error}') from None
