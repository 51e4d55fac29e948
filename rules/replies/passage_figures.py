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
from rules.replies.templates.figures import money
from schemas.codes import WarningCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps, loads
from schemas.structure import Structure
from schemas.toml import NotToml, parse_toml

FILE = "passages/figures.toml"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
GIVEN = ("size", "date")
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
    """The fact that takes the size of the asker's household."""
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
        if figure.output not in {output.name for output in structure.outputs}:
            yield fault(f"The figure {name} reads the output {figure.output}, which the pack does not have.")
        facts = {*declared.facts, *figure.facts, *filter(None, (declared.size, figure.highest))}
        for fact in sorted(facts - {condition.name for condition in structure.conditions}):
            yield fault(f"The figure {name} gives the fact {fact}, which the pack does not have.")


@lru_cache(maxsize=4096)
def worked_out(program: Program, name: str, size: int | None, day: date) -> Figure | None:
    """`None` if the rules refuse the household, leave the output unknown, need a source, or set no limit."""
    declared = _declared(program.files)[name]
    figure, warnings = declared.figures[name], set[str]()
    facts = declared.facts | ({declared.size: size} if declared.size and size else {}) | figure.facts

    def output(**changes: int) -> Any:
        sent = loads(dumps(facts | changes))
        try:
            result = program.evaluate(program.validate(sent, now=datetime.combine(day, time(), UTC), as_of=str(day)))
        except Refused:
            return None
        if not isinstance(result, Evaluation):
            return None
        warnings.update(warning["code"] for warning in result.warnings)
        return result.outputs.get(figure.output)

    structure = program.structure
    if (fact := figure.highest) is None:
        value, shape = output(), next(each for each in structure.outputs if each.name == figure.output)
    else:
        first, shape = output(**{fact: 1}), next(each for each in structure.conditions if each.name == fact)
        value = bisect_left(_AMOUNTS, True, key=lambda amount: output(**{fact: amount}) != first)
        if first is None or value == len(_AMOUNTS) or output(**{fact: value + 1}) is None:
            return None
    if value is None:
        return None
    text = money(str(value), shape.currency) if shape.type == "AMOUNT" else str(value)
    return Figure(text, WarningCode.PROVISIONAL_FIGURE in warnings)
