"""What a page of a PDF draws: its letters and its lines, each with its place. pypdf reads the file and its fonts."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pypdf import PageObject
from pypdf.generic import ContentStream
from pypdf.generic._font import Font

from decisis.inputs.documents.sections import Budget

Matrix = tuple[float, float, float, float, float, float]

_SAME: Matrix = (1, 0, 0, 1, 0, 0)
_TURNS: dict[int, Matrix] = {90: (0, -1, 1, 0, 0, 0), 180: (-1, 0, 0, -1, 0, 0), 270: (0, 1, -1, 0, 0, 0)}
_THIN = 2.5
_FORM_DEPTH = 8
_TEXT_SETTINGS = {
    b"Tc": "spacing",
    b"Tw": "word_spacing",
    b"Tz": "stretch",
    b"TL": "leading",
    b"Ts": "rise",
    b"Tr": "mode",
}
_FILLS = (b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*")
_CAUSE = "what its pages draw"


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


class Letter(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    white: bool

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.y + self.size / 3


@dataclass
class _State:
    matrix: Matrix
    font: Any = None
    size: float = 0
    spacing: float = 0
    word_spacing: float = 0
    stretch: float = 100
    leading: float = 0
    rise: float = 0
    mode: float = 0
    white: bool = False


@dataclass
class Drawing:
    """In points, upright as the page is shown, with `y` rising towards its top."""

    page: Box
    letters: list[Letter] = field(default_factory=list)
    unseen: list[Letter] = field(default_factory=list)
    """Drawn with no ink, as a program that reads a scan puts them over the picture."""
    rules: list[Box] = field(default_factory=list)
    """Thin lines, such as a table's or those that strike a text out."""
    grounds: list[Box] = field(default_factory=list)
    """Where white letters can be seen."""
    pictures: list[Box] = field(default_factory=list)
    links: list[tuple[Box, str]] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)


def _times(m: Any, n: Matrix) -> Matrix:
    a, b, c, d, e, f = map(float, m)
    return (a * n[0] + b * n[2], a * n[1] + b * n[3], c * n[0] + d * n[2], c * n[1] + d * n[3], *_at(e, f, n))


def _at(x: float, y: float, m: Matrix) -> tuple[float, float]:
    return x * m[0] + y * m[2] + m[4], x * m[1] + y * m[3] + m[5]


def _box(corners: Any, matrix: Matrix) -> Box:
    points = [_at(float(x), float(y), matrix) for x, y in zip(corners[::2], corners[1::2], strict=False)]
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _entry(holder: Any, *keys: str) -> Any:
    for key in keys:
        holder = holder[key] if key in holder else {}  # noqa: SIM401 (`get` does not follow a reference)
    return holder


class Pages:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._fonts: dict[int, tuple[Any, Any]] = {}
        self._drawing = Drawing(Box(0, 0, 0, 0))

    def drawing(self, page: PageObject) -> Drawing:
        upright = _TURNS.get(page.rotation % 360, _SAME)
        drawing = self._drawing = Drawing(_box(page.cropbox, upright))
        self._draw(page.get_contents(), page, _entry(page, "/Resources"), _State(upright), 0)
        for note in (each.get_object() for each in _entry(page, "/Annots")):
            if address := _entry(note, "/A", "/URI"):
                drawing.links.append((_box(note["/Rect"], upright), str(address)))
            elif _entry(note, "/Subtype") == "/StrikeOut":
                quads = _entry(note, "/QuadPoints") or note["/Rect"]
                drawing.struck += (_box(quads[at : at + 8], upright) for at in range(0, len(quads), 8))
        return drawing

    def _draw(self, stream: Any, page: PageObject, resources: Any, state: _State, depth: int) -> None:
        if stream is None or depth > _FORM_DEPTH:
            return
        self._budget.spend(200 + len(stream.get_data()), _CAUSE)
        saved: list[_State] = []
        path: list[list[float]] = []
        artifacts = [False]
        line = place = _SAME
        for given, operator in ContentStream(stream, page.pdf, "bytes").operations:
            match operator:
                case b"q":
                    saved.append(replace(state))
                case b"Q" if saved:
                    state = saved.pop()
                case b"cm":
                    state.matrix = _times(given, state.matrix)
                case b"BT" | b"Tm":
                    line = place = _times(given or _SAME, _SAME)
                case b"Td" | b"TD":
                    line = place = _times((1, 0, 0, 1, *given), line)
                    state.leading = -float(given[1]) if operator == b"TD" else state.leading
                case b"Tf":
                    state.font, state.size = self._font(_entry(resources, "/Font", given[0])), float(given[1])
                case b"Tj" | b"TJ" | b"T*" | b"'" | b'"':
                    if operator not in (b"Tj", b"TJ"):
                        line = place = _times((1, 0, 0, 1, 0, -state.leading), line)
                    for part in given[0] if operator == b"TJ" else given[-1:]:
                        place = self._show(part, place, state, artifacts[-1])
                case b"g" | b"rg" | b"k" | b"sc" | b"scn":
                    state.white = list(given) in ([1, 1, 1], [0, 0, 0, 0]) or (operator, list(given)) == (b"g", [1])
                case b"BMC" | b"BDC":
                    is_running = isinstance(given[-1], dict) and given[-1].get("/Type") == "/Pagination"
                    artifacts.append(artifacts[-1] or is_running)
                case b"EMC" if len(artifacts) > 1:
                    artifacts.pop()
                case b"m":
                    path.append([*given])
                case b"l" | b"c" | b"v" | b"y" if path:
                    path[-1] += given[-2:]
                case b"re":
                    x, y, width, height = map(float, given)
                    path.append([x, y, x + width, y, x + width, y + height, x, y + height, x, y])
                case b"S" | b"s" | b"n" | b"f" | b"F" | b"f*" | b"B" | b"B*" | b"b" | b"b*":
                    self._paint(path, operator, state)
                    path = []
                case b"Do" if _entry(form := _entry(resources, "/XObject", given[0]), "/Subtype") == "/Form":
                    inner = replace(state, matrix=_times(_entry(form, "/Matrix") or _SAME, state.matrix))
                    self._draw(
                        None if artifacts[-1] else form, page, _entry(form, "/Resources") or resources, inner, depth + 1
                    )
                case b"Do" | b"INLINE IMAGE":
                    self._drawing.pictures.append(_box((0, 0, 1, 1), state.matrix))
                case b"sh":
                    self._drawing.grounds.append(self._drawing.page)
                case _ if operator in _TEXT_SETTINGS:
                    setattr(state, _TEXT_SETTINGS[operator], float(given[0]))

    def _font(self, resource: Any) -> Any:
        if resource and id(resource) not in self._fonts:
            self._budget.spend(2000, _CAUSE)
            self._fonts[id(resource)] = resource, Font.from_font_resource(resource)
        return self._fonts[id(resource)][1] if resource else None

    def _show(self, part: Any, place: Matrix, state: _State, is_running: bool) -> Matrix:
        """Gives the place of the next letter. Text that is turned, such as a watermark, is left out."""
        font, stretch = state.font, state.stretch / 100
        if not isinstance(part, bytes):
            return _times((1, 0, 0, 1, -float(part) * state.size * stretch / 1000, 0), place)
        if font is None:
            raise ValueError("text with no font")
        whole = _times(place, state.matrix)
        size, bold = round(abs(state.size) * math.hypot(whole[2], whole[3]), 1), "bold" in font.name.lower()
        is_kept = not is_running and abs(whole[1]) <= abs(whole[0]) / 10 and size >= 2
        letters = self._drawing.unseen if state.mode in (3, 7) else self._drawing.letters
        along = 0.0
        for code in font.decode(part):
            width = font.get_advance(code, font_size=state.size, horizontal_scaling=stretch) / 1000
            left, y = _at(along, state.rise, whole)
            if is_kept and self._drawing.page.holds(left, y):
                text = "".join(font.get_unicode_characters(code)) if font.interpretable else "\ufffd"
                letters.append(Letter(text, left, left + width * whole[0], y, size, bold, state.white))
            along += width + (state.spacing + state.word_spacing * (code == " ")) * stretch
        return _times((1, 0, 0, 1, along, 0), place)

    def _paint(self, path: list[list[float]], operator: bytes, state: _State) -> None:
        for corners in path:
            shapes = []
            if operator in _FILLS and not state.white:
                self._drawing.grounds.append(whole := _box(corners, state.matrix))
                shapes.append(whole)
            if operator[:1] in b"SsBb":
                shapes += (_box(corners[at : at + 4], state.matrix) for at in range(0, len(corners) - 2, 2))
            self._drawing.rules += (s for s in shapes if (s.right - s.left <= _THIN) != (s.top - s.bottom <= _THIN))
