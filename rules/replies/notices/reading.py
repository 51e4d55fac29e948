"""Reads a pack's `notices/*.toml`. Each entry has its words in every language side by side, so none can lack one."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from rules.identity import IMPORTS, is_notice_file
from rules.program import Files, Finding, PackError
from rules.replies.templates.reading import Wanted, line_of
from schemas.notices import Style
from schemas.structure import Structure
from schemas.toml import NotToml, parse_toml

FORMAT = "notices/1"
FRAME = ("letterhead", "addressee", "reference", "footer")
"""Sections that every notice has, each in a place of its own."""
EVERY_LANGUAGE = "text"

_LANGUAGE = re.compile(r"[a-z]{2,3}")
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
_DEPTHS = {"notice": 1, "section": 1, "line": 2, "phrase": 1}


class Origin(NamedTuple):
    file: str
    line: int


class Worded(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    words: dict[str, str] = {}
    """By language."""
    origin: Origin = Origin("", 1)
    """Where it was last changed."""

    def text(self, language: str) -> str:
        return self.words.get(language, self.words.get(EVERY_LANGUAGE, ""))


class Conditional(Worded, kw_only=True):
    when: dict[str, Wanted] = {}
    unless: dict[str, Wanted] = {}


class Kind(Conditional, kw_only=True):
    """A kind of notice. Its words are its title."""

    sections: list[str]
    each: str = ""
    """A list of people among the outputs, each of whom gets a notice."""


class Part(Conditional, kw_only=True):
    """A section. Its words are its heading."""

    lines: str = ""
    """Another section, whose lines it has too, after its own."""
    months: tuple[str, str] | None = None
    """The names of two dates. Its budget, payments and tests are those of the months from one to the other."""
    before: str = ""
    """The name of an amount. The budget gets a column for before the change, if its last row comes to that amount."""


class Line(Conditional, kw_only=True):
    each: str = ""
    """A list, for each item of which it stands once."""
    style: Style = "text"
    optional: bool = False
    """It is left out if a value is unknown, where otherwise the notice is refused."""
    fallback: bool = False
    """It stands only if the section has no item without it. With neither, the notice is refused."""
    amount: str = ""
    """For a row of the budget, the name of its figure."""
    cells: list[str] = []
    """Makes it a table, with a row for each item. Its words are then the headings, with `|` between them."""


class Templates(NamedTuple):
    kinds: dict[str, Kind]
    sections: dict[str, Part]
    lines: dict[str, dict[str, Line]]
    """By section."""
    phrases: dict[str, Worded]

    def lines_of(self, section: str) -> dict[str, Line]:
        """By their full names, such as `hearing.right`."""
        shared = self.sections[section].lines if section in self.sections else ""
        return {f"{each}.{name}": line for each in (section, shared) for name, line in self.lines.get(each, {}).items()}

    @property
    def languages(self) -> list[str]:
        return sorted({language for kind in self.kinds.values() for language in kind.words} - {EVERY_LANGUAGE})


_Key = tuple[str, ...]
_Entry = TypeVar("_Entry", bound=Worded)


def paths_of(files: Files, structure: Structure) -> list[str]:
    """Those of the imports first."""
    folders = (*(f"{IMPORTS}{each.name}/" for each in structure.imports if not each.called_as), "")
    return [path for at in folders for path in sorted(files) if path.startswith(at) and is_notice_file(path[len(at) :])]


def read(files: Files, paths: list[str]) -> Templates:
    """A later file changes the keys that it gives, and `omit = true` removes an entry. Raises `PackError`."""
    merged: dict[_Key, dict[str, Any]] = {}
    for path, source in (("(built in)", _frame()), *((path, files[path]) for path in paths)):
        for key, entry in _entries(path, source):
            if entry.get("omit") is not True:
                earlier = merged.get(key, {"words": {}})
                merged[key] = earlier | entry | {"words": earlier["words"] | entry["words"]}
            elif merged.pop(key, None) is None:
                raise _fault(entry["origin"], f"{'.'.join(key)} is omitted, but no earlier file has it")
    templates = Templates({}, {}, {}, {})
    for (table, name, *rest), entry in merged.items():
        if table == "notice":
            templates.kinds[name] = _typed(entry, Kind)
        elif table == "section":
            templates.sections[name] = _typed(entry, Part)
        elif table == "line":
            templates.lines.setdefault(name, {})[rest[0]] = _typed(entry, Line)
        else:
            templates.phrases[name] = _typed(entry, Worded)
    return templates


@cache
def _frame() -> bytes:
    return Path(__file__).with_name("frame.toml").read_bytes()


def _entries(path: str, source: bytes) -> Iterator[tuple[_Key, dict[str, Any]]]:
    try:
        data = parse_toml(source)
    except NotToml as error:
        raise PackError([Finding(path, error.line, "TEMPLATE_SYNTAX", str(error))]) from None
    text = source.decode("utf-8-sig")
    if data.pop("format", None) != FORMAT:
        raise _fault(Origin(path, line_of(text, "format")), f'start with format = "{FORMAT}"')
    headings = {line.partition("#")[0].strip(): number for number, line in enumerate(text.split("\n"), 1)}
    pending: list[tuple[_Key, Any]] = [((name,), table) for name, table in reversed(data.items())]
    while pending:
        key, table = pending.pop()
        origin = Origin(path, headings.get(f"[{'.'.join(key)}]", 1))
        if key[0] not in _DEPTHS or not isinstance(table, dict) or not _NAME.fullmatch(key[-1]):
            forms = "[notice.NAME], [section.NAME], [line.SECTION.NAME] or [phrase.NAME], with names in small letters"
            raise _fault(Origin(path, line_of(text, key[-1])), f"{'.'.join(key)} is not one of {forms}")
        if len(key) <= _DEPTHS[key[0]]:
            pending += [((*key, name), inner) for name, inner in reversed(table.items())]
            continue
        words = {name: table.pop(name) for name in [*table] if name == EVERY_LANGUAGE or _LANGUAGE.fullmatch(name)}
        yield key, table | {"words": words, "origin": origin}


def _typed(entry: dict[str, Any], kind: type[_Entry]) -> _Entry:
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        is_dotted = "got `object`" in str(error) and ("$.when" in str(error) or "$.unless" in str(error))
        raise _fault(entry["origin"], f"{error}{'. Put a name with a dot in quotes' * is_dotted}") from None


def _fault(origin: Origin, message: str) -> PackError:
    return PackError([Finding(*origin, "TEMPLATE_FORMAT", message)])
