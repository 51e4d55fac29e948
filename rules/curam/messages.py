"""Values as text, and Java's MessageFormat patterns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rules.curam import numbers
from rules.curam.components import locales_for
from rules.curam.failures import Failure, Halt
from rules.curam.formats import formatted
from rules.curam.session import ENGLISH, Session
from rules.curam.values import Code, Interval, Message, RuleObject, Timeline, expect, plain
from schemas.evaluation import FIRST_READING

MOST_CHARACTERS = 1_000_000

_CHOICE = re.compile(r"([^#<≤]*)([#<≤])(.*)", re.DOTALL)


def text_of(session: Session, value: Any, locale: str | None = None) -> str:
    """For a reader in `locale`. With none it is Java's `toString`, which is the same whoever asks."""
    kind = type(value)
    session.spend(1)
    if value is None or kind is bool:
        return "null" if value is None else str(value).lower()
    if kind is Decimal:
        return format(value or abs(value), "f")
    if kind is RuleObject:
        return text_of(session, session.get(value, "description"), locale)
    if kind is Timeline:
        return text_of(session, tuple([Interval(*each) for each in value.intervals()]), locale)
    if kind is Interval:
        return f"{value.start or 'start'}: {text_of(session, value.value, locale)}"
    if kind is Code and locale:
        return session.library.describe(value.table, value.code, locales_for(locale))
    if kind is Message and locale in (None, ENGLISH):
        return session.paid(str(value.in_english))
    text = f"[{', '.join([text_of(session, item, locale) for item in value])}]" if kind is tuple else str(plain(value))
    return session.paid(text)


def message(session: Session, write: Callable[[str], Sequence[str]]) -> Message:
    """`write` gives the pieces for a locale."""

    def whole(locale: str) -> str:
        if sum(map(len, pieces := write(locale))) > MOST_CHARACTERS:
            raise Halt(f"A message is past the limit of {MOST_CHARACTERS:,} characters.")
        return session.paid("".join(pieces))

    return Message(whole(session.locale), None if session.locale == ENGLISH else whole(ENGLISH))


@dataclass(frozen=True)
class Pattern:
    """A bundle's text for a key. Without one, the message shows the key and the arguments."""

    key: str
    text: str | None
    translations: Mapping[str, str]
    """By locale, in lower case."""

    def format(self, session: Session, values: Sequence[Any]) -> Message:
        return message(session, lambda locale: self._pieces(session, values, locale))

    def _pieces(self, session: Session, values: Sequence[Any], locale: str) -> list[str]:
        """A text that falls back to English has its dates, numbers and codes in English too."""
        text = next((self.translations[each] for each in locales_for(locale) if each in self.translations), None)
        if text is None:
            text, locale = self.text, locale if locale.lower().startswith(("en-", "en_")) else ENGLISH
        if text is not None:
            return list(_fill(session, text, values, locale))
        arguments = ", ".join([text_of(session, value, locale) for value in values])
        return [self.key, f"({arguments})" if values else ""]


def _fill(session: Session, pattern: str, values: Sequence[Any], locale: str) -> Iterator[str]:
    """Two apostrophes give one; a single one quotes braces, until the next."""
    session.spend(len(pattern) // 10)
    quoted, depth, start, at = False, 0, 0, 0
    while at < len(pattern):
        character = pattern[at]
        at += 1
        if character == "'" and not depth and pattern.startswith("'", at):
            at += 1
            yield "'"
        elif character == "'":
            quoted = not quoted
        elif character == "{" and not quoted:
            start = start if depth else at
            depth += 1
        elif character == "}" and depth and not quoted:
            depth -= 1
            if not depth:
                yield _placeholder(session, pattern[start : at - 1], values, locale)
        elif not depth:
            yield character
    if depth:
        yield pattern[start - 1 :]


def _placeholder(session: Session, inside: str, values: Sequence[Any], locale: str) -> str:
    index, kind, style = [*inside.split(",", 2), "", ""][:3]
    if not re.fullmatch(r"[0-9]{1,6}", index.strip()) or int(index) >= len(values):
        return f"{{{index}}}"
    value = values[int(index)]
    if (kind := kind.strip().lower()) != "choice":
        styled = kind and session.reading > FIRST_READING and formatted(value, kind, style, locale, session.currency)
        return session.paid(styled) if styled else text_of(session, value, locale)
    number, choice = expect(value, Decimal, "The argument of a choice in a message"), None
    for option in style.split("|"):
        try:
            if not (match := _CHOICE.fullmatch(option)):
                raise ValueError
            limit = Decimal(match[1].replace("∞", "Inf")) if match[1] in ("∞", "-∞") else numbers.literal(match[1])
        except ValueError:
            raise Failure("A choice in a message must have the form 0#none|1#one|1<many.") from None
        if choice is None or (number > limit if match[2] == "<" else number >= limit):
            choice = match[3]
    return "".join(_fill(session, choice or "", values, locale))
