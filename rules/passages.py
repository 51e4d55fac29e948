"""A pack's passages: `passages/<language>.toml`, or `passages/<topic>.<language>.toml`. See `docs/knowledge.md`."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

import msgspec

from rules.program import Files, Finding, PackError
from schemas.knowledge import Authority, Passage

FOLDER = "passages/"
VERSION = 1

_FILE_NAME = re.compile(r"passages/(?:.*[./])?([a-z]{2,3})\.toml")


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    title: str
    text: str
    citation: str = ""
    authority: Authority = "other"
    rule_ids: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    effective: date | None = None
    end: date | None = None


def read(files: Files, program: str, language: str) -> list[Passage]:
    """The pack's passages in one language. Raises `PackError` if `check` would find a fault in them."""
    findings: list[Finding] = []
    paths = [path for path in sorted(files) if (name := _FILE_NAME.fullmatch(path)) and name[1] == language]
    passages = [
        msgspec.structs.replace(
            Passage(**msgspec.structs.asdict(entry), language=language, program=program),
            id=f"{program}/{entry.id}",
            text=_unwrapped(entry.text),
        )
        for path in paths
        for _, entry in _entries(path, files[path], findings)
    ]
    if findings:
        raise PackError(findings)
    return passages


def check(files: Files, rule_ids: Collection[str] | None = None) -> list[Finding]:
    """Every fault is an error. Given the pack's `rule_ids`, a passage may name no other."""
    findings: list[Finding] = []
    seen: set[tuple[str, str]] = set()
    for path in sorted(files):
        if not path.startswith(FOLDER):
            continue
        if (name := _FILE_NAME.fullmatch(path)) is None:
            advice = "Name a file of passages for its language, such as passages/en.toml or passages/income.es.toml."
            findings.append(Finding(path, 1, "BAD_PASSAGE", advice))
            continue
        for line, entry in _entries(path, files[path], findings):
            if (name[1], entry.id) in seen:
                findings.append(Finding(path, line, "DUPLICATE_PASSAGE", f"The passage id {entry.id} is used twice."))
            seen.add((name[1], entry.id))
            findings += [
                Finding(
                    path, line, "UNKNOWN_RULE", f"Passage {entry.id} explains {rule}, which the pack does not have."
                )
                for rule in entry.rule_ids
                if rule_ids is not None and rule not in rule_ids
            ]
    return sorted(findings)


def _unwrapped(text: str) -> str:
    """A single line break only wraps the source, unless a list item follows it."""
    return re.sub(r"(?<!\n)\n(?![\n-])", " ", text.strip())


def _entries(path: str, source: bytes, findings: list[Finding]) -> Iterator[tuple[int, _Entry]]:
    import tomllib

    def fault(line: int, message: str) -> None:
        findings.append(Finding(path, line, "BAD_PASSAGE", message))

    try:
        text = source.decode("utf-8-sig")
        document: dict[str, Any] = tomllib.loads(text)
    except UnicodeDecodeError:
        return fault(1, "The file is not UTF-8 text.")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (\d+)", str(error))
        return fault(int(place[1]) if place else 1, f"The file is not TOML: {error}.")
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
