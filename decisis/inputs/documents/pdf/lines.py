"""The letters of a page as lines of text and rows of tables, in the order in which they are drawn."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import groupby, pairwise

from decisis.inputs.documents.pdf.drawing import Box, Drawing, Letter
from decisis.inputs.documents.sections import Budget, printable

LABEL = re.compile(
    r"[-*\u2013\u2022\u25aa\u25cf\u25e6\ue000-\uf8ff]|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,4})[.)]"
)

_LIGATURES = str.maketrans({"\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl", "\ufb03": "ffi", "\ufb04": "ffl"})
_TIGHT_LABEL = re.compile(r"^(\d{1,2}\.|\(\w\))(?=[A-Z][a-z])")
_NEAR = 3.0
_LINES_IN_A_CELL = 8
_CAUSE = "the lines and links on its pages"


@dataclass
class Piece:
    """Words with no wide gap between them."""

    left: float
    right: float
    y: float
    size: float
    bold: bool
    text: str
    html: str


@dataclass
class Line:
    pieces: list[Piece]
    rows: list[list[str]] = field(default_factory=list)
    """If it stands for a table that is drawn with lines: the HTML of its cells."""

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)


def lines_of(drawing: Drawing, budget: Budget) -> list[Line]:
    grids = _grids(drawing.rules, budget)
    lines: list[Line] = []
    for letters in _runs(_seen(drawing, budget), grids, budget):
        if not (piece := _piece(letters, drawing.links)).text:
            continue
        if grid := next((grid for grid in grids if grid.box.holds(*letters[0].middle)), None):
            lines += [] if grid.pieces else [Line([piece], grid.rows)]
            grid.pieces[grid.cell_at(*letters[0].middle)].append(piece)
        else:
            _place(piece, lines)
    for grid in grids:
        grid.fill()
    return lines


def _seen(drawing: Drawing, budget: Budget) -> Iterator[Letter]:
    """Without what is struck out, white on white, or drawn twice to look bold."""
    across: defaultdict[int, list[Box]] = defaultdict(list)
    for rule in drawing.rules:
        across[round((rule.bottom + rule.top) / 2)] += [rule] if rule.top - rule.bottom < _NEAR else []
    grounds = drawing.grounds + drawing.pictures
    drawn = set()
    is_scan = len(drawing.unseen) > 5 * len(drawing.letters) and drawing.pictures
    for letter in drawing.unseen if is_scan else drawing.letters:
        x, y = letter.middle
        heights = range(round(letter.y + 0.2 * letter.size), round(letter.y + 0.45 * min(letter.size, 99)) + 1)
        near = [rule for height in heights for rule in across.get(height, ())]
        budget.spend((len(near) + len(drawing.struck) + len(drawing.links) + letter.white * len(grounds)) // 8, _CAUSE)
        is_struck = any(rule.left <= x <= rule.right for rule in near) or any(box.holds(x, y) for box in drawing.struck)
        is_blank = letter.white and not any(box.holds(x, y) for box in grounds)
        if (key := (letter.text, round(x), round(y))) not in drawn:
            yield letter._replace(text=" ") if is_struck or is_blank else letter
        drawn.add(key)


def _runs(letters: Iterator[Letter], grids: list["_Grid"], budget: Budget) -> Iterator[list[Letter]]:
    run: list[Letter] = []
    for letter in letters:
        if run:
            last, size = run[-1], max(run[-1].size, letter.size)
            is_apart = abs(letter.y - last.y) > 0.7 * size or not -size < letter.left - last.right < 1.2 * size
            if is_apart or (letter.left - last.right > 1 and any(grid.parts(last, letter) for grid in grids)):
                yield run
                run = []
        budget.spend(len(grids) // 4, _CAUSE)
        run += [letter] if run or letter.text.strip() else []
    yield from filter(None, [run])


def _piece(letters: list[Letter], links: list[tuple[Box, str]]) -> Piece:
    size = Counter(letter.size for letter in letters).most_common(1)[0][0]
    y = next(letter.y for letter in letters if letter.size == size)
    spaced = letters[:1]
    for last, letter in pairwise(letters):
        spaced += [letter._replace(text=" "), letter] if letter.left - last.right > 0.15 * size else [letter]

    def kind(letter: Letter) -> tuple[str, bool]:
        address = next((address for box, address in links if box.holds(*letter.middle)), "")
        return address, letter.y - y > 0.15 * size and letter.size < 0.9 * size

    text = html = ""
    for (address, is_raised), same in groupby(spaced, kind):
        words = printable("".join(letter.text for letter in same)).translate(_LIGATURES)
        marked = f"<sup>{escape(words.strip())}</sup>{' ' * words.endswith(' ')}" if is_raised else escape(words)
        text += "" if is_raised else words
        html += f'<a href="{escape(address)}">{marked}</a>' if address else marked
    text, html = (_TIGHT_LABEL.sub(r"\1 ", each) for each in (text, html))
    is_bold = all(letter.bold for letter in letters if letter.text.strip() and letter.size == size)
    return Piece(letters[0].left, letters[-1].right, y, size, is_bold, " ".join(text.split()), html.strip())


def _place(piece: Piece, lines: list[Line]) -> None:
    """A piece joins the line that it is level with. The lines since that one are then the rest of a wrapped cell."""
    for back, line in enumerate(reversed(lines[-_LINES_IN_A_CELL:])):
        last = line.pieces[-1]
        if line.rows:
            break
        if abs(last.y - piece.y) < 0.5 * piece.size and last.right <= piece.left + 1:
            for wrapped in lines[len(lines) - back :]:
                _join(last, *wrapped.pieces)
            del lines[len(lines) - back :]
            if len(line.pieces) == 1 and LABEL.fullmatch(last.text):
                _join(last, piece)
                last.size, last.bold = piece.size, piece.bold
            else:
                line.pieces.append(piece)
            return
        is_under = abs(last.left - piece.left) < _NEAR and 0 < last.y - piece.y < 1.5 * piece.size
        if not back and len(line.pieces) > 1 and is_under:
            _join(last, piece)
            last.y = piece.y
            return
    lines.append(Line([piece]))


def _join(first: Piece, *others: Piece) -> None:
    for other in others:
        first.text, first.html = f"{first.text} {other.text}", f"{first.html} {other.html}"
        first.right = max(first.right, other.right)


def cell(pieces: list[Piece], columns: int = 1, rows: int = 1) -> str:
    html = " ".join(piece.html for piece in pieces)
    html = f"<b>{html}</b>" if pieces and all(piece.bold for piece in pieces) else html
    return f'<td colspan="{columns}" rowspan="{rows}">{html}</td>'


class _Grid:
    """A table that is drawn with lines. Where a line is missing, cells are merged."""

    def __init__(self, down: list[Box], across: list[Box], budget: Budget) -> None:
        self._budget = budget
        self._xs, self._down = _snapped([(rule.left, rule.bottom, rule.top) for rule in down])
        self._ys, self._across = _snapped([(rule.bottom, rule.left, rule.right) for rule in across])
        self.is_table = len(self._xs) > 2 and len(self._ys) > 1
        self.box = Box(self._xs[0], self._ys[0], self._xs[-1], self._ys[-1]) if self.is_table else Box(0, 0, 0, 0)
        self.pieces: defaultdict[tuple[int, int, int, int], list[Piece]] = defaultdict(list)
        self.rows: list[list[str]] = []

    def parts(self, one: Letter, other: Letter) -> bool:
        return self.box.holds(*one.middle) and self.cell_at(*one.middle) != self.cell_at(*other.middle)

    def cell_at(self, x: float, y: float) -> tuple[int, int, int, int]:
        """The numbers of the lines to its left, to its right, below it and above it."""
        return (*self._between(self._xs, self._down, x, y), *self._between(self._ys, self._across, y, x))

    def _between(
        self, at: list[float], spans: list[list[tuple[float, float]]], to: float, on: float
    ) -> tuple[int, int]:
        def is_there(number: int) -> bool:
            self._budget.spend(1 + len(spans[number]) // 8, _CAUSE)
            return any(start <= on <= end for start, end in spans[number])

        after = bisect_left(at, to)
        return next(filter(is_there, range(after - 1, 0, -1)), 0), next(
            filter(is_there, range(after, len(at))), len(at) - 1
        )

    def fill(self) -> None:
        done = set()
        for low, high in reversed(list(pairwise(self._ys))) if self.pieces else ():
            self.rows.append([])
            for left, right in pairwise(self._xs):
                if (key := self.cell_at((left + right) / 2, (low + high) / 2)) not in done:
                    self.rows[-1].append(cell(self.pieces.get(key, []), key[1] - key[0], key[3] - key[2]))
                done.add(key)


def _snapped(rules: list[tuple[float, float, float]]) -> tuple[list[float], list[list[tuple[float, float]]]]:
    places: list[float] = []
    spans: list[list[tuple[float, float]]] = []
    for place, start, end in sorted(rules):
        if not places or place - places[-1] > _NEAR:
            places.append(place)
            spans.append([])
        spans[-1].append((start, end))
    return places, spans


def _grids(rules: list[Box], budget: Budget) -> list[_Grid]:
    """Upright lines whose heights overlap are one table's. A line that meets none of them only underlines."""
    groups: list[list[Box]] = []
    top = float("-inf")
    for rule in sorted((rule for rule in rules if rule.top - rule.bottom > _NEAR), key=lambda rule: rule.bottom):
        groups += [[]] if rule.bottom > top + _NEAR else []
        groups[-1].append(rule)
        top = max(top, rule.top)
    grids = []
    for down in groups:
        low, high = down[0].bottom - _NEAR, max(rule.top for rule in down) + _NEAR
        xs = {round(rule.left) + off for rule in down for off in (-2, -1, 0, 1, 2)}
        budget.spend(len(rules), _CAUSE)
        level = (rule for rule in rules if rule.top - rule.bottom <= _NEAR and low <= rule.bottom <= high)
        grids.append(_Grid(down, [rule for rule in level if {round(rule.left), round(rule.right)} & xs], budget))
    return [grid for grid in grids if grid.is_table]
