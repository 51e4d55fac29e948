"""A view of an XML element that remembers what was read from it.

What was never read is a fault, so a misspelt `endDate` cannot pass unseen. What was read, with its white space
settled, is the pack's meaning, from which its hash is made.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from rules.native import syntax
from rules.program import Finding
from rules.xml import Element
from schemas.names import clipped, nearest
from schemas.unicode import normalize

_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
_NAME = re.compile(r"[^\W\d]\w{0,127}")
_MOST_HINTS = 200


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Code(NamedTuple):
    """A parsed action. It has no statements if its syntax is at fault."""

    file: str
    line: int
    statements: list[syntax.Statement]
    text: str


class Findings:
    def __init__(self) -> None:
        self.errors: set[Finding] = set()
        self.new_errors: set[Finding] = set()
        """They stop a pack from being published, but a stored one still loads."""
        self.warnings: set[Finding] = set()
        self._hints = 0

    def error(self, place: Place, code: str, message: str) -> None:
        self.errors.add(Finding(*place, code, message))

    def warn(self, place: Place, code: str, message: str) -> None:
        self.warnings.add(Finding(*place, code, message))

    def hint(self, name: str, known: Sequence[str]) -> str:
        """Finding the nearest name is slow, so a pack with very many faults gets hints for the first alone."""
        self._hints += 1
        close = nearest(name, known[:2000]) if self._hints <= _MOST_HINTS else None
        return f" Did you mean {close}?" if close else ""


class Tag:
    """A simple property may be written as an attribute or as a child element."""

    def __init__(self, element: Element, file: str, findings: Findings) -> None:
        self.place = Place(file, element.sourceline or 1)  # type: ignore[arg-type]
        self.name = element.tag
        self.findings = findings
        self._element = element
        self._attributes = {
            str(key).rpartition("}")[2]: str(value)
            for key, value in element.items()
            if not str(key).startswith(_SCHEMA_INSTANCE)
        }
        self._children: dict[str, list[Element]] = {}
        for child in element:
            self._children.setdefault(child.tag, []).append(child)
        self._asked: list[str] = []
        self.values: dict[str, str] = {}
        self.tags: dict[str, list[Tag]] = {}

    def fault(self, message: str, code: str = "INVALID_VALUE") -> None:
        self.findings.error(self.place, code, message)

    def _raw(self, name: str) -> tuple[str, int] | None:
        """The property's text and line. The empty name stands for the element's own text."""
        self._asked.append(name)
        if not name:
            own = (self._element.text or "") + "".join(child.tail or "" for child in self._element)
            return own, self.place.line
        children = self._children.pop(name, ())
        attribute = self._attributes.pop(name, None)
        if len(children) + (attribute is not None) > 1:
            self.fault(f"<{self.name}> gives {name} more than once. Keep one.", "DUPLICATE_ID")
        if not children:
            return None if attribute is None else (attribute, self.place.line)
        child = Tag(children[0], self.place.file, self.findings)
        raw = child._raw("")
        child.close()
        return raw

    def text(self, name: str = "", *, required: bool = False, exact: bool = False) -> str:
        if name in self.values:
            return self.values[name]
        raw = self._raw(name)
        text = normalize("NFC", "" if raw is None else raw[0].strip() if exact else " ".join(raw[0].split()))
        if text:
            self.values[name] = text
        elif required:
            self.fault(f"<{self.name}> needs {name or 'some text'}.", "MISSING_FIELD")
        return text

    def identifier(self, name: str = "name") -> str:
        text = self.text(name, required=True)
        if text and (not _NAME.fullmatch(text) or text in syntax.KEYWORDS):
            self.fault(f'"{clipped(text)}" cannot be a name. Use letters, digits and _, and no word of the language.')
        return text

    def choice(self, name: str, allowed: Sequence[str], default: str = "") -> str:
        """With no default, one must be given."""
        text = self.text(name, required=not default)
        if text and text not in allowed:
            self.fault(f'{name} is "{clipped(text)}", but must be one of: {", ".join(allowed)}.')
        return text if text in allowed else default

    def flag(self, name: str) -> bool:
        return self.choice(name, ("true", "false"), "false") == "true"

    def integer(self, name: str, low: int, high: int) -> int | None:
        text = self.text(name)
        if re.fullmatch(r"-?[0-9]{1,12}", text) and low <= int(text) <= high:
            return int(text)
        if text:
            self.fault(f'{name} is "{clipped(text)}", but must be a whole number from {low} to {high}.')
        return None

    def span(self, first: date = date.min, last: date = date.max) -> tuple[date, date]:
        """The first and the last day in force, both included. The arguments stand for those that are not given."""
        first, last = self._day("effectiveDate") or first, self._day("endDate") or last
        if last < first:
            self.fault(f"endDate {last} is before effectiveDate {first}.", "INVALID_DATE")
        return first, last

    def _day(self, name: str) -> date | None:
        text = self.text(name)
        try:
            if not text or (len(text) == 10 and text[4] == text[7] == "-"):
                return date.fromisoformat(text) if text else None
        except ValueError:
            pass
        self.fault(f'{name} is "{clipped(text)}", which is not a date. Write it as YYYY-MM-DD.', "INVALID_DATE")
        return None

    def code(self, name: str = "", *, required: bool = False) -> Code | None:
        raw = self._raw(name)
        if raw is None:
            if required:
                self.fault(f"<{self.name}> needs {name}.", "MISSING_FIELD")
            return None
        text, line = raw
        try:
            tokens = syntax.tokenize(normalize("NFC", text), line)
            self.values[name] = syntax.spell(tokens)
            return Code(self.place.file, line, syntax.parse(tokens, line), self.values[name])
        except syntax.BadSyntax as error:
            self.findings.error(Place(self.place.file, error.line), "SYNTAX_ERROR", error.message)
            return Code(self.place.file, line, [], "")

    def all(self, name: str) -> list["Tag"]:
        self._asked.append(name)
        tags = [Tag(child, self.place.file, self.findings) for child in self._children.pop(name, ())]
        if tags:
            self.tags[name] = tags
        return tags

    def one(self, name: str) -> "Tag | None":
        tags = self.all(name)
        for extra in tags[1:]:
            extra.fault(f"<{self.name}> gives <{name}> more than once. Keep one.", "DUPLICATE_ID")
        del tags[1:]
        return tags[0] if tags else None

    def close(self) -> None:
        """Report whatever was not read, here and below."""
        for name in self._attributes:
            hint = self.findings.hint(name, self._asked)
            self.fault(f"<{self.name}> has no attribute {clipped(name)}.{hint}", "UNKNOWN_ATTRIBUTE")
        for name, children in self._children.items():
            message = f"<{self.name}> has no element <{clipped(name)}>.{self.findings.hint(name, self._asked)}"
            for child in children:
                Tag(child, self.place.file, self.findings).fault(message, "UNKNOWN_ELEMENT")
        if "" not in self._asked and (stray := self.text()):
            self.fault(f'<{self.name}> holds the stray text "{clipped(stray)}".', "UNKNOWN_ELEMENT")
        for tags in self.tags.values():
            for tag in tags:
                tag.close()

    def meaning(self) -> Iterator[str]:
        yield f"<{self.name}"
        for name in sorted(self.values):
            yield f"{name}={self.values[name]}"
        for name in sorted(self.tags):
            for tag in self.tags[name]:
                yield from tag.meaning()
        yield ">"
