"""Reads `replies/<language>.toml`, a pack's own over those of its imports. See `docs/reply-templates.md`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from rules.identity import IMPORTS
from rules.program import Files, Finding, PackError
from schemas.codes import WarningCode
from schemas.structure import Structure
from schemas.toml import NotToml, parse_toml

FORMAT = "replies/1"
BUILT_IN = tuple(sorted(path.stem for path in Path(__file__).parent.glob("*.toml")))
LINES = ("results", "estimates", "reasons", "advice", "notices")
FILE = re.compile(r"replies/([a-z]{2,3})\.toml")

Decided = Literal["eligible", "ineligible", "undetermined", "needs_review"]
Wanted = bool | int | str | list[bool | int | str]

T = TypeVar("T")

_TABLES = ("verdicts", "denials", "warnings", "comparisons", "questions", "labels", "citations", "phrases")
_SPACES = re.compile(r"[^\S\u00a0\u202f]+")
"""Not those that hold a number together."""
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")


class Template:
    """Text with `{name}` placeholders, and `{{` and `}}` for braces. A value is never itself read as a template."""

    __slots__ = ("head", "names", "slots")

    def __init__(self, text: str) -> None:
        literals, names = [""], []
        for index, piece in enumerate(_BRACES.split(_SPACES.sub(" ", text).strip(" "))):
            if index % 2 == 0:
                literals[-1] += piece
            elif piece in ("{{", "}}"):
                literals[-1] += piece[0]
            elif len(piece) == 1:
                raise ValueError(f"a lone {piece}; write {piece * 2} for a brace")
            else:
                names.append(piece[1:-1])
                literals.append("")
        self.head = literals[0]
        self.names = tuple(names)
        self.slots = tuple(zip(names, literals[1:], strict=True))

    def fill(self, values: Mapping[str, str]) -> str:
        text = self.head
        for name, literal in self.slots:
            text = f"{text}{values[name]}{literal}"
        return text


class Line(msgspec.Struct, forbid_unknown_fields=True):
    """A statement, made when all of its conditions hold."""

    text: str
    plural: str = ""
    """Said once in place of `text` for several people of whom it would say the same."""
    id: str = ""
    """An importer's line of this id takes its place."""
    outcome: list[Decided] = []
    each: str | None = None
    """A list among the outputs, for each item of which it is said."""
    rule: str | None = None
    """This rule is among the decision's reasons."""
    function: str | None = None
    passed: bool | Literal["unknown"] | None = None
    """What a person's reason must say of them."""
    assumed: str | None = None
    when: dict[str, Wanted] = {}
    """Outputs, or fields of the item, and the values that they must have."""
    unless: dict[str, Wanted] = {}


class Source(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal["replies/1"]
    title: str = ""
    ask: str = ""
    """An output that lists facts to ask for, though the case is decided."""
    verdicts: dict[Decided, str] = {}
    denials: dict[str, str] = {}
    """By the code of a primary reason that no comparison explains."""
    results: list[Line] = []
    estimates: list[Line] = []
    reasons: list[Line] = []
    advice: list[Line] = []
    notices: list[Line] = []
    warnings: dict[WarningCode, str] = {}
    comparisons: dict[str, str] = {}
    questions: dict[str, str] = {}
    labels: dict[str, str] = {}
    values: dict[str, dict[str, str]] = {}
    citations: dict[str, str] = {}
    phrases: dict[str, str] = {}


class Layer(NamedTuple):
    """One file."""

    path: str
    text: str
    source: Source

    @property
    def language(self) -> str:
        return Path(self.path).stem


@cache
def _built_in(language: str) -> Source:
    own = msgspec.convert(parse_toml(Path(__file__).with_name(f"{language}.toml").read_bytes()), Source)
    return own if language == "en" else merged([_built_in("en"), own])


def built_in(language: str) -> Source:
    return _built_in(language if language in BUILT_IN else "en")


def phrases(language: str) -> Mapping[str, Template]:
    """The built-in phrases, in English for a language that has none."""
    return _phrases(language if language in BUILT_IN else "en")


@cache
def _phrases(language: str) -> Mapping[str, Template]:
    return {name: Template(text) for name, text in _built_in(language).phrases.items()}


def folders(structure: Structure) -> list[str]:
    return [*(f"{IMPORTS}{each.name}/" for each in structure.imports if not each.called_as), ""]


def languages(files: Files, structure: Structure) -> dict[str, list[str]]:
    """Of each pack that has replies, by its folder among `files`: the imports first, and the pack itself last."""
    found = {
        at: sorted(m[1] for p in files if p.startswith(at) and (m := FILE.fullmatch(p, len(at))))
        for at in folders(structure)
    }
    return {folder: codes for folder, codes in found.items() if codes}


def chosen(language: str, among: list[str]) -> str:
    return language if language in among else "en" if "en" in among else among[0]


def layers(files: Files, structure: Structure, language: str) -> list[Layer]:
    """Raises `PackError` for a file that is not in the format."""
    found: list[Layer] = []
    inherited: set[str] = set()
    for folder, codes in languages(files, structure).items():
        layer = read(files, f"{folder}replies/{chosen(language, codes)}.toml")
        only_adds_languages = found and inherited.isdisjoint(codes) and _line_ids([layer]) <= _line_ids(found) - {""}
        if language in codes or not only_adds_languages:
            found.append(layer)
        inherited.update(codes)
    return found


def _line_ids(found: list[Layer]) -> set[str]:
    return {line.id for layer in found for place in LINES for line in getattr(layer.source, place)}


def read(files: Files, path: str) -> Layer:
    return Layer(path, *parsed(files, path, Source, FORMAT))


def parsed(files: Files, path: str, shape: type[T], version: str) -> tuple[str, T]:
    """A file's text and its contents. Raises `PackError`."""

    def fault(line: int, code: str, message: str) -> PackError:
        return PackError([Finding(path, line, code, message)])

    try:
        data = _with_dotted_keys(parse_toml(files[path]))
    except NotToml as error:
        raise fault(error.line, "TEMPLATE_SYNTAX", str(error)) from None
    except RecursionError:
        raise fault(1, "TEMPLATE_SYNTAX", "its tables are nested too deeply") from None
    text = files[path].decode("utf-8-sig")
    if data.get("format") != version:
        raise fault(line_of(text, "format"), "TEMPLATE_FORMAT", f'start with format = "{version}"')
    try:
        return text, msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        named = re.search(r"[`']([^`']+)[`']", str(error).partition(" - at ")[0])
        raise fault(line_of(text, named[1]) if named else 1, "TEMPLATE_FORMAT", str(error)) from None


def line_of(text: str, near: str) -> int:
    """TOML readers keep no positions, so this is the first line, other than a comment, that holds `near`."""
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if near in line and not line.lstrip().startswith("#")), 1)


def merged(sources: Iterable[Source]) -> Source:
    """A later entry wins. A line takes the place of the one with its `id` and, if it has no text, removes it."""
    whole = Source("replies/1")
    for source in sources:
        changes: dict[str, Any] = {name: getattr(whole, name) | getattr(source, name) for name in _TABLES}
        changes["values"] = whole.values | {name: whole.values.get(name, {}) | v for name, v in source.values.items()}
        for place in LINES:
            lines = (*getattr(whole, place), *getattr(source, place))
            changes[place] = [*{line.id or number: line for number, line in enumerate(lines)}.values()]
        whole = replace(whole, title=source.title or whole.title, ask=source.ask or whole.ask, **changes)
    return replace(whole, **{place: [line for line in getattr(whole, place) if line.text] for place in LINES})


def _with_dotted_keys(data: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `members.age = "…"` as a table within a table, where the author means `"members.age"`."""
    lines = [line for place in LINES if isinstance(data.get(place), list) for line in data[place]]
    places = [(data, name) for name in ("comparisons", "questions", "labels")]
    for table, name in (*places, *((line, name) for line in lines for name in ("when", "unless"))):
        if isinstance(table, dict) and isinstance(table.get(name), dict):
            table[name] = {".".join(keys): value for keys, value in _leaves(table[name])}
    if isinstance(given := data.get("values"), dict) and all(isinstance(each, dict) for each in given.values()):
        data["values"] = {}
        for (*path, value), words in _leaves(given):
            data["values"].setdefault(".".join(path), {})[value] = words
    return data


def _leaves(table: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        yield from _leaves(value, (*above, key)) if isinstance(value, dict) else [((*above, key), value)]
