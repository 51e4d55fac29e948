"""A pack's passages: `passages/<language>.toml`, or `passages/<topic>.<language>.toml`. See `docs/knowledge.md`."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from rules import xml
from rules.identity import IMPORTS, is_rule_file
from rules.program import Files, Finding, PackError
from rules.replies import passage_figures
from schemas.knowledge import Authority, Passage
from schemas.toml import NotToml, parse_toml

FOLDER = "passages/"
VERSION = 1

_FILE_NAME = re.compile(r"passages/(?:.*[./])?([a-z]{2,3})\.toml")
_parsed = lru_cache(maxsize=16)(parse_toml)
"""A pack's files are checked as it loads, and read again for its first reply."""


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    title: str
    text: str
    citation: str = ""
    authority: Authority = "other"
    rule_ids: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    keywords: str = ""
    refers: bool = False
    state_text: str = ""
    effective: date | None = None
    end: date | None = None


def read(files: Files, program: str, language: str) -> list[Passage]:
    """The pack's passages in one language, and those that it inherits. Raises `PackError` for a fault in them.

    An inherited passage keeps the id that it has in its own pack. A later passage of the same short id replaces it.
    """
    findings: list[Finding] = []
    found: dict[str, Passage] = {}
    figures = passage_figures.names(files)
    for pack, folder, overridden in _packs(files, program, "", set()):
        for id_, passage in found.items() if overridden else ():
            found[id_] = replace(passage, rule_ids=tuple(rule for rule in passage.rule_ids if rule not in overridden))
        names = ((path, _FILE_NAME.fullmatch(path, len(folder))) for path in sorted(files) if path.startswith(folder))
        found |= {
            entry.id: replace(
                Passage(**msgspec.structs.asdict(entry), language=language, program=program),
                id=f"{pack}/{entry.id}",
                text=_unwrapped(entry.text),
                state_text=_unwrapped(entry.state_text),
                keywords=tuple(filter(None, map(str.strip, entry.keywords.split(",")))),
                figures=tuple(sorted(figures.intersection(_placeholders(entry)))),
            )
            for path, name in names
            if name and name[1] == language
            for _, entry in _entries(path, files[path], findings)
        }
    if findings:
        raise PackError(findings)
    return [*found.values()]


def each_once(passages: list[Passage], program: str | None) -> list[Passage]:
    """Of a passage that several packs have, the copy of `program`, or else that of the pack that wrote it."""
    copies: dict[tuple[str, str], list[Passage]] = {}
    for passage in passages:
        copies.setdefault((passage.id, passage.text), []).append(passage)
    return [
        max(each, key=lambda copy: (copy.program == program, copy.id.startswith(f"{copy.program}/")))
        for each in copies.values()
    ]


def _packs(files: Files, pack: str, folder: str, seen: set[str]) -> Iterator[tuple[str, str, set[str]]]:
    """Each import before its importer, with its folder and the rules that it overrides. Nothing is compiled."""
    overridden = set()
    own = (path for path in sorted(files) if path.startswith(folder) and not path.startswith(".", len(folder)))
    for path in own if any(path.startswith(IMPORTS) for path in files) else ():
        if not is_rule_file(path.removeprefix(folder)) or isinstance(root := xml.parse(path, files[path]), Finding):
            continue
        for element in root:
            if element.tag == "rule" and _property(element, "overrides").lower() == "true":
                overridden.add(_property(element, "id"))
            elif element.tag == "import" and (name := _property(element, "pack")) not in seen:
                seen.add(name)
                yield from _packs(files, name, f"{IMPORTS}{name}/", seen)
    yield pack, folder, overridden


def _property(element: xml.Element, name: str) -> str:
    return (element.get(name) or element.findtext(name) or "").strip()


def check(files: Files, rule_ids: Collection[str] | None = None) -> list[Finding]:
    """Every fault is an error. Given the pack's `rule_ids`, a passage may name no other."""
    findings: list[Finding] = []
    seen: set[tuple[str, str]] = set()
    figures = passage_figures.names(files)
    for path in sorted(files):
        if not path.startswith(FOLDER) or path == passage_figures.FILE:
            continue
        if (name := _FILE_NAME.fullmatch(path)) is None:
            advice = "Name a file of passages for its language, such as passages/en.toml or passages/income.es.toml."
            findings.append(Finding(path, 1, "BAD_PASSAGE", advice))
            continue
        for line, entry in _entries(path, files[path], findings):
            if (name[1], entry.id) in seen:
                findings.append(Finding(path, line, "DUPLICATE_PASSAGE", f"The passage id {entry.id} is used twice."))
            seen.add((name[1], entry.id))
            findings += [Finding(path, line, "BAD_PASSAGE", fault) for fault in _misuses(entry, figures)]
            findings += [
                Finding(
                    path, line, "UNKNOWN_RULE", f"Passage {entry.id} explains {rule}, which the pack does not have."
                )
                for rule in entry.rule_ids
                if rule_ids is not None and rule not in rule_ids
            ]
    return sorted(findings)


def _placeholders(entry: _Entry) -> list[str]:
    return passage_figures.PLACEHOLDER.findall(f"{entry.text} {entry.state_text}")


def _misuses(entry: _Entry, figures: frozenset[str]) -> Iterator[str]:
    """In a pack with no figures, braces are only text."""
    named = _placeholders(entry) if figures else []
    for name in sorted(set(named).difference(figures, passage_figures.GIVEN)):
        yield f"Passage {entry.id} names {{{name}}}, which {passage_figures.FILE} does not declare."
    if named and set(named) <= set(passage_figures.GIVEN):
        yield f"Passage {entry.id} names {{{named[0]}}}, which is filled in only beside a figure."
    if named and "{state}" in entry.text:
        yield f"Passage {entry.id} names {{state}} in its `text`, which is for a question with none. Use `state_text`."
    if entry.state_text and figures.isdisjoint(passage_figures.PLACEHOLDER.findall(entry.state_text)):
        yield f"The `state_text` of passage {entry.id} names no figure of {passage_figures.FILE}."
    if entry.rule_ids and (named or entry.refers):
        yield f"Passage {entry.id} has figures or `refers`, so it is only for questions. Remove its `rule_ids`."


def _unwrapped(text: str) -> str:
    """A single line break only wraps the source, unless a list item follows it."""
    return re.sub(r"(?<!\n)\n(?![\n-])", " ", text.strip())


def _entries(path: str, source: bytes, findings: list[Finding]) -> Iterator[tuple[int, _Entry]]:
    def fault(line: int, message: str) -> None:
        findings.append(Finding(path, line, "BAD_PASSAGE", message))

    try:
        document = _parsed(source)
    except NotToml as error:
        return fault(error.line, f"The file is {error}.")
    text = source.decode("utf-8-sig")
    tables = document.get("passage", [])
    if document.get("version") != VERSION or document.keys() - {"version", "passage"} or not isinstance(tables, list):
        return fault(1, f"The file holds `version = {VERSION}`, then `[[passage]]` tables, and nothing else.")
    lines = (number for number, line in enumerate(text.split("\n"), 1) if line.lstrip().startswith("[["))
    for table in tables:
        line = next(lines, 1)
        try:
            entry = msgspec.convert(table, _Entry)
        except msgspec.ValidationError as error:
            fault(line, f"{error}.")
            continue
        if not (entry.id.strip() and entry.title.strip() and entry.text.strip()):
            fault(line, "A passage needs an `id`, a `title` and a `text` that are not blank.")
        elif entry.effective and entry.end and entry.end < entry.effective:
            fault(line, f"Passage {entry.id} ends before it takes effect.")
        else:
            yield line, entry
    return None
