"""Finds the faults in a pack's notice templates, and in those that it inherits. All are errors."""

from collections.abc import Collection, Iterator
from dataclasses import fields
from difflib import get_close_matches
from typing import get_args

from rules.program import Files, Finding, PackError
from rules.replies.notices import reading
from rules.replies.notices.circumstances import CASE_DATES, CASE_LISTS, CASE_VALUES
from rules.replies.notices.names import KNOWN, OTHER_VALUE, PLACEHOLDER, declared
from rules.replies.notices.reading import FRAME, Conditional, Kind, Line, Part, Templates, Worded
from rules.replies.templates import paths
from rules.replies.templates.reading import Template
from rules.replies.templates.vocabulary import OUTCOMES
from schemas.over_time import Cause
from schemas.structure import Structure
from schemas.tenant import Letterhead

_MOST_FAULTS = 100
_PHRASES = {"month": ("month", "year"), "months": ("first", "last"), "before": (), "budget_item": ()}
_CHOICES = {"case.outcome": OUTCOMES, "case.causes": get_args(Cause), "case.changes.cause": get_args(Cause)}
_OFFICE = [f"office.{each.name}" for each in fields(Letterhead) if each.name not in ("texts", "fonts")]

_Fault = tuple[str, str]
"""Its code and its message."""


def check(files: Files, structure: Structure) -> list[Finding]:
    try:
        templates = reading.read(files, reading.paths_of(files, structure))
    except PackError as error:
        return list(error.errors)
    findings = {
        Finding(*entry.origin, code, f"in {name}: {message}")
        for name, entry, faults in _Checker(structure.with_over_time(), templates).entries()
        for code, message in faults
    }
    return sorted(findings)[:_MOST_FAULTS]


def _unknown(name: str, what: str, known: Collection[str]) -> _Fault:
    close = get_close_matches(name, list(known), 1)
    return "TEMPLATE_UNKNOWN_NAME", f"{name} is not {what}" + (f"; did you mean {close[0]}?" if close else "")


class _Checker:
    def __init__(self, structure: Structure, templates: Templates) -> None:
        self._structure, self._templates = structure, templates
        every = {
            **dict(paths.walk(structure.outputs)),
            **dict(paths.walk(structure.conditions, "facts.")),
        }
        self._sayable = {name: condition for name, condition in every.items() if declared(structure, name)}
        self._sensitive = every.keys() - self._sayable.keys()
        rules = [rule for rule in structure.rules.values() if not rule.each]
        self._results = {f"{rule.id}.{name}" for rule in rules for name in rule.formulas}

    def entries(self) -> Iterator[tuple[str, Worded, Iterator[_Fault]]]:
        templates = self._templates
        for name, phrase in templates.phrases.items():
            yield f"phrase.{name}", phrase, self._phrase(name, phrase)
        for name, kind in templates.kinds.items():
            yield f"notice.{name}", kind, self._kind(kind)
        for name, part in templates.sections.items():
            yield f"section.{name}", part, self._part(name, part)
        for section, lines in templates.lines.items():
            for name, line in lines.items():
                yield f"line.{section}.{name}", line, self._line(section, line)

    def _lists_round(self, section: str) -> list[str]:
        """The list of people, if every notice that has the section is for one of them."""
        users = {section, *(name for name, part in self._templates.sections.items() if part.lines == section)}
        kinds = [kind for kind in self._templates.kinds.values() if not users.isdisjoint((*kind.sections, *FRAME))]
        return [kinds[0].each] if kinds and all(kind.each for kind in kinds) else []

    def _phrase(self, name: str, phrase: Worded) -> Iterator[_Fault]:
        if name not in _PHRASES:
            yield _unknown(name, "a built-in phrase", _PHRASES)
        yield from self._languages(phrase)
        for text in phrase.words.values():
            used, faults = _placeholders(text)
            known = _PHRASES.get(name, ())
            yield from (*faults, *(_unknown(each, "one of its placeholders", known) for each in {*used} - {*known}))

    def _kind(self, kind: Kind) -> Iterator[_Fault]:
        if kind.each and not (kind.each in self._sayable and self._sayable[kind.each].key):
            yield _unknown(kind.each, "a list of people", [name for name, each in self._sayable.items() if each.key])
        if not self._templates.languages:
            yield "TEMPLATE_NOTICE_MISSING", 'give its title in each language, as in en = "..."'
        yield from self._entry(kind, [kind.each])
        for section in kind.sections:
            if section not in self._templates.sections:
                yield _unknown(section, "a section", self._templates.sections)

    def _part(self, name: str, part: Part) -> Iterator[_Fault]:
        within = self._lists_round(name)
        yield from self._entry(part, within, wordless=True)
        if part.lines and part.lines not in self._templates.sections:
            yield _unknown(part.lines, "a section", self._templates.sections)
        for end in part.months or ():
            yield from self._text(f"{{{end}:month}}", within)
        if part.before:
            yield from self._name(part.before, within)
            if not (part.months and any(line.amount for line in self._templates.lines_of(name).values())):
                yield "TEMPLATE_FORMAT", "before needs months, and lines with an amount"

    def _line(self, section: str, line: Line) -> Iterator[_Fault]:
        part = self._templates.sections.get(section)
        if part is None and section not in FRAME:
            yield _unknown(section, "a section", [*self._templates.sections, *FRAME])
        lists = [*CASE_LISTS, *(name for name, each in self._sayable.items() if each.item)]
        if line.each and line.each not in lists:
            yield _unknown(line.each, "a list", lists)
            return
        within = [*self._lists_round(section), line.each]
        yield from self._entry(line, within)
        for cell in line.cells:
            yield from self._text(cell, within)
        if line.cells and any(len(text.split("|")) != len(line.cells) for text in line.words.values()):
            yield "TEMPLATE_FORMAT", f"give {len(line.cells)} headings, one for each cell, with | between them"
        if line.style in ("row", "total") and not line.amount:
            yield "TEMPLATE_FORMAT", "a row of a budget needs an amount"
        if line.amount and ".".join(line.amount.split(".")[:2]) not in self._results:
            if line.amount in self._sayable and self._sayable[line.amount].type not in ("AMOUNT", "INTEGER"):
                yield "TEMPLATE_FORMAT", f"{line.amount} is not an amount or a count"
            yield from self._name(line.amount, within, self._results)

    def _entry(self, entry: Conditional, within: list[str], wordless: bool = False) -> Iterator[_Fault]:
        if entry.words or not wordless:
            yield from self._languages(entry)
        for text in entry.words.values():
            yield from self._text(text, within)
        if len({frozenset(_placeholders(text)[0]) for text in entry.words.values()}) > 1:
            yield "TEMPLATE_NOTICE_MISSING", "its languages do not have the same placeholders"
        for name, wanted in (*entry.when.items(), *entry.unless.items()):
            if not (isinstance(entry, Line) and entry.amount and name in self._results):
                yield from self._name(name, within)
            item = self._sayable[name].item or self._sayable[name] if name in self._sayable else None
            for value in wanted if isinstance(wanted, list) else [wanted]:
                if other := OTHER_VALUE.fullmatch(str(value)):
                    yield from self._name(other[1], within)
                elif name in _CHOICES and value not in (*_CHOICES[name], KNOWN):
                    yield _unknown(str(value), f"a value of {name}", _CHOICES[name])
                elif item is None or value == KNOWN:
                    continue
                elif item.values and value not in (*item.values, "none"):
                    yield _unknown(str(value), f"a value of {name}", item.values)
                elif (item.type == "BOOLEAN") != isinstance(value, bool):
                    yield "TEMPLATE_FORMAT", f"{name} is {item.type}, so it is never {value!r}"

    def _languages(self, entry: Worded) -> Iterator[_Fault]:
        if absent := [each for each in self._templates.languages if not entry.text(each).strip()]:
            yield "TEMPLATE_NOTICE_MISSING", f"it has no words in {', '.join(absent)}; translate it"

    def _text(self, text: str, within: list[str]) -> Iterator[_Fault]:
        used, faults = _placeholders(text)
        yield from faults
        for placeholder in used:
            if (parts := PLACEHOLDER.fullmatch(placeholder)) is None:
                yield "TEMPLATE_SYNTAX", f"{{{placeholder}}}: after a date's name, write +DAYS, :month or :first"
                continue
            name = parts["name"]
            yield from self._name(name, within)
            is_date = name in CASE_DATES or (name in self._sayable and self._sayable[name].type == "DATE")
            if name != placeholder and not is_date:
                yield "TEMPLATE_FORMAT", f"{{{placeholder}}}: {name} is not a date"

    def _name(self, name: str, within: list[str], others: Collection[str] = ()) -> Iterator[_Fault]:
        has_person = any(each in self._sayable and self._sayable[each].key for each in within)
        own = {
            *CASE_VALUES,
            *_OFFICE,
            *(["person"] if has_person else []),
            *(f"{each}.{field}" for each in within for field in CASE_LISTS.get(each, ())),
        }
        if name in own or name.startswith(("metadata.", "office.texts.")):
            return
        if name in self._sensitive:
            yield "TEMPLATE_SENSITIVE", f"{name} is sensitive, so no notice may state it"
        elif name not in self._sayable:
            yield _unknown(name, "a value that this line can have", [*own, *self._sayable, *others])
        else:
            outer = [name.rsplit(".", dots)[0] for dots in range(1, name.count(".") + 1)]
            for each in outer:
                above = self._sayable.get(each)
                if above and above.item and each not in within and not (above.key and has_person):
                    yield "TEMPLATE_FORMAT", f'{name} is in a list, so the line needs each = "{each}"'


def _placeholders(text: str) -> tuple[tuple[str, ...], list[_Fault]]:
    try:
        return Template(text).names, []
    except ValueError as error:
        return (), [("TEMPLATE_SYNTAX", str(error))]
