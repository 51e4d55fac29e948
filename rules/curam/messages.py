"""Values as text, Java's properties files, and its MessageFormat patterns."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rules.curam import numbers
from rules.curam.failures import Failure, Halt
from rules.curam.reader import component_rank
from rules.curam.session import Session
from rules.curam.values import Interval, Message, RuleObject, Timeline, expect, plain
from rules.program import Files

MOST_CHARACTERS = 1_000_000

_ENTRY = re.compile(r"((?:[^\\=:\s]|\\.)*)[ \t\f]*[=:]?[ \t\f]*(.*)", re.DOTALL | re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.|$)", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_CHOICE = re.compile(r"([^#<≤]*)([#<≤])(.*)", re.DOTALL)


def text_of(session: Session, value: Any) -> str:
    kind = type(value)
    session.spend(1)
    if value is None or kind is bool:
        return "null" if value is None else str(value).lower()
    if kind is Decimal:
        return format(value or abs(value), "f")
    if kind is RuleObject:
        return text_of(session, session.get(value, "description"))
    if kind is Timeline:
        return text_of(session, tuple([Interval(*each) for each in value.intervals()]))
    if kind is Interval:
        return f"{value.start or 'start'}: {text_of(session, value.value)}"
    text = f"[{', '.join([text_of(session, item) for item in value])}]" if kind is tuple else str(plain(value))
    return session.paid(text)


def message(session: Session, pieces: Sequence[str]) -> Message:
    if sum(map(len, pieces)) > MOST_CHARACTERS:
        raise Halt(f"A message is past the limit of {MOST_CHARACTERS:,} characters.")
    return session.paid(Message("".join(pieces)))


@dataclass(frozen=True)
class Pattern:
    """A bundle's text for a key. Without one, the message shows the key and the arguments."""

    key: str
    text: str | None

    def format(self, session: Session, values: Sequence[Any]) -> Message:
        if self.text is not None:
            return message(session, list(_fill(session, self.text, values)))
        arguments = ", ".join([text_of(session, value) for value in values])
        return message(session, [self.key, f"({arguments})" if values else ""])


def _fill(session: Session, pattern: str, values: Sequence[Any]) -> Iterator[str]:
    """Two apostrophes give one; a single one quotes braces, until the next."""
    session.spend(len(pattern) // 10)
    quoted, depth, start, at = False, 0, 0, 0
    while at < len(pattern):
        character = pattern[at]
        at += 1
        if character == "'" and not depth and pattern.startswith("'", at):
            at += 1
            yield "'"
        elif character == "'":
            quoted = not quoted
        elif character == "{" and not quoted:
            start = start if depth else at
            depth += 1
        elif character == "}" and depth and not quoted:
            depth -= 1
            if not depth:
                yield _placeholder(session, pattern[start : at - 1], values)
        elif not depth:
            yield character
    if depth:
        yield pattern[start - 1 :]


def _placeholder(session: Session, inside: str, values: Sequence[Any]) -> str:
    index, kind, style = [*inside.split(",", 2), "", ""][:3]
    if not re.fullmatch(r"[0-9]{1,6}", index.strip()) or int(index) >= len(values):
        return f"{{{index}}}"
    value = values[int(index)]
    if kind.strip().lower() != "choice":
        return text_of(session, value)
    number, choice = expect(value, Decimal, "The argument of a choice in a message"), None
    for option in style.split("|"):
        try:
            if not (match := _CHOICE.fullmatch(option)):
                raise ValueError
            limit = Decimal(match[1].replace("∞", "Inf")) if match[1] in ("∞", "-∞") else numbers.literal(match[1])
        except ValueError:
            raise Failure("A choice in a message must have the form 0#none|1#one|1<many.") from None
        if choice is None or (number > limit if match[2] == "<" else number >= limit):
            choice = match[3]
    return "".join(_fill(session, choice or "", values))


def read_properties(data: bytes) -> dict[str, str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    entries = {}
    held: list[str] = []
    for raw in [*re.split(r"\r\n|\r|\n", text), ""]:
        line = raw.lstrip(" \t\f")
        if not held and (not line or line[0] in "#!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            held.append(line[:-1])
        elif match := _ENTRY.fullmatch("".join([*held, line])):
            entries[_unescaped(match[1])] = _unescaped(match[2])
            held = []
    return entries


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) == 5 else _CONTROLS.get(m[1], m[1]), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Bundles:
    def __init__(self, files: Files, components: Sequence[str]) -> None:
        self._files = files
        self._components = components
        self._read: dict[str, dict[str, str]] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(files):
            if path.endswith(".properties"):
                parts = path.removesuffix(".properties").split("/")
                for start in range(len(parts)):
                    self._by_name[".".join(parts[start:])].append(path)

    def paths(self, bundle: str) -> list[str]:
        """Bundle `a.b.C` is any `a/b/C.properties`, or failing that `a/b/C_en.properties`."""
        return self._by_name.get(bundle) or self._by_name.get(f"{bundle}_en", [])

    def pattern(self, bundle: str, key: str, user: str) -> Pattern:
        """From the first component that has the key; failing an order, from the bundle nearest the file `user`."""

        def precedence(path: str) -> tuple[int, int]:
            return component_rank(path, self._components), -len(posixpath.commonpath([path, user]))

        for path in sorted(self.paths(bundle), key=precedence):
            if path not in self._read:
                self._read[path] = read_properties(self._files[path])
            if key in self._read[path]:
                return Pattern(key, self._read[path][key])
        return Pattern(key, None)
