"""The values that a template names, and their words.

monthly_benefit, households.limit      an output. Within a person's notice, a list of people stands for that person
facts.shelter_cost                     a fact that is not sensitive
SNAP-GROSS.budget.earned               a rule's result, in a row of the budget
case.date+30, case.date:month          what `circumstances` gathers: here 30 days later, and as a month
office.phone, metadata.name            the tenant's letterhead, and the request's metadata
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from rules.replies.notices.circumstances import Decided, Months
from rules.replies.notices.reading import Conditional, Worded
from rules.replies.templates import figures, paths
from rules.replies.templates.lines import same
from rules.replies.templates.reading import Template
from rules.replies.templates.vocabulary import Vocabulary
from schemas.structure import Condition, Structure

PLACEHOLDER = re.compile(r"(?P<name>[^+:]*)(?:\+(?P<days>\d{1,3}))?(?::(?P<form>month|first))?")
OTHER_VALUE = re.compile(r"\{(.*)\}")
"""In a test, it stands for the value of that name."""
KNOWN = "*"
"""In a test, it is met by any value."""
OWN_ROOTS = ("case", "office", "metadata", "person")

_APPLICANTS = (
    *("person", "case.request_id", "case.subject_id", "case.reviewer_note"),
    *("case.missing.label", "case.changes.value", "case.tests.value"),
)


def declared(structure: Structure, name: str) -> list[Condition]:
    """What each part of an output's or a fact's name stands for. Empty if there is none that a notice may state."""
    if name.startswith("facts."):
        chain = paths.along(structure.conditions, name.removeprefix("facts."))
    else:
        chain = paths.along(paths.sayable(structure).values(), name)
    return [] if any(link.sensitive or (link.item and link.item.sensitive) for link in chain) else chain


@dataclass(frozen=True)
class Names:
    structure: Structure
    words: Vocabulary
    language: str
    phrases: Mapping[str, Worded]
    own: Mapping[str, Any]
    """By the roots in `OWN_ROOTS`."""
    decided: Decided
    items: Mapping[str, Any] = field(default_factory=dict)
    """The item for which each list stands, by the list's name."""

    def each(self, name: str) -> Iterator["Names"]:
        """These names with each item of a list in turn."""
        chain = declared(self.structure, name)
        for item in self.value(name) or ():
            own = {**self.own, "person": item[chain[-1].key]} if chain and chain[-1].key else self.own
            yield replace(self, own=own, items={**self.items, name: item})

    def holds(self, entry: Conditional) -> bool:
        """An unknown value meets no test."""
        return all(self._is(*test) for test in entry.when.items()) and not any(
            self._is(*test) for test in entry.unless.items()
        )

    def value(self, name: str) -> Any:
        """`None` if it is unknown."""
        parts, outputs = name.split("."), self.decided.evaluation.outputs
        if parts[0] in OWN_ROOTS:
            value: Any = self.own
        elif parts[0] == "facts":
            value = {"facts": self.decided.facts}
        else:
            value = outputs if parts[0] in outputs else self.decided.results
        for depth, part in enumerate(parts):
            if isinstance(value, list):
                value = self._persons(value, ".".join(parts[:depth]))
            value = self.items.get(".".join(parts[: depth + 1]), value.get(part) if isinstance(value, dict) else None)
        return value

    def word(self, placeholder: str) -> str | None:
        parts = PLACEHOLDER.fullmatch(placeholder)
        assert parts is not None
        name, value = parts["name"], self.value(parts["name"])
        if value is None:
            return None
        if name == "person":
            return self.words.people([value])
        if not name.startswith(tuple(f"{root}." for root in OWN_ROOTS)):
            condition = declared(self.structure, name)[-1]
            if condition.type != "DATE" or value == "none":
                return self.words.word(name.removeprefix("facts."), condition, value)
            value = date.fromisoformat(value)
        if not isinstance(value, date):
            return self.plain(value)
        value += timedelta(int(parts["days"] or 0))
        if parts["form"] == "month":
            return self.plain(Months(value, value))
        return self.plain(value.replace(day=1) if parts["form"] == "first" else value)

    def day(self, name: str) -> date | None:
        value = self.value(name)
        return None if value in (None, "none") else date.fromisoformat(str(value))

    def is_applicants(self, placeholder: str) -> bool:
        """Whether its words may hold text that the caller sent, such as a name or an id."""
        chain = declared(self.structure, placeholder)
        is_text = bool(chain) and (chain[-1].item or chain[-1]).type == "STRING"
        return is_text or placeholder in _APPLICANTS or placeholder.startswith("metadata.")

    def plain(self, value: Any) -> str:
        if isinstance(value, Months):
            first, last = map(self._month, value)
            return first if first == last else self.phrase("months", first=first, last=last)
        if isinstance(value, date):
            return figures.day(value.isoformat(), self.words.phrases)
        if isinstance(value, Decimal):
            return figures.to_the_cent(f"{value:f}", self._currency, self.words.phrases)
        if isinstance(value, bool):
            return self.words.phrases["yes" if value else "no"].head
        if isinstance(value, list):
            return self.words.listing([self.plain(each) for each in value], len(value))
        return str(value)

    def amount(self, name: str) -> str | None:
        """A count, or money with its cents, so that a column of it lines up."""
        if (value := self.value(name)) is None or not re.fullmatch(r"-?\d+(\.\d+)?", str(value)):
            return None
        if isinstance(value, int):
            return str(value)
        cents = Decimal(value).quantize(Decimal("0.01"), ROUND_HALF_UP)
        text = figures.money(f"{cents:f}", self._currency)
        return text if "." in text else re.sub(r"(?<=\d)(?![\d,])", ".00", text, count=1)

    def phrase(self, name: str, **values: str) -> str:
        return Template(self.phrases[name].text(self.language)).fill(values)

    @property
    def _currency(self) -> str:
        return next((output.currency for output in self.structure.outputs if output.type == "AMOUNT"), "USD")

    def _month(self, day: date) -> str:
        return self.phrase("month", month=self.words.phrases["months"].head.split()[day.month - 1], year=str(day.year))

    def _persons(self, records: list[Any], name: str) -> Any:
        chain = declared(self.structure, name)
        key = chain[-1].key if chain else ""
        return next((each for each in records if key and each.get(key) == self.own.get("person")), None)

    def _is(self, name: str, wanted: Any) -> bool:
        value = self.value(name)
        if wanted == KNOWN:
            return value is not None
        given = value if isinstance(value, list) else [value]
        choices = [
            self.value(other[1]) if (other := OTHER_VALUE.fullmatch(str(each))) else each
            for each in (wanted if isinstance(wanted, list) else [wanted])
        ]
        return any(
            same(_as_sent(one), _as_sent(other))
            for one in given
            for other in choices
            if one is not None and other is not None
        )


def _as_sent(value: Any) -> Any:
    return value if isinstance(value, int) else str(value)
