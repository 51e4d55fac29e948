"""What a rule set's results mention, as far as the text of its formulas tells."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from schemas.evaluation import Step
from schemas.structure import RuleInfo, Structure
from stages.common.rollout.outputs import number

words = re.compile(r"\w+").findall
steps_of = msgspec.json.Decoder(list[Step]).decode


class Difference(NamedTuple):
    place: str
    """A rule's id; or `outputs.NAME`, `outcome`, `misspelt:NAME`, `baseline:REASON_CODE` or `candidate:REASON_CODE`."""
    expected: bool = False
    through: tuple[str, ...] = ()
    """The changed tables and functions that the rule reads there. Against the legacy system, those that gave it."""
    result: str = ""
    before: Any = None
    after: Any = None
    subject: str = ""
    """The person whose result it is."""


class Reading(NamedTuple):
    words: frozenset[str]
    shared: tuple[str, ...]


class Formulas:
    """`shared` are the tables and functions to look for."""

    def __init__(self, structure: Structure, shared: Iterable[str]) -> None:
        self.rules = structure.rules
        self.reading = lru_cache(maxsize=None)(self._reading)
        self._functions, self._shared = structure.functions, sorted(shared)

    def _reading(self, rule: str, name: str) -> Reading:
        """Every name that a result mentions, itself or through functions."""
        text, functions = text_of(self.rules[rule], name), dict(self._functions)
        while called := functions.keys() & words(text):
            text = " ".join([text, *(functions.pop(each) for each in called)])
        shared = tuple(each for each in self._shared if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text))
        return Reading(frozenset(words(text)), shared)


def text_of(rule: RuleInfo, name: str) -> str:
    return "\n".join((rule.formulas.get(name, ""), rule.when, rule.each, *rule.exceptions))


def definitions(structure: Structure) -> dict[str, object]:
    """All that a formula can call: tables, constants, functions and other programs."""
    tables = {table.name: (table.columns, table.rows) for table in structure.tables}
    return {
        **tables,
        **structure.functions,
        **{each.called_as: each.hash for each in structure.imports if each.called_as},
    }


def cells(rows: Iterable[tuple[str, ...]]) -> set[object]:
    """Of a provisional figure, such as `3100 (3000 to 3250)`, the stand-in."""
    return {cell(text.partition(" (")[0]) for row in rows for text in row}


def cell(value: Any) -> object:
    """A result or a table's text, in the one form in which they compare."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if (exact := number(value)) is None else exact
