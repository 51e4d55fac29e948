"""Finds the value of a sensitive fact in a reply, in the ways in which people write such a value."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from schemas.decided import Evaluated, Validated
from schemas.evaluation import Evaluation
from stages.common.finding.finders import stands_alone
from stages.common.finding.normal import normalise
from stages.common.finding.views import Span

_MONTHS = (
    *("january|jan|enero|ene", "february|feb|febrero", "march|mar|marzo", "april|apr|abril|abr", "may|mayo"),
    *("june|jun|junio", "july|jul|julio", "august|aug|agosto|ago", "september|sept|sep|septiembre|setiembre"),
    *("october|oct|octubre", "november|nov|noviembre", "december|dec|diciembre|dic"),
)
_DATE = re.compile(rb"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:T.*)?")
_NUMBER = re.compile(rb"-?(\d+)(?:\.(\d+))?")
_FIGURE = re.compile(r"-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d(?:T.*)?").fullmatch
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())

_OWN_NUMBER_BEFORE = rb"(?<!\d)(?<!\d[.,:/-])(?<![a-z(-])"
_OWN_NUMBER_AFTER = rb"(?![.,:/-]?\d)(?! ?(?:%|percent|por ciento|days|dias|hours|horas|cfr|c\.f\.r|u\.?s\.?c|nycrr))"
"""A number that is part of a date, a citation, a rate or a deadline is not the applicant's."""


class Secret(NamedTuple):
    name: str
    value: bytes
    """Normalised."""

    def spans(self, copy: bytes) -> list[Span]:
        if date := _DATE.fullmatch(self.value):
            clue = date[1][2:]
        elif number := _NUMBER.fullmatch(self.value):
            clue = number[1]
        else:
            clue = _squeezed(self.value)
        if not clue or clue not in _squeezed(copy):
            return []
        if date:
            pattern = _date_pattern(*date.groups())
        elif number:
            pattern = _number_pattern(number[1], (number[2] or b"").rstrip(b"0"))
        else:
            pattern = _text_pattern(self.value)
        matches = (match.span() for match in re.finditer(pattern, copy, re.IGNORECASE))
        return [span for span in matches if stands_alone(copy, *span)]


def _squeezed(copy: bytes) -> bytes:
    return copy.translate(None, _PUNCTUATION).decode().casefold().encode()


def _date_pattern(year: bytes, month: bytes, day: bytes) -> bytes:
    parts = {
        b"y": year,
        b"short": year[2:],
        b"m": b"0?%d" % int(month),
        b"d": b"0?%d" % int(day),
        b"name": rb"(?:%b)\.?" % _MONTHS[int(month) - 1].encode(),
    }
    spellings = (
        rb"%(y)b[-/.]?%(m)b[-/.]?%(d)b(?:T[\d:.]+(?:Z|[-+][\d:]+)?)?",
        rb"(?:%(m)b[-/.]%(d)b|%(d)b[-/.]%(m)b)[-/.](?:%(y)b|%(short)b)",
        rb"%(name)b\s+%(d)b(?:st|nd|rd|th)?,?\s+%(y)b",
        rb"%(d)b(?:st|nd|rd|th)?[\s-]+(?:de |of )?%(name)b,?[\s-]+(?:del? )?%(y)b",
    )
    return b"|".join(spellings) % parts


def _number_pattern(whole: bytes, fraction: bytes) -> bytes:
    digits = rb"[-,. ]?".join(b"%c" % digit for digit in whole) if len(whole) > 3 else whole
    cents = rb"[.,]%b0*" % fraction if fraction else rb"(?:[.,]00?)?"
    before = _OWN_NUMBER_BEFORE if len(whole) < 3 else rb"(?<!\d)(?<!\d[.,])"
    return before + digits + cents + _OWN_NUMBER_AFTER


def _text_pattern(value: bytes) -> bytes:
    kept = value.translate(None, _PUNCTUATION).decode()
    spellings = ({character, character.upper(), character.lower()} for character in kept)
    return rb"[\x00-/:-@\[-`{-\x7f]{0,3}".join(b"(?:%b)" % "|".join(cases).encode() for cases in spellings)


def secrets_of(validated: Validated | None, evaluated: Evaluated | None, *, authored: bool = False) -> Sequence[Secret]:
    """What the caller sent or claimed of the sensitive facts, and what sources said of them.

    Only an output's text can bring one into an `authored` draft. Any other likeness is chance, and a mask there would
    spoil the reply and give the value away: `Your benefit is $***` says that it equals the medical costs.
    """
    if validated is None or not validated.sensitive or validated.case is None:
        return ()
    evaluation = evaluated.evaluation if evaluated else Evaluation("undetermined")
    if authored:
        texts = _texts([evaluation.outputs, *[period["outputs"] for period in evaluation.periods]])
        if not texts:
            return ()
    tables = [validated.case.facts, validated.case.claims, evaluation.fetched]
    if over_time := validated.case.over_time:
        tables += [over_time.facts, *(change.facts for change in over_time.changes)]
        if inherited := over_time.inherited:
            tables += [inherited.facts, *(change.facts for change in inherited.changes)]
    secrets = list(dict.fromkeys(secret for table in tables for secret in _walk(table, "", validated.sensitive, False)))
    if not (authored and secrets):
        return secrets
    copy = normalise("\n\n".join(texts))
    return [secret for secret in secrets if copy and secret.spans(copy)]


def _texts(values: Iterable[Any]) -> list[str]:
    """At any depth, those that are not figures."""
    texts = []
    for value in values:
        if isinstance(value, str):
            if not (value.isdecimal() or _FIGURE(value)):
                texts.append(value)
        elif isinstance(value, (dict, list)):
            texts += _texts(value.values() if isinstance(value, dict) else value)
    return texts


def _walk(value: Any, path: str, sensitive: Collection[str], inside: bool) -> Iterator[Secret]:
    if isinstance(value, dict):
        for key, item in value.items():
            name = f"{path}.{key}" if path else key
            secret = inside or name in sensitive
            if secret or isinstance(item, (dict, list)):
                yield from _walk(item, name, sensitive, secret)
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item, path, sensitive, inside)
    elif inside and value is not None and not isinstance(value, bool):
        yield Secret(path, normalise(str(value)))
