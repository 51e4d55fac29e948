"""The comparisons that decided, as sentences. "Over" and "under" come from the sign of the margin, not from a text."""

from collections.abc import Iterator
from functools import lru_cache

from rules.replies.templates import figures
from rules.replies.templates.lines import same
from rules.replies.templates.reading import Source, Template
from rules.replies.templates.vocabulary import MOST_LISTED, Vocabulary
from schemas.parts import Comparison, Reason
from schemas.structure import Structure

MOST_REASONS = 2

_SPANS = ("days", "seconds")
_OF_AMOUNTS = frozenset(("value", "limit", "relation"))
"""A text that needs only these, as most do, takes a shorter way."""
_NO_LIMIT = "no limit"
_TRUTHS = {"true": "yes", "false": "no"}


class Comparisons:
    def __init__(self, source: Source, words: Vocabulary, structure: Structure) -> None:
        self._words, self._phrases = words, words.phrases
        self.own = {key: Template(text) for key, text in source.comparisons.items()}
        self._by_value = any("=" in key for key in self.own)
        self._template = lru_cache(maxsize=1024)(self._find_template)
        lines = (*source.results, *source.reasons)
        self._worded = {name for line in lines for name in (line.rule, line.function) if name}
        self._worded |= {key.removesuffix(".*") for key in self.own if key.endswith("*")}
        rules = structure.rules.values()
        self._of_the_case = {fact.name for fact in structure.conditions if not fact.key}
        """A person's rule may test the household's `assets`, which are not that person's."""
        self._of_the_case |= {name for rule in rules if not rule.each for name in rule.formulas}
        self._of_the_case -= {name for rule in rules if rule.each for name in rule.formulas}
        self._of_the_case -= {fact.name for fact in structure.conditions if fact.key}

    def sentences(self, reasons: list[Reason], most: int) -> list[str]:
        """The first `most` about the case, and the first few about each person. A thing is compared only once."""
        said: dict[tuple[str, str, str], str] = {}
        room = {"": most}
        for reason in reasons:
            owner = reason.get("subject", "")
            if left := room.get(owner, MOST_REASONS):
                room[owner] = self._add(reason, owner, left, said)
                if len(said) >= MOST_LISTED:
                    break
        return [*said.values()][:MOST_LISTED]

    def _add(self, reason: Reason, owner: str, room: int, said: dict[tuple[str, str, str], str]) -> int:
        """Built-in words explain the case, and a person who failed a rule for which the pack has no words."""
        rule, function = reason["rule_id"], reason.get("function")
        is_unexplained = owner and reason.get("eligible") is False and self._worded.isdisjoint((rule, function, "*"))
        if is_unexplained and (owner, "", rule) not in said:
            values = {"person": self._words.people([owner]), "rule": reason.get("name") or rule}
            said[owner, "", rule] = self._phrases["person_fails"].fill(values)
            room -= 1
        for test in reason.get("comparisons", ()):
            name, person = test["name"], test.get("subject", "")
            if owner and not person and name.partition(".")[0] not in self._of_the_case:
                person = owner
            # A test that nobody can fail explains nothing.
            if not room or (key := (owner, person, name)) in said or test["limit"] == _NO_LIMIT:
                continue
            template = self._template(rule, function, name, test["value"] if self._by_value else "", bool(person))
            if template and not template.slots:
                text = template.head
            else:
                text = self._sentence(test, reason, template, person) if template or is_unexplained or not owner else ""
            if text:
                said[key] = text
                room -= 1
        return room

    def _find_template(self, rule: str, function: str | None, name: str, value: str, person: bool) -> Template | None:
        """The pack's words for the value, or for the rule, or for the name, if they are about the right person."""
        for key in _keys(rule, function, name, value):
            if (template := self.own.get(key)) is None:
                continue
            is_silent = not (template.head or template.slots)
            # Under a bare name, a text with no person is the applicant's: "Your age is…".
            may_be_anyones = is_silent or ("." in name and not key.endswith("*"))
            if person if "person" in template.names else (may_be_anyones or not person):
                return template
        return None

    def _sentence(self, test: Comparison, reason: Reason, template: Template | None, person: str) -> str:
        name, value, limit = test["name"], test["value"], test["limit"]
        margin, unit = test.get("margin"), test.get("unit")
        if (
            template
            and margin
            and unit
            and not person
            and unit not in _SPANS
            and _OF_AMOUNTS.issuperset(template.names)
        ):
            write = self._words.amounts(unit)
            side = self._phrases["at" if not margin.strip("-0.") else "under" if margin[0] == "-" else "over"]
            relation = side.fill({"margin": write(margin.lstrip("-"))})
            text = template.fill({"value": write(value), "limit": write(limit), "relation": relation})
            return text if template.head else _capital(text)
        values = {"citation": self._words.citation(reason["citation"] or reason["rule_id"])}
        if person and margin is None:
            values["value"], values["limit"] = (
                self._choices(name, value, ", ", "and"),
                self._choices(name, limit, " or ", "or"),
            )
        else:
            values["value"], values["limit"] = self._measure(name, value, unit), self._measure(name, limit, unit)
        if margin is not None:
            values["relation"] = self._relation(margin, unit, is_date=value[4:5] == "-")
        elif template is not None and "relation" in template.names:
            template = None
        if template is None:
            if (operator := test["operator"]) in ("==", "!="):
                template = self._phrases["is" if same(value, limit) or value in _TRUTHS else "is_not"]
            elif operator in ("in", "includes"):
                template = self._phrases["is" if test["holds"] else "is_not"]
            else:
                template = self._phrases["is" if margin is None else "limit" if operator[0] == "<" else "threshold"]
        if "label" in template.names:
            values["label"] = self._words.label(name, [person] if person else ())
        if person:
            values["person"] = self._words.people([person])
        text = template.fill(values)
        # An id keeps its case, since p2 and P2 may be two people.
        return text if template.head or (person and text.startswith(values["person"])) else _capital(text)

    def _choices(self, name: str, text: str, joint: str, phrase: str) -> str:
        """A person's value may be several choices, or ids."""
        *first, last = (
            self._phrases[_TRUTHS[one]].head if one in _TRUTHS else self._words.text(name, one)
            for one in text.split(joint)
        )
        return self._phrases[phrase].fill({"first": ", ".join(first), "last": last}) if first else last

    def _relation(self, margin: str, unit: str | None, *, is_date: bool) -> str:
        if not margin.strip("-0."):
            return self._phrases["at"].head
        side = ("before" if is_date else "under") if margin[0] == "-" else ("after" if is_date else "over")
        return self._phrases[side].fill({"margin": self._measure("", margin.lstrip("-"), unit)})

    def _measure(self, name: str, value: str, unit: str | None) -> str:
        if unit is not None and unit not in _SPANS:
            return self._words.amounts(unit)(value)
        if value[4:5] == "-":
            return self._words.choice(name, figures.day(value, self._phrases))
        if unit is None:
            if value in _TRUTHS:
                return self._phrases[_TRUTHS[value]].head
            return figures.number(self._words.choice(name, value), self._phrases)
        return figures.span(value, unit, self._phrases)


def _keys(rule: str, function: str | None, name: str, value: str) -> Iterator[str]:
    """From the narrowest to the widest."""
    for tail in (f"{name}={value}", name, "*"):
        if function:
            yield f"{function}.{tail}"
        yield f"{rule}.{tail}"
        yield tail


def _capital(text: str) -> str:
    return text[0].upper() + text[1:] if text[:1].islower() else text
