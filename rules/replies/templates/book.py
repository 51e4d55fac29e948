"""Turns an evaluation into clauses: whole sentences, each true by itself wherever it stands in a reply.

    verdict   Your household is not eligible for SNAP.
    reason    Your monthly income is $3,373, which is $41 over the limit of $3,332.
    reason    p2 is a student with no exemption.
    notice    If you disagree, you can ask for a fair hearing ...

Only the evaluation is read, never the facts, so a sensitive fact has no way in.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from rules.program import Files
from rules.replies.templates import denials, figures, paths, payments, translations
from rules.replies.templates.checking import checked
from rules.replies.templates.comparing import MOST_REASONS, Comparisons
from rules.replies.templates.lines import Clause, Kind, Lines, Values
from rules.replies.templates.reading import Source, Template, built_in, layers
from rules.replies.templates.vocabulary import (
    FILLER_PHRASES,
    MOST_LISTED,
    MOST_PEOPLE,
    QUESTION_PHRASES,
    REASON_PHRASES,
    RESULT_PHRASES,
    Vocabulary,
)
from schemas.enriched import Primary, other_language
from schemas.evaluation import Evaluation
from schemas.parts import Notice, Period
from schemas.structure import Condition, Structure

REQUIRED: frozenset[Kind] = frozenset(("verdict", "result", "missing", "warning", "notice"))

_SETTLED = ("eligible", "ineligible")


class Phrasebook:
    """One pack's words in one language, compiled."""

    def __init__(self, structure: Structure, language: str, own: Source, ranked: Sequence[denials.Denial]) -> None:
        base, words, outputs = built_in(language), Vocabulary(structure, language, own), paths.sayable(structure)
        self.language, self.title, self.phrases = language, words.title, words.phrases
        self._structure, self._words, self._outputs = structure, words, outputs
        self.language_warnings: list[Notice] = []
        self._ranked = ranked
        self._benefit = next((out for out in outputs.values() if out.type == "AMOUNT"), None)
        self._verdicts = _compiled({**base.verdicts, **own.verdicts})
        self._warnings = _compiled({**base.warnings, **own.warnings})
        self._denials = _compiled(own.denials)
        self._questions = _compiled(own.questions)
        self._to_ask = own.ask.split(".") if own.ask else []
        self._comparisons = Comparisons(own, words, structure)
        self._results = Lines("result", own.results, words, outputs, _SETTLED)
        self._estimates = Lines("result", own.estimates, words, outputs, ["needs_review"])
        self._reasons = Lines("reason", own.reasons, words, outputs, _SETTLED)
        self._advice = Lines("advice", own.advice, words, outputs)
        self._notices = Lines("notice", own.notices, words, outputs)
        self._lists_outputs, self._words_estimates = not (own.verdicts or own.results), bool(own.estimates)
        beyond_verdict = (out for out in outputs.values() if out.name != "eligible")
        self._amounts_first = sorted(beyond_verdict, key=lambda out: out.type != "AMOUNT")
        awarded = {name for _, template in self._results.templates("eligible") for name in template.names}
        self._awarded = [out for out in self._amounts_first if self._lists_outputs or out.name in awarded]

    def explain(
        self,
        evaluation: Evaluation,
        as_of: str,
        *,
        warnings: Iterable[Notice] = (),
        denied: bool = False,
        max_questions: int = 3,
    ) -> list[Clause]:
        """The verdict first, the warnings and notices last. `denied` says that a reviewer decided, not the rules."""
        if evaluation.access_denied:
            return [("verdict", self.phrases["no_access"].head)]
        clauses: list[Clause] = [("verdict", self._dated(self._verdicts[evaluation.outcome], as_of))]
        if denied:
            clauses.append(("result", self.phrases["denied"].head))
        else:
            self._give_results(evaluation, as_of, clauses)
            if evaluation.payments or evaluation.overpaid is not None:
                self._give_payments(evaluation, clauses)
            self._give_reasons(evaluation, as_of, clauses)
            if evaluation.outcome == "undetermined" or self._to_ask:
                self._ask(evaluation, max_questions, clauses)
        if len(evaluation.periods) > 1 and not evaluation.payments:
            self._periods(evaluation.periods, as_of, clauses)
        if not denied:
            self._advice.say(evaluation, as_of, clauses)
        for warning in (*evaluation.warnings, *warnings):
            if template := self._warnings.get(warning["code"]):
                clauses.append(("warning", self._dated(template, as_of)))
        self._notices.say(evaluation, as_of, clauses)
        return list(dict.fromkeys(clauses))

    def primary(self, evaluation: Evaluation) -> Primary | None:
        """For a denial, the reason that the pack ranks first, if it ranks any of them."""
        return denials.primary(self._ranked, evaluation.reasons) if evaluation.outcome == "ineligible" else None

    def facts(self, facts: Mapping[str, Any]) -> str:
        """Facts as `label: value`, the sensitive ones left out."""
        return self._pairs([fact for fact in self._structure.conditions if not fact.sensitive], facts, len(facts))

    def templates(self) -> Iterator[tuple[Kind, Template]]:
        """Every sentence that `explain` can make, for telling which of them a user cut off."""
        for lines in (self._results, self._estimates, self._notices, self._reasons, self._advice):
            yield from lines.templates()
        yield from (("verdict", template) for template in self._verdicts.values())
        yield from (("warning", template) for template in self._warnings.values())
        yield from (("reason", template) for template in (*self._denials.values(), *self._comparisons.own.values()))
        yield from (("missing", template) for template in self._questions.values())
        yield from (("result", self.phrases[name]) for name in RESULT_PHRASES)
        yield from (("reason", self.phrases[name]) for name in REASON_PHRASES)
        yield from (("missing", self.phrases[name]) for name in (*QUESTION_PHRASES, "missing"))

    @property
    def has_people(self) -> bool:
        """Whether a placeholder can hold ids, which are the caller's text and so are not among the `fillers`."""
        return any(fact.key for fact in self._structure.conditions)

    def fillers(self) -> str:
        """All the words, figures and ids apart, that can stand in a placeholder."""
        words, rules = self._words, self._structure.rules.values()
        items = [*paths.walk(self._structure.conditions), *paths.walk(self._outputs.values())]
        results = [name for rule in rules for name in rule.formulas]
        return " ".join((
            self.title,
            *words.labels.values(),
            *words.citations.values(),
            *(text for table in words.values.values() for text in table.values()),
            *(words.label(name) for name in (*results, *self._structure.functions, *(path for path, _ in items))),
            *(f"{item.currency} {' '.join((item.item or item).values)}" for _, item in items),
            *(f"{rule.id} {rule.name} {rule.citation}" for rule in rules),
            *(cited for text in self._structure.functions.values() for cited in re.findall("#.*", text)),
            *(self.phrases[name].fill(dict.fromkeys(self.phrases[name].names, "")) for name in FILLER_PHRASES),
        ))  # fmt: skip

    def _dated(self, template: Template, as_of: str) -> str:
        return template.fill(Values(self._words, as_of, {})) if template.slots else template.head

    def _give_results(self, evaluation: Evaluation, as_of: str, clauses: list[Clause]) -> None:
        outcome, outputs = evaluation.outcome, evaluation.outputs
        self._results.say(evaluation, as_of, clauses)
        if outcome == "needs_review" and outputs:
            self._estimates.say(evaluation, as_of, clauses)
            if not self._words_estimates and (listed := self._pairs(self._awarded, outputs, MOST_LISTED)):
                clauses.append(("result", self.phrases["estimated"].fill({"outputs": listed})))
        elif self._lists_outputs and outcome in _SETTLED:
            if outcome == "eligible" and (listed := self._listed(outputs)):
                clauses.append(("result", self.phrases["outputs"].fill({"outputs": listed})))
            for output in self._amounts_first:
                if output.key and isinstance(people := outputs.get(output.name), list):
                    self._list_people(output, people, clauses)

    def _give_payments(self, evaluation: Evaluation, clauses: list[Clause]) -> None:
        """Those of a case in review are not yet due."""
        if evaluation.outcome in _SETTLED and self._benefit:
            stated = evaluation.outputs.get(self._benefit.name) if evaluation.outcome == "eligible" else None
            said = payments.sentences(evaluation, stated or "0", self._benefit.currency, self.phrases)
            clauses += [("result", text) for text in said]

    def _list_people(self, output: Condition, people: list[dict[str, Any]], clauses: list[Clause]) -> None:
        fields = [field for field in paths.fields_of(output) if field.name != output.key and not field.sensitive]
        alike: dict[str, list[str]] = {}
        for person in people:
            if output.key in person and (listed := self._pairs(fields, person, MOST_LISTED, f"{output.name}.")):
                alike.setdefault(listed, []).append(person[output.key])
        for listed, ids in [*alike.items()][:MOST_PEOPLE]:
            values = {"person": self._words.people(ids), "outputs": listed}
            clauses.append(("result", self.phrases["person_outputs"].fill(values)))
        if len(alike) > MOST_PEOPLE:
            clauses.append(("result", self.phrases["more_items"].head))

    def _give_reasons(self, evaluation: Evaluation, as_of: str, clauses: list[Clause]) -> None:
        before = len(clauses)
        self._reasons.say(evaluation, as_of, clauses)
        if evaluation.outcome not in _SETTLED:
            return
        if worded := [reason["text"] for reason in evaluation.reasons if "text" in reason]:
            clauses += [("reason", text) for text in worded]
            return
        reasons = evaluation.reasons
        if first := self.primary(evaluation):
            if template := self._denials.get(first.code):
                clauses.insert(before, ("reason", self._dated(template, as_of)))
                return
            reasons = [reasons[first.place], *reasons[: first.place], *reasons[first.place + 1 :]]
        compared = self._comparisons.sentences(reasons, max(MOST_REASONS - len(clauses) + before, 1))
        clauses[before:before] = [("reason", text) for text in compared]
        if (
            len(clauses) == before
            and "*" not in self._comparisons.own
            and (rules := [each.get("name") or each["rule_id"] for each in reasons if "subject" not in each])
        ):
            listed = figures.listing([*dict.fromkeys(rules)][:MOST_REASONS], self.phrases)
            clauses.append(("reason", self.phrases["rules"].fill({"rules": listed})))

    def _listed(self, outputs: Mapping[str, Any]) -> str:
        return self._pairs(self._amounts_first, outputs, MOST_LISTED)

    def _pairs(self, items: Iterable[Condition], values: Mapping[str, Any], most: int, within: str = "") -> str:
        words = self._words
        said = ((item.name, words.word(within + item.name, item, values.get(item.name))) for item in items)
        named = ((within + name if within + name in words.labels else name, word) for name, word in said if word)
        return "; ".join([f"{words.label(name)}: {word}" for name, word in named][:most])

    def _ask(self, evaluation: Evaluation, most: int, clauses: list[Clause]) -> None:
        """Each fact once: asked for, or else named. Never a sourced one, since the answer would only be a claim."""
        facts = self._words.facts
        wanted = [*filter(None, paths.values_along(evaluation.outputs, self._to_ask))] if self._to_ask else []
        if not wanted and evaluation.outcome == "undetermined":
            wanted = evaluation.missing
        if names := [name for name in dict.fromkeys(wanted) if name not in facts or facts[name].source is None]:
            clauses += [("missing", self._question(name)) for name in names[:most]]
            if rest := names[most:]:
                clauses.append(("missing", self.phrases["missing"].fill({"facts": self._words.missing(rest)})))

    def _question(self, name: str) -> str:
        words = self._words
        path, person = paths.person_of(name, words.facts)
        ids = [person] if person else []
        if path in self._questions:
            return self._questions[path].fill({"person": words.people(ids) or self.phrases["someone"].head})
        fact, values = words.facts.get(path), {"label": words.label(path, ids)}
        if (person or path in words.values) and (chain := paths.along(words.facts.values(), path)):
            fact = chain[-1]
        phrase = "ask_yes_no" if fact and fact.type == "BOOLEAN" else "ask"
        if fact and 0 < len(fact.values) <= MOST_LISTED:
            phrase, values["choices"] = "ask_choice", ", ".join([words.choice(path, v) for v in fact.values])
        return self.phrases[phrase].fill(values)

    def _periods(self, periods: list[Period], as_of: str, clauses: list[Clause]) -> None:
        """Neighbours that would read alike are one."""
        runs = [(result, [*alike]) for result, alike in groupby(periods, self._period_result)]
        if len(runs) < 2:
            return
        clauses.append(("result", self._dated(self.phrases["varies"], as_of)))
        for result, alike in runs[:MOST_LISTED]:
            days = (("from", alike[0]["from"]), ("to", alike[-1]["to"]))
            if ends := {end: figures.day(day, self.phrases) for end, day in days if day}:
                clauses.append(("result", self.phrases[f"period_{'_'.join(ends)}"].fill({**ends, "result": result})))
        if len(runs) > MOST_LISTED:
            clauses.append(("result", self.phrases["more_periods"].fill({"count": str(len(runs) - MOST_LISTED)})))

    def _period_result(self, period: Period) -> str:
        result = self.phrases.get(period["outcome"], self.phrases["undetermined"]).head
        listed = self._listed(period["outputs"]) if period["outcome"] == "eligible" else ""
        return f"{result} ({listed})" if listed else result


def _compiled(texts: Mapping[Any, str]) -> dict[str, Template]:
    return {name: Template(text) for name, text in texts.items()}


def phrasebook(files: Files, structure: Structure, language: str) -> Phrasebook:
    """In that language if the pack can answer in it. If not, the book's `language_warnings` say which it uses."""
    structure = structure.with_over_time()
    used = translations.language_for(files, structure, language)
    book = Phrasebook(
        structure, used, checked(layers(files, structure, used), structure), denials.ranking(files, structure)
    )
    stand_in = translations.stand_in(files, structure, used) or used
    book.language_warnings = other_language(language, used) or other_language(used, stand_in, in_part=True)
    return book
