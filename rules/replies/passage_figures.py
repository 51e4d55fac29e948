"""The figures that a pack's passages name: `passages/figures.toml`. See `docs/knowledge.md`.

A figure is found by running the rules on a made-up household. So it is what a decision would use on that day, whatever
tables, formulas or overlay it comes from.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from rules.identity import IMPORTS
from rules.program import Files, Finding, Program
from rules.replies.templates import paths
from rules.replies.templates.figures import money
from schemas.codes import WarningCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps, loads
from schemas.structure import Structure
from schemas.toml import NotToml, parse_toml

FILE = "passages/figures.toml"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
GIVEN = ("size", "date", "state")
"""The placeholders that the question fills."""

_AMOUNTS = range(1, 2**20)
"""Among which a limit is looked for."""


class _Figure(msgspec.Struct, forbid_unknown_fields=True):
    output: str
    highest: str | None = None
    """A fact. The figure is then its highest whole amount at which `output` is still what it is at 1."""
    facts: dict[str, Any] = {}


class _Declared(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    figures: dict[str, _Figure]
    size: str | None = None
    """The fact that takes the size of the asker's household. In a list, the last record is each other member."""
    state: str | None = None
    """The fact that takes the postal code of the state that the question names."""
    facts: dict[str, Any] = {}


class Figure(NamedTuple):
    text: str
    is_provisional: bool


@lru_cache(maxsize=64)
def _read(source: bytes) -> _Declared:
    return msgspec.convert(parse_toml(source), _Declared)


def _declared(files: Files) -> dict[str, _Declared]:
    """By each figure's name. The pack's own file wins over those of its imports."""
    imported = sorted(path for path in files if path.startswith(IMPORTS) and path.split("/", 2)[2] == FILE)
    read = (_read(files[path]) for path in (*imported, FILE) if path in files)
    return {name: declared for declared in read for name in declared.figures}


def names(files: Files) -> frozenset[str]:
    """None, if the file is faulty. `check` says how."""
    try:
        return frozenset(_declared(files))
    except (NotToml, msgspec.ValidationError):
        return frozenset()


def check(files: Files, structure: Structure | None) -> Iterator[Finding]:
    def fault(message: str, line: int = 1) -> Finding:
        return Finding(FILE, line, "BAD_PASSAGE", message)

    if FILE not in files:
        return
    try:
        declared = _read(files[FILE])
    except NotToml as error:
        yield fault(f"The file is {error}.", error.line)
        return
    except msgspec.ValidationError as error:
        yield fault(f"{error}.")
        return
    if declared.version != 1:
        yield fault("The file starts with `version = 1`.")
    for name, figure in declared.figures.items() if structure else ():
        assert structure
        if not paths.along(structure.outputs, figure.output):
            yield fault(f"The figure {name} reads the output {figure.output}, which the pack does not have.")
        facts = {*declared.facts, *figure.facts, *filter(None, (declared.size, declared.state, figure.highest))}
        for fact in sorted(fact for fact in facts if not paths.along(structure.conditions, fact)):
            yield fault(f"The figure {name} gives the fact {fact}, which the pack does not have.")


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _at(record: Any, parts: list[str]) -> Any:
    """What a dotted name leads to. A list on the way stands for its first record."""
    for part in parts:
        record = record.get(part) if isinstance(record := _first(record), dict) else None
    return record


def _household(declared: _Declared, changes: dict[str, Any], size: int | None, structure: Structure) -> Any:
    facts = loads(dumps(declared.facts))
    if declared.size and size and not isinstance(facts.get(declared.size), list):
        facts[declared.size] = size
    for path, value in loads(dumps(changes)).items():
        *within, name = path.split(".")
        if isinstance(record := _first(_at(facts, within)), dict):
            record[name] = value
    if declared.size and isinstance(people := facts.get(declared.size), list) and people:
        other, key = people.pop(), paths.along(structure.conditions, declared.size)[0].key
        people += [other | ({key: f"{other.get(key)}{n}"} if key else {}) for n in range(1, size or 1)]
    return facts


@lru_cache(maxsize=4096)
def worked_out(program: Program, name: str, size: int | None, state: str | None, day: date) -> Figure | None:
    """`None` if the rules refuse the household, leave the output unknown, need a source, or set no limit."""
    declared, structure = _declared(program.files)[name], program.structure
    figure, warnings = declared.figures[name], set[str]()
    if state and not declared.state:
        return None
    facts = figure.facts | ({declared.state: state} if declared.state and state else {})

    def output(**changes: int) -> Any:
        sent = _household(declared, facts | changes, size, structure)
        try:
            result = program.evaluate(program.validate(sent, now=datetime.combine(day, time(), UTC), as_of=str(day)))
        except Refused:
            return None
        if not isinstance(result, Evaluation):
            return None
        warnings.update(warning["code"] for warning in result.warnings)
        return _at(result.outputs, figure.output.split("."))

    if (fact := figure.highest) is None:
        value, shape = output(), paths.along(structure.outputs, figure.output)[-1]
    else:
        first, shape = output(**{fact: 1}), paths.along(structure.conditions, fact)[-1]
        value = bisect_left(_AMOUNTS, True, key=lambda amount: output(**{fact: amount}) != first)
        if first is None or value == len(_AMOUNTS) or output(**{fact: value + 1}) is None:
            return None
    if value in (None, "none"):
        return None
    text = money(str(value), shape.currency) if shape.type == "AMOUNT" else str(value)
    return Figure(text, WarningCode.PROVISIONAL_FIGURE in warnings)
