"""One tenant's output rules, compiled, and what they do to a text."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import re2

from schemas.guarded import GuardrailEvent
from schemas.tenant import GuardrailRule, GuardrailSettings
from stages.common.finding.contacts import CONTACTS, contacts_in, key_of
from stages.common.finding.finders import OPTIONS, finders_of, phrases
from stages.common.finding.identifiers import FINDERS
from stages.common.finding.views import Span, View, views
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


class OutputRules:
    def __init__(self, settings: GuardrailSettings, replies: Iterable[str] = ()) -> None:
        """`replies` are the tenant's other fixed replies. Raises `ValueError` for a rule that cannot work."""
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
        self._finders = [
            (number, finder)
            for number, rule in enumerate(self._rules)
            for finder in ([FINDERS[rule.identifier]] if rule.identifier else finders_of(rule))
        ]
        self._written = (*replies, *settings.blocked_reply.values(), *(rule.replacement or "" for rule in own))
        self._set = re2.Set.SearchSet(OPTIONS)
        try:
            for _, finder in self._finders:
                self._set.Add(finder.pattern)
            # A set that runs out of memory reports no match. This last member always matches, to tell the two apart.
            self._set.Add(b"$")
            self._set.Compile()
        except re2.error:
            raise ValueError("the rules are too large to compile together; shorten the longest") from None

    @cached_property
    def _allowed_contacts(self) -> frozenset[str]:
        return contacts_in("\n\n".join(self.settings.allow), every=True)

    @cached_property
    def _written_contacts(self) -> frozenset[str]:
        return contacts_in("\n\n".join(self._written), every=True)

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

    def apply(self, text: str, secrets: Sequence[Secret] = (), contacts: Collection[str] = ()) -> Screened:
        """`contacts` are the agency's own, as `contacts_in` gives them. The built-in masks pass over them."""
        screened = self._once(text, secrets, contacts, ("log", "mask", "replace", "block"))
        if screened.text is not None and screened.events and any(e.action == "replace" for e in screened.events):
            # A replacement can bring in, or join up, something that must not leave.
            again = self._once(screened.text, secrets, contacts, ("mask", "block"))
            return Screened(again.text, screened.events + again.events)
        return screened

    def _once(
        self, text: str, secrets: Sequence[Secret], contacts: Collection[str], actions: Sequence[str]
    ) -> Screened:
        seen = views(text)
        found: dict[int, list[tuple[View, Span]]] = {}
        for view in seen:
            candidates = self._set.Match(view.copy)
            if not candidates:
                raise MemoryError("RE2 could not finish the search")
            for candidate in sorted(candidates)[:-1] if len(candidates) > 1 else ():
                number, finder = self._finders[candidate]
                if self._rules[number].action in actions:
                    found.setdefault(number, []).extend((view, span) for span in finder.spans(view.copy))
        if not found and not secrets:
            return Screened(text, [])

        events, edits = [], []
        for number, matches in sorted(found.items()):
            rule = self._rules[number]
            if matches and (spans := self._forbidden(number, matches, seen, contacts)):
                events.append(GuardrailEvent(rule.id, rule.action, rule.origin, len(_merged(_edits(spans, None)))))
                if rule.action != "log":
                    edits += _edits(spans, rule.replacement)
        for secret in secrets:
            if masks := _merged(_Edit(*view.place(span), None) for view in seen for span in secret.spans(view.copy)):
                events.append(GuardrailEvent(SENSITIVE, "mask", BUILTIN, len(masks), f"the fact {secret.name}"))
                edits += masks
        if any(event.action == "block" for event in events):
            return Screened(None, events)
        return Screened(self._edited(text, edits), events)

    def _forbidden(
        self, number: int, matches: list[tuple[View, Span]], seen: list[View], contacts: Collection[str]
    ) -> list[Span]:
        """The places of a rule's matches, less those inside an allowed phrase or one of the agency's contacts."""
        rule = self._rules[number]
        safe = [
            view.place(span) for view in seen for finder in self._allowed[number] for span in finder.spans(view.copy)
        ]
        if rule.identifier in CONTACTS:
            own = self._allowed_contacts.union(*(self._written_contacts, contacts) if rule.origin == BUILTIN else ())
            safe += [view.place(span) for view, span in matches if key_of(view.copy[slice(*span)]) in own]
        return _outside([view.place(span) for view, span in matches], safe)

    def _edited(self, text: str, edits: list[_Edit]) -> str:
        pieces, position = [], 0
        for start, end, replacement in _merged(edits):
            pieces += [text[position:start], self.settings.mask if replacement is None else replacement]
            position = end
        return "".join(pieces) + text[position:]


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


def _outside(spans: list[Span], safe: list[Span]) -> list[Span]:
    """The spans that do not lie wholly inside a safe one."""
    safe = sorted(safe)
    starts = [start for start, _ in safe]
    reach = [0, *accumulate((end for _, end in safe), max)]
    return [(start, end) for start, end in spans if reach[bisect_right(starts, start)] < end]
