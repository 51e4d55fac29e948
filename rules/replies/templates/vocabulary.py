"""Names, values and people in a pack's words."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from rules.replies.templates import figures, paths, payments
from rules.replies.templates.reading import Source, Template, phrases
from schemas.structure import Condition, Structure

MOST_LISTED = 8
"""Of outputs, reasons or periods in one reply. The decision itself has them all."""
MOST_MISSING = 4
"""Of missing facts, which share one sentence."""
MOST_PEOPLE = 30
"""Of those whose results one line gives."""
OUTCOMES = ("eligible", "ineligible", "undetermined", "needs_review")

RESULT_PHRASES = (
    *("denied", "outputs", "estimated", "person_outputs", "more_items", *payments.PHRASES),
    *("varies", "period_from_to", "period_from", "period_to", "more_periods"),
)
REASON_PHRASES = ("limit", "threshold", "is", "is_not", "rules", "person_fails")
QUESTION_PHRASES = ("ask", "ask_yes_no", "ask_choice")
FILLER_PHRASES = (
    *("yes", "no", "and", "or", "more", "months", "month", "date", "at", "over", "under", "before", "after"),
    *("about", "less_than", "person", "of_person", "someone", "many_people", "not_in_force", *OUTCOMES),
    *("day", "days", "hour", "hours", "minute", "minutes", "second", "seconds", "comma", "money", "other_money"),
)
OF_DECISIONS = frozenset(
    (*RESULT_PHRASES, *REASON_PHRASES, *QUESTION_PHRASES, *FILLER_PHRASES, "missing", "no_access", "source", "number")
)
"""The built-in phrases that a decision's reply can hold."""

_MOST_IN_A_LABEL = 5
_WORD_EDGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[_.\[\]]+")
_PLAIN_ID = re.compile(r"[\w'\u2019#-]+(?: [\w'\u2019#-]+){0,2}")
_NO_PART_OF_A_NAME = re.compile(r"[\"\u201c\u201d]|[.!?\u2026\u3002]+(?!\w)")


class Vocabulary:
    def __init__(self, structure: Structure, language: str, source: Source) -> None:
        self.title = source.title or structure.title or structure.name
        self.phrases = {**phrases(language), **{name: Template(text) for name, text in source.phrases.items()}}
        self.amounts = lru_cache(64)(partial(figures.cents_writer, phrases=self.phrases))
        """Given a currency, what puts its amounts into words."""
        self.facts = {fact.name: fact for fact in structure.conditions}
        self.labels, self.values, self.citations = source.labels, source.values, source.citations

    def people(self, ids: Sequence[str]) -> str:
        return self.listing([self.phrases["person"].fill({"id": _as_name(each)}) for each in ids], MOST_PEOPLE)

    def listing(self, items: list[str], most: int) -> str:
        more = [self.phrases["more"].fill({"count": str(len(items) - most)})] if len(items) > most else []
        return figures.listing(items[:most] + more, self.phrases)

    def label(self, name: str, ids: Sequence[str] = ()) -> str:
        """With `ids`, it names those people, and never takes the label of the applicant's own fact of that name."""
        own = self.labels.get(name)
        if not (ids or (own and "{person}" in own)):
            return own or _spaced(name)
        people = (
            self.phrases["many_people"].fill({"count": str(len(ids))})
            if len(ids) > _MOST_IN_A_LABEL
            else self.people(ids)
        )
        if own and "{person}" in own:
            return own.replace("{person}", people or self.phrases["someone"].head)
        root, dot, field = name.partition(".")
        label = own if own and name not in self.facts else _spaced(field if dot and root in self.facts else name)
        return self.phrases["of_person"].fill({"label": label, "person": people})

    def missing(self, names: Iterable[str]) -> str:
        """Each fact once, with all the people who lack it."""
        lacking: dict[str, list[str]] = {}
        for path, person in (paths.person_of(name, self.facts) for name in names):
            lacking.setdefault(path, []).extend([person] if person else [])
        return self.listing([self.label(path, ids) for path, ids in lacking.items()], MOST_MISSING)

    def citation(self, cited: str) -> str:
        return self.citations.get(cited, cited)

    def choice(self, path: str, value: str) -> str:
        return self.values.get(path, {}).get(value, value)

    def text(self, path: str, value: str) -> str:
        """As `choice`, for a value that may be an id."""
        return self.values.get(path, {}).get(value) or _as_name(value)

    def word(self, path: str, item: Condition, value: Any) -> str | None:
        """A fact's or an output's value in words; `None` for one that has no short form, such as a record."""
        if item.type == "AMOUNT" and type(value) is str and value != "none":
            return self.amounts(item.currency)(value)
        if isinstance(value, bool):
            return self.phrases["yes" if value else "no"].head
        is_field = path != item.name
        if isinstance(value, list):
            if is_field and item.name == "missing":
                return self.missing(value) or None
            words = [self.word(path, item.item or item, one) for one in value]
            said = [word for word in words if word is not None]
            if not 0 < len(said) == len(words):
                return None
            if is_field:
                return self.listing(said, MOST_PEOPLE if item.item and item.item.type == "STRING" else MOST_LISTED)
            return ", ".join(said) if len(said) <= MOST_LISTED else None
        if value is None or isinstance(value, dict):
            return None
        text = str(value)
        if value == "none" and item.type not in ("STRING", "ENUM"):
            return self.values.get(path, {}).get(text)
        if item.type == "AMOUNT":
            return figures.money(text, item.currency, self.phrases)
        if item.type in ("DATE", "DATETIME"):
            return figures.day(text, self.phrases)
        if item.type == "DECIMAL" and text not in self.values.get(path, ()):
            return figures.number(text, self.phrases)
        if not is_field or text in self.values.get(path, ()):
            return self.choice(path, text)
        if item.name == "outcome" and text in (*OUTCOMES, "not_in_force"):
            return self.phrases[text].head
        return self.text(path, text) if item.type == "STRING" else text


@lru_cache(maxsize=4096)
def _spaced(name: str) -> str:
    return _WORD_EDGE.sub(" ", name).strip().lower()


def _as_name(text: str) -> str:
    """An id is the caller's text. One that could pass for words of ours is quoted, and can end no sentence."""
    if _PLAIN_ID.fullmatch(text):
        return text
    printable = "".join(character if character.isprintable() else " " for character in text)
    return f'"{" ".join(_NO_PART_OF_A_NAME.sub(" ", printable).split())}"'
