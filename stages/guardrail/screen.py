"""One tenant's output rules, compiled, and what they do to a text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import re2

from schemas.guarded import GuardrailEvent
from schemas.tenant import GuardrailRule, GuardrailSettings
from stages.guardrail.finders import OPTIONS, Finder, Span, finders_of, phrases
from stages.guardrail.normal import normalise, offsets
from stages.guardrail.sensitive import Secret

BUILTIN = "builtin"
SENSITIVE = "builtin.sensitive"


class Screened(NamedTuple):
    text: str | None
    """`None` if a rule blocked it."""
    events: list[GuardrailEvent]


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str | None
    """`None` masks."""


class Screen:
    def __init__(self, settings: GuardrailSettings) -> None:
        """Raises `ValueError` for a rule that cannot work."""
        self.settings = settings
        own = [rule for rule in settings.rules if rule.enabled]
        restated = {rule.identifier for rule in own}
        builtin = [
            GuardrailRule(f"{BUILTIN}.{name}", identifier=name, origin=BUILTIN)
            for name in dict.fromkeys(settings.identifiers)
            if name not in restated
        ]
        if reserved := [rule.id for rule in own if rule.id.startswith(f"{BUILTIN}.")]:
            raise ValueError(f"rule {reserved[0]}: ids that start with `{BUILTIN}.` are reserved")
        self._rules = [*builtin, *own]
        self._allowed = [phrases((*settings.allow, *rule.allow)) for rule in self._rules]
        self._finders = [(number, finder) for number, rule in enumerate(self._rules) for finder in finders_of(rule)]
        self._set = re2.Set.SearchSet(OPTIONS)
        try:
            for _, finder in self._finders:
                self._set.Add(finder.pattern)
            # A set that runs out of memory reports no match. This last member always matches, to tell the two apart.
            self._set.Add(b"$")
            self._set.Compile()
        except re2.error:
            raise ValueError("the rules are too large to compile together; shorten the longest") from None

    def fixed_reply(self, language: str) -> str:
        replies = self.settings.blocked_reply
        return replies.get(language) or replies.get("en") or GuardrailSettings().blocked_reply["en"]

    def check_fixed_replies(self) -> None:
        """Raises `ValueError` unless the replies that stand in for a blocked one pass unchanged."""
        for language, reply in self.settings.blocked_reply.items():
            text, events = self.apply(reply)
            if text != reply:
                rule = next(event.rule_id for event in events if event.action != "log")
                raise ValueError(f"blocked_reply.{language} does not pass the rule {rule}; reword it, or use `allow`")

    def apply(self, text: str, secrets: Sequence[Secret] = ()) -> Screened:
        screened = self._once(text, secrets, ("log", "mask", "replace", "block"))
        if screened.text is not None and screened.events and any(e.action == "replace" for e in screened.events):
            # A replacement can bring in, or join up, something that must not leave.
            again = self._once(screened.text, secrets, ("mask", "block"))
            return Screened(again.text, screened.events + again.events)
        return screened

    def _once(self, text: str, secrets: Sequence[Secret], actions: tuple[str, ...]) -> Screened:
        copy = normalise(text)
        candidates = self._set.Match(copy)
        if not candidates:
            raise MemoryError("RE2 could not finish the search")
        if len(candidates) == 1 and not secrets:
            return Screened(text, [])

        found: dict[int, list[Span]] = {}
        for candidate in sorted(candidates)[:-1]:
            number, finder = self._finders[candidate]
            if self._rules[number].action in actions:
                found.setdefault(number, []).extend(finder.spans(copy))
        events, edits = [], []
        for number, spans in found.items():
            rule = self._rules[number]
            if spans := _outside(spans, self._allowed[number], copy):
                events.append(GuardrailEvent(rule.id, rule.action, rule.origin, len(_merged(_edits(spans, None)))))
                if rule.action != "log":
                    edits += _edits(spans, rule.replacement)
        for secret in secrets:
            if spans := secret.spans(copy):
                events.append(GuardrailEvent(SENSITIVE, "mask", BUILTIN, len(spans), f"the fact {secret.name}"))
                edits += _edits(spans, None)
        if any(event.action == "block" for event in events):
            return Screened(None, events)
        return Screened(self._edited(text, edits) if edits else text, events)

    def _edited(self, text: str, edits: list[_Edit]) -> str:
        source = offsets(text)
        pieces, position = [], 0
        for start, end, replacement in _merged(_Edit(source[e.start], _end(text, source, e.end), e[2]) for e in edits):
            pieces += [text[position:start], self.settings.mask if replacement is None else replacement]
            position = end
        return "".join(pieces) + text[position:]


def _end(text: str, source: list[int], end: int) -> int:
    """Where a match ends in the text: after its last character, and any accents on it."""
    position = source[end - 1] + 1
    while "\u0300" <= text[position : position + 1] <= "\u036f":
        position += 1
    return position


def _edits(spans: list[Span], replacement: str | None) -> list[_Edit]:
    return [_Edit(start, end, replacement) for start, end in spans]


def _merged(edits: Iterable[_Edit]) -> list[_Edit]:
    """Edits that overlap become one. It masks if any of them does; otherwise the first and longest replaces."""
    merged: list[_Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if merged and edit.start < (last := merged[-1]).end:
            replacement = None if edit.replacement is None else last.replacement
            merged[-1] = _Edit(last.start, max(last.end, edit.end), replacement)
        else:
            merged.append(edit)
    return merged


def _outside(spans: list[Span], allowed: list[Finder], copy: bytes) -> list[Span]:
    """The matches that do not lie wholly inside an allowed phrase."""
    safe = sorted(span for finder in allowed for span in finder.spans(copy)) if spans else []
    starts = [start for start, _ in safe]
    reach = [0, *accumulate((end for _, end in safe), max)]
    return [(start, end) for start, end in spans if reach[bisect_right(starts, start)] < end]
