"""Which of a pack's lines are said of a decision, and of which items and people."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import groupby
from typing import Any, Literal

from rules.replies.templates import figures, paths
from rules.replies.templates.reading import Line, Template
from rules.replies.templates.vocabulary import MOST_LISTED, MOST_PEOPLE, OUTCOMES, Vocabulary
from schemas.evaluation import Evaluation
from schemas.parts import Reason
from schemas.structure import Condition

Kind = Literal["verdict", "result", "missing", "reason", "advice", "passage", "warning", "notice", "other"]
Clause = tuple[Kind, str]

_Place = tuple[int, ...]
"""An item's position in each list round it."""
_OWN = frozenset(("title", "as_of"))
"""Placeholders that are not outputs."""


class Values(dict[str, str]):
    """Placeholders, put into words only when a template asks. An unknown output raises `KeyError`."""

    __slots__ = ("as_of", "records", "scope", "words")

    def __init__(
        self, words: Vocabulary, as_of: str, scope: Mapping[str, paths.Field], records: Sequence[Any] = ()
    ) -> None:
        self.words, self.as_of, self.scope, self.records = words, as_of, scope, records

    def __missing__(self, name: str) -> str:
        if name == "title":
            return self.words.title
        if name == "as_of":
            return figures.day(self.as_of[:10], self.words.phrases)
        depth, parts, path, condition = self.scope[name]
        if (word := self.words.word(path, condition, paths.value_at(self.records[depth], parts))) is None:
            raise KeyError(name)
        return word


class _Statement:
    """One line, compiled."""

    def __init__(self, line: Line, outputs: Mapping[str, Condition]) -> None:
        self.line, self.template = line, Template(line.text)
        self.plural = Template(line.plural) if line.plural else None
        self.lists = paths.lists_along(outputs, line.each) if line.each else []
        self.scope = paths.in_scope(outputs, self.lists)
        self.names_person = "person" in self.template.names and "person" not in self.scope
        self.is_of_items = bool(self.lists) or self.names_person or line.passed is not None
        names = (*self.template.names, *(self.plural.names if self.plural else ()))
        self._output_slots = None
        """For a line that needs no reason and names only outputs: each of them, with the text that follows it."""
        if not (line.rule or line.function or line.assumed or self.plural) and self.scope.keys() - _OWN >= {*names}:
            self._output_slots = [(self.scope[name], literal) for name, literal in self.template.slots]
        self._names = [name for name in dict.fromkeys(names) if not (self.names_person and name == "person")]
        self._tests = [
            (self.scope[name], _matcher(wanted if isinstance(wanted, list) else [wanted]), must_match)
            for tests, must_match in ((line.when, True), (line.unless, False))
            for name, wanted in tests.items()
        ]
        self.fixed = self.template.head if self._output_slots == [] and not (self._tests or self.is_of_items) else None
        """Its text, if that is the same for every case of its outcomes."""
        self.needs = {field.parts[0] for field, _, _ in self._tests if not field.depth}
        """Outputs without which it is never said."""
        self.needs.update(field.parts[0] for field, _ in self._output_slots or () if not field.depth)

    def once(self, words: Vocabulary, evaluation: Evaluation, as_of: str) -> str | None:
        """For a line about the case as a whole."""
        records = (evaluation.outputs,)
        if self._tests and not self._holds(records):
            return None
        if self._output_slots is not None:
            text = self.template.head
            for (_, parts, path, condition), literal in self._output_slots:
                if (word := words.word(path, condition, paths.value_at(evaluation.outputs, parts))) is None:
                    return None
                text = f"{text}{word}{literal}"
            return text
        for _, reason in self._grounds(words, evaluation):
            if (values := self._values(words, as_of, records, reason)) is not None:
                return self.template.fill(values)
        return None

    def for_items(self, words: Vocabulary, evaluation: Evaluation, as_of: str) -> list[tuple[_Place, str]]:
        grounds: dict[str, list[Reason | None]] = {}
        for person, reason in self._grounds(words, evaluation):
            grounds.setdefault(person, []).append(reason)
        alike: dict[tuple[str, ...], tuple[_Place, Values, dict[str, None]]] = {}
        for place, records, owner in self._items((evaluation.outputs,), (), "") if grounds else ():
            if not self._holds(records):
                continue
            for person in (each for each in (owner, "") if each in grounds) if owner else grounds:
                named = owner or person
                for reason in grounds[person] if named or not self.names_person else ():
                    if (values := self._values(words, as_of, records, reason)) is not None:
                        key = (*values.values(), "" if self.plural or not self.names_person else named)
                        alike.setdefault(key, (place, values, {}))[2][named] = None
        said = []
        for place, values, people in alike.values():
            if self.names_person:
                values["person"] = words.people([*people])
            said.append((place, (self.plural if self.plural and len(people) > 1 else self.template).fill(values)))
        return said

    def _items(self, records: tuple[Any, ...], place: _Place, owner: str) -> Iterator[tuple[_Place, Any, str]]:
        """Each item, with those round it, and the id of the person who it is or to whom it belongs."""
        if len(place) == len(self.lists):
            yield place, records, owner
            return
        _, parts, _, condition = self.lists[len(place)]
        items = paths.value_at(records[-1], parts)
        for number, item in enumerate(items if isinstance(items, list) else ()):
            person = paths.value_at(item, [condition.key]) if condition.key else None
            yield from self._items((*records, item), (*place, number), person or owner)

    def _holds(self, records: Sequence[Any]) -> bool:
        for field, matches, must_match in self._tests:
            record, parts = records[field.depth], field.parts
            value = record.get(parts[0]) if len(parts) == 1 and type(record) is dict else paths.value_at(record, parts)
            if value is None or (any(map(matches, value)) if type(value) is list else matches(value)) != must_match:
                return False
        return True

    def _grounds(self, words: Vocabulary, evaluation: Evaluation) -> list[tuple[str, Reason | None]]:
        """The reasons, or the assumed facts, that the line asks for, each with its person's id or an empty one."""
        line = self.line
        found: list[tuple[str, Reason | None]] = [("", None)]
        if line.rule or line.function:
            found = [(reason.get("subject", ""), reason) for reason in evaluation.reasons if self._fits(reason)]
        if line.assumed:
            facts = (paths.person_of(each["fact"], words.facts) for each in evaluation.assumed)
            people = {person: None for path, person in facts if path == line.assumed}
            if "" not in people:
                found = [(one, why) for whose, why in found for one in ([whose] if whose else people) if one in people]
        return found

    def _fits(self, reason: Reason) -> bool:
        line = self.line
        return (
            line.rule in (None, reason["rule_id"])
            and line.function in (None, reason.get("function"))
            and line.passed in (None, "unknown" if "missing" in reason else reason.get("eligible"))
        )

    def _values(self, words: Vocabulary, as_of: str, records: Sequence[Any], reason: Reason | None) -> Values | None:
        """All placeholders but the person; `None` if one is unknown."""
        values = Values(words, as_of, self.scope, records)
        try:
            for name in self._names:
                if reason and name == "citation":
                    values[name] = words.citation(reason["citation"] or reason["rule_id"])
                elif reason and name == "missing" and "missing" in reason:
                    values[name] = words.missing(reason["missing"])
                else:
                    values[name] = values[name]
        except KeyError:
            return None
        return values


class Lines:
    """One of a pack's lists of lines. A line about the whole case is said only for the `usual` outcomes."""

    def __init__(
        self,
        kind: Kind,
        lines: list[Line],
        words: Vocabulary,
        outputs: Mapping[str, Condition],
        usual: Sequence[str] = OUTCOMES,
    ) -> None:
        self._kind, self._words = kind, words
        self._statements = [_Statement(line, outputs) for line in lines]
        self._most = MOST_PEOPLE if kind == "result" else MOST_LISTED
        self._runs: dict[str, list[list[_Statement]]] = {}
        for outcome in OUTCOMES:
            said = (
                each
                for each in self._statements
                if outcome in (each.line.outcome or usual) and (outcome in usual or each.is_of_items)
            )
            runs = groupby(said, lambda each: each.lists[0].path if each.lists else each)
            self._runs[outcome] = [[*run] for _, run in runs]

    def say(self, evaluation: Evaluation, as_of: str, clauses: list[Clause]) -> None:
        """Neighbouring lines about one list are said item by item, so that all that concerns a person is together."""
        kind, words, known = self._kind, self._words, evaluation.outputs.keys()
        for run in self._runs[evaluation.outcome]:
            first = run[0]
            if not first.is_of_items:
                if text := first.fixed or (known >= first.needs and first.once(words, evaluation, as_of)):
                    clauses.append((kind, text))
                continue
            each_line = [statement.for_items(words, evaluation, as_of) for statement in run]
            said = sorted((one for found in each_line for one in found[: self._most]), key=lambda one: one[0])
            clauses += [(kind, text) for _, text in said]
            if any(len(found) > self._most for found in each_line):
                clauses.append((kind, words.phrases["more_items"].head))

    def templates(self, outcome: str | None = None) -> Iterator[tuple[Kind, Template]]:
        for each in self._statements if outcome is None else (one for run in self._runs[outcome] for one in run):
            yield from ((self._kind, template) for template in (each.template, each.plural) if template)


def _matcher(wanted: Sequence[bool | int | str]) -> Callable[[Any], bool]:
    """Whether a value is the `same` as any of these."""
    texts = {each for each in wanted if type(each) is str}
    whole_numbers = {str(each) for each in wanted if type(each) is int}
    is_simple = not any(character.isdigit() for text in texts for character in text)

    def matches(value: Any) -> bool:
        if type(value) is bool:
            return value in wanted
        if (
            is_simple
            and type(value) is str
            and (value[:1].isalpha() or (value.isdecimal() and (value[0] != "0" or value == "0")))
        ):
            return value in texts or value in whole_numbers
        return any(same(value, each) for each in wanted)

    return matches


def same(value: Any, wanted: Any) -> bool:
    """An amount is a string, so `0` must match `"0.00"`."""
    if value == wanted or value is None or isinstance(wanted, bool):
        return bool(value == wanted)
    try:
        return Decimal(str(value)) == Decimal(wanted)
    except InvalidOperation:
        return False
