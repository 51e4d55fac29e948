"""Raised and lowered text. `$900<sup>1</sup>` is not $9001, and `m<sup>2</sup>` is no footnote.

A footnote's mark first becomes a marker in the text. Once the whole page is read, the note takes its place, in
brackets after that sentence, so that a passage never has a figure without its condition.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from decisis.inputs.documents.sections import Budget, printable
from decisis.inputs.documents.styles import Element

NOTE_CHARS = 500
"""A longer note stays where it is, and both it and its sentence show the mark, as `[1]`."""

_LABEL = r"\d{1,3}|[a-z]|[ivx]{2,4}|[*\u2020\u2021\xa7\xb6#]{1,3}"
_LABELS = re.compile(rf"[\[(]?(?:(?:foot)?note )?({_LABEL})[\]).]?", re.IGNORECASE)
_MARKER = re.compile("\ufdd0" + "([^\ufdd0\ufdd1]*)\ufdd1" * 3)
"""The key of its note, its label, and what it reads as if there is no such note. A link's target has only a key."""
_OPENING = re.compile(f"(?:{_MARKER.pattern} ?)+")
_STOP = re.compile(r"[.!?](?= [^a-z\d$])|\u3002|(?=; | \| )")

_UNIT = re.compile(r"(?:(?<![^\W\d])(?:[ckdm]?m|ft|yd|mi|feet|pies?)|\d ?in)\.?$")
_MONEY = re.compile(r"[$\u20ac\xa3\xa5] ?[\d,.]+$")
_BASE = re.compile(r"(?<![\w,.$])(?:\d{1,2}|\d\.\d+|[b-zA-Z])$")
_ENDINGS = ("st", "nd", "rd", "th", "er", "ro", "do", "to", "mo", "vo", "no", "ra", "da", "ta")
_SIGNS = {"TM": "\u2122", "SM": "\u2120", **{sign: sign for sign in "\u2122\xae\xa9\xb0\xba\xaa$%\xa2"}}
_RAISED = dict(
    zip(
        "0123456789+-\u2212n",
        "\u2070\xb9\xb2\xb3\u2074\u2075\u2076\u2077\u2078\u2079\u207a\u207b\u207b\u207f",
        strict=True,
    )
)
_LOWERED = {str(digit): chr(0x2080 + digit) for digit in range(10)}
_SLASHES = ("/", "\u2044")


def text_of(element: Element) -> str:
    return " ".join(printable("".join(map(str, element.itertext()))).split())


def _marker(key: str, label: str = "", otherwise: str = "") -> str:
    return f"\ufdd0{key}\ufdd1{label}\ufdd1{otherwise}\ufdd1"


def unmarked(text: str) -> str:
    return _MARKER.sub(r"\3", text)


class Marks:
    def __init__(self, root: Element) -> None:
        self._links: dict[Element, str] = {}
        self._keys: dict[str, str] = {}
        for link in root.iter("a"):
            if link.get("href", "").startswith("#") and (label := _note_label(link)):
                key = self._keys.setdefault(unquote(link.get("href", "")[1:]), f"#{len(self._keys)}")
                self._links[link] = _marker(key, label)

    def target(self, element: Element) -> str:
        key = self._keys.get(element.get("id") or element.get("name") or "#")
        return _marker(key) if key else ""

    def link(self, element: Element) -> str | None:
        return self._links.get(element)

    def raised(self, element: Element, before: str) -> str:
        """`before` is the end of the text that it follows."""
        if linked := [self._links[link] for link in element.iter("a") if link in self._links]:
            return "".join(linked)
        text = text_of(element)
        if not text or text in _SIGNS:
            return _SIGNS.get(text, "")
        if text.isdigit() and (element.tail or "").strip() in _SLASHES:
            return f" {text}"
        after_number = before[-1:].isdigit()
        if after_number and text.lower() in _ENDINGS:
            return text
        high = "".join(_RAISED[each] for each in text) if set(text) <= _RAISED.keys() else ""
        if text in ("2", "3") and _UNIT.search(before):
            return high
        if _MONEY.search(before):
            otherwise = high if len(text) == 2 else ""  # it may be cents
        elif text in ("o", "a") and (after_number or before.endswith(("N", "N."))):
            otherwise = "\xba" if text == "o" else "\xaa"
        else:
            otherwise = high if _BASE.search(before) else ""
        labels = [_LABELS.fullmatch(part.strip()) for part in re.split(r",|(?<=\]) ?(?=\[)", text)]
        if all(labels):
            return "".join(_marker(label[1], label[1], otherwise) for label in labels if label)
        return otherwise or f" ({text})"


def _note_label(link: Element) -> str | None:
    """ "See step <a>3</a>" is an ordinary link, so a mark must also be raised, bracketed or called a note."""
    if not (label := _LABELS.fullmatch(text := text_of(link))):
        return None
    raised = link.find(".//sup") is not None or next(link.iterancestors("sup"), None) is not None
    called = "note" in f"{link.get('class')} {link.get('role')}" or re.match(
        "#_?(fn|ftn|foot|note)", link.get("href", "")
    )
    return label[1] if raised or called or not (text.isalnum() or text.startswith("(")) else None


def is_set_apart(element: Element, before: str) -> bool:
    """Whether it is a mark that is not raised by its tag: `$900<small>1</small>`, or `<span class="footnote">`."""
    if len(element) or not _LABELS.fullmatch((element.text or "").strip()):
        return False
    called = re.search(r"(?i)note|\bfn|\bsup(?:er(?:script)?)?\b", element.get("class", ""))
    return (element.tag == "span" and called is not None) or (element.tag in ("small", "a") and before[-1:].isdigit())


def lowered(element: Element, before: str) -> str:
    text = text_of(element)
    if before.endswith(_SLASHES) or not text:
        return text
    return "".join(_LOWERED[each] for each in text) if set(text) <= _LOWERED.keys() else f" ({text})"


def with_notes(lines: Sequence[str], budget: Budget) -> tuple[list[str], set[int]]:
    """The lines with no marker, and which of them are notes that stay. A note that has been moved becomes empty.

    A note is a line that starts with a marker. A mark means the next note with its key.
    """
    starts = [opening.end() if (opening := _OPENING.match(line)) else 0 for line in lines]
    notes: defaultdict[str, list[int]] = defaultdict(list)
    for number, line in enumerate(lines):
        for key, _, _ in _MARKER.findall(line, 0, starts[number]) if line[starts[number] :] else ():
            notes[key].append(number)
    moved: set[int] = set()
    staying: set[int] = set()
    texts: dict[int, str] = {}

    def note_for(key: str, number: int) -> str | None:
        """Empty if it stays where it is."""
        if (place := bisect_left(notes[key], number + 1)) == len(notes[key]):
            return None
        if (line := notes[key][place]) not in texts:
            texts[line] = unmarked(lines[line][starts[line] :]).lstrip(".:) ").strip()
        (staying if len(texts[line]) > NOTE_CHARS else moved).add(line)
        return "" if line in staying else texts[line]

    def written(number: int, line: str) -> str:
        labels = [f"[{label}] " for _, label, _ in _MARKER.findall(line, 0, starts[number]) if label]
        pieces, length, position, asides = [], 0, starts[number], []
        for marker in _MARKER.finditer(line, position):
            key, label, otherwise = marker.groups()
            note = note_for(key, number) if label else None
            pieces.append(line[position : marker.start()].rstrip() if label else line[position : marker.start()])
            pieces.append(otherwise if note is None else "")
            length, position = length + len(pieces[-2]) + len(pieces[-1]), marker.end()
            if label and not pieces[-1]:
                budget.spend(len(note or ""), "its footnotes")
                asides.append((length, f" ({note})" if note else f" [{label}]"))
            if line[position : position + 1].isalnum() and (label or otherwise):
                pieces.append(" ")
                length += 1
        return "".join(labels) + _after_sentences("".join(pieces) + line[position:], asides)

    result = ["" if number in moved else written(number, line) for number, line in enumerate(lines)]
    return result, staying


def _after_sentences(text: str, asides: list[tuple[int, str]]) -> str:
    if not asides:
        return text
    stops = [*(stop.end() for stop in _STOP.finditer(text)), len(text)]
    pieces, position = [], 0
    for stop, aside in dict.fromkeys((stops[bisect_left(stops, place)], aside) for place, aside in asides):
        pieces += [text[position:stop], aside]
        position = stop
    return "".join(pieces) + text[position:]
