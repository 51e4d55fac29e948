"""Turns an evaluation into clauses: whole sentences, each true by itself wherever it stands in a reply.

    verdict   Your household is not eligible for SNAP.
    reason    Your gross monthly income is $3,373, which is $41 over the limit of $3,332 (7 CFR 273.2(j)(2)).
    notice    If you disagree, you can ask for a fair hearing ...

Only the evaluation is read, never the facts, so a sensitive fact has no way in. "Over" and "under" come from the
sign of the margin, never from a template.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, NamedTuple

from rules.program import Files, PackError
from rules.templates import figures
from rules.templates.reading import BUILT_IN, Line, Source, Template, built_in, languages, phrases, read, sayable
from schemas.evaluation import Evaluation
from schemas.parts import Comparison, Notice, Period, Reason
from schemas.structure import Condition, Structure

Kind = Literal["verdict", "result", "missing", "question", "reason", "advice", "passage", "warning", "notice", "other"]
Clause = tuple[Kind, str]
REQUIRED: frozenset[Kind] = frozenset(("verdict", "result", "missing", "warning", "notice"))

MOST_LISTED = 8
"""Of outputs, reasons, periods or missing facts in one reply. The decision itself has them all."""

_SPANS = ("days", "seconds")
_TRUTHS = {"true": "yes", "false": "no"}
_WORD_EDGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[_.\[\]]+")


class _Line(NamedTuple):
    kind: Kind
    template: Template
    rule: str | None
    when: tuple[tuple[str, Any], ...]


class Phrasebook:
    """One pack's words in one language, compiled."""

    def __init__(self, structure: Structure, language: str, source: Source | None) -> None:
        base = built_in(language)
        own = source or Source("replies/1")
        self.language = language
        self.title = own.title or structure.title or structure.name
        self.phrases = {**phrases(language), **_compiled(own.phrases)}
        self._verdicts = _compiled({**base.verdicts, **own.verdicts})
        self._warnings = _compiled({**base.warnings, **own.warnings})
        self._comparisons = _compiled(own.comparisons)
        self._questions = {name: Template(text).head for name, text in own.questions.items()}
        self._labels = own.labels
        self._values = own.values
        self._citations = own.citations
        self._structure = structure
        self._facts = {fact.name: fact for fact in structure.conditions}
        self.outputs = sayable(structure)
        beyond_verdict = (out for out in self.outputs.values() if out.name != "eligible")
        self._amounts_first = sorted(beyond_verdict, key=lambda out: out.type != "AMOUNT")
        self._lists_outputs = not (own.verdicts or own.results)
        self._results = _by_outcome("result", own.results)
        self._reasons = _by_outcome("reason", own.reasons)
        self._advice = _by_outcome("advice", own.advice)
        self._notices = _by_outcome("notice", own.notices)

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
        outcome = evaluation.outcome
        values = _Values(self, evaluation.outputs, as_of)
        cited = {reason["rule_id"]: reason["citation"] for reason in evaluation.reasons}
        clauses: list[Clause] = [("verdict", self._verdicts[outcome].fill(values))]
        if denied:
            clauses.append(("result", self.phrases["denied"].head))
        elif outcome == "undetermined":
            self._ask(evaluation.missing, max_questions, clauses)
        elif outcome != "needs_review":
            _say(self._results[outcome], values, cited, clauses)
            if self._lists_outputs and outcome == "eligible" and (listed := self._listed(evaluation.outputs)):
                clauses.append(("result", self.phrases["outputs"].fill({"outputs": listed})))
            before = len(clauses)
            _say(self._reasons[outcome], values, cited, clauses)
            self._compare(evaluation.reasons, clauses)
            if len(clauses) == before and evaluation.reasons:
                rules = figures.listing(list(map(_rule, evaluation.reasons[:MOST_LISTED])), self.phrases)
                clauses.append(("reason", self.phrases["rules"].fill({"rules": rules})))
        if len(evaluation.periods) > 1:
            clauses.append(("result", self.phrases["varies"].fill(values)))
            self._periods(evaluation.periods, clauses)
        if not denied:
            _say(self._advice[outcome], values, cited, clauses)
        for warning in (*evaluation.warnings, *warnings):
            if template := self._warnings.get(warning["code"]):
                clauses.append(("warning", template.fill(values)))
        _say(self._notices[outcome], values, cited, clauses)
        return list(dict.fromkeys(clauses))

    def label(self, name: str) -> str:
        return self._labels.get(name) or _WORD_EDGE.sub(" ", name).strip().lower()

    def citation(self, cited: str) -> str:
        return self._citations.get(cited, cited)

    def word(self, item: Condition, value: Any) -> str | None:
        """A fact's or an output's value in words; `None` for one that has no short form, such as a record."""
        if isinstance(value, bool):
            return self.phrases["yes" if value else "no"].head
        if isinstance(value, list):
            words = [self.word(item.item or item, one) for one in value]
            said = [word for word in words if word is not None]
            return ", ".join(said) if 0 < len(said) == len(words) <= MOST_LISTED else None
        if value is None or isinstance(value, dict):
            return None
        if item.type == "AMOUNT":
            return figures.money(str(value), item.currency)
        if item.type in ("DATE", "DATETIME"):
            return figures.day(str(value), self.phrases)
        return self._choice(item.name, str(value))

    def facts(self, facts: Mapping[str, Any]) -> str:
        """Facts as `label: value`, the sensitive ones left out."""
        return self._pairs([fact for fact in self._facts.values() if not fact.sensitive], facts, len(facts))

    def templates(self) -> Iterator[tuple[Kind, Template]]:
        """Every sentence that `explain` can make, for telling which of them a user cut off."""
        for table in (self._results, self._notices, self._reasons, self._advice):
            yield from dict.fromkeys((line.kind, line.template) for lines in table.values() for line in lines)
        yield from (("verdict", template) for template in self._verdicts.values())
        yield from (("warning", template) for template in self._warnings.values())
        yield from (("reason", template) for template in self._comparisons.values())
        yield from (("question", Template(re.sub("([{}])", r"\1\1", text))) for text in self._questions.values())
        yield from (("result", self.phrases[name]) for name in _RESULT_PHRASES)
        yield from (("reason", self.phrases[name]) for name in ("limit", "threshold", "is", "is_not", "rules"))
        yield from (("question", self.phrases[name]) for name in ("ask", "ask_yes_no", "ask_choice"))
        yield "missing", self.phrases["missing"]

    def fillers(self) -> str:
        """All the words, figures apart, that can stand in a placeholder."""
        items = (*self._facts.values(), *self.outputs.values())
        rules = self._structure.rules.values()
        results = [name for rule in rules for name in rule.formulas]
        return " ".join((
            self.title,
            *self._labels.values(),
            *self._citations.values(),
            *(self.label(name) for name in (*results, *(item.name for item in items))),
            *(f"{item.currency} {' '.join(self._choice(item.name, v) for v in item.values)}" for item in items),
            *(f"{rule.id} {rule.name} {rule.citation}" for rule in rules),
            *(self.phrases[name].fill(dict.fromkeys(self.phrases[name].names, "")) for name in _FILLER_PHRASES),
        ))  # fmt: skip

    def _choice(self, name: str, value: str) -> str:
        return self._values.get(name, {}).get(value, value)

    def _listed(self, outputs: Mapping[str, Any]) -> str:
        return self._pairs(self._amounts_first, outputs, MOST_LISTED)

    def _pairs(self, items: Iterable[Condition], values: Mapping[str, Any], most: int) -> str:
        words = ((item.name, self.word(item, values.get(item.name))) for item in items)
        return "; ".join([f"{self.label(name)}: {word}" for name, word in words if word][:most])

    def _ask(self, missing: list[str], most: int, clauses: list[Clause]) -> None:
        """A sourced fact is not asked for, since the answer would only be a claim."""
        names = [name for name in missing if name not in self._facts or self._facts[name].source is None]
        if not names:
            return
        labels = [self.label(name) for name in names[: 2 * MOST_LISTED]]
        if len(names) > len(labels):
            labels.append(self.phrases["more"].fill({"count": str(len(names) - len(labels))}))
        clauses.append(("missing", self.phrases["missing"].fill({"facts": figures.listing(labels, self.phrases)})))
        for name in names[:most]:
            fact, values = self._facts.get(name), {"label": self.label(name)}
            phrase = "ask_yes_no" if fact and fact.type == "BOOLEAN" else "ask"
            if fact and 0 < len(fact.values) <= MOST_LISTED:
                phrase, values["choices"] = "ask_choice", ", ".join([self._choice(name, v) for v in fact.values])
            clauses.append(("question", self._questions.get(name) or self.phrases[phrase].fill(values)))

    def _compare(self, reasons: list[Reason], clauses: list[Clause]) -> None:
        """In the pack's words for the value, or for the rule, or for the name; failing those, in built-in ones."""
        most, own = len(clauses) + MOST_LISTED, self._comparisons
        for reason in reasons:
            for test in reason.get("comparisons", ()):
                name = test["name"]
                template = own.get(f"{name}={test['value']}") or own.get(f"{reason['rule_id']}.{name}") or own.get(name)
                text = template.head if template and not template.slots else self._comparison(test, reason, template)
                if text and len(clauses) < most:
                    clauses.append(("reason", text))

    def _comparison(self, test: Comparison, reason: Reason, template: Template | None) -> str:
        name, value, limit, margin, unit = (
            test["name"],
            test["value"],
            test["limit"],
            test.get("margin"),
            test.get("unit"),
        )
        values = {"citation": self.citation(reason["citation"] or reason["rule_id"])}
        if unit is None or unit in _SPANS:
            values["value"], values["limit"] = self._measure(name, value, unit), self._measure(name, limit, unit)
        else:
            values["value"], values["limit"] = figures.money(value, unit), figures.money(limit, unit)
        if margin is not None:
            values["relation"] = self._relation(margin, unit, is_date=value[4:5] == "-")
        elif template is not None and "relation" in template.names:
            template = None
        if template is None:
            if (operator := test["operator"]) in ("==", "!="):
                template = self.phrases["is" if _same(value, limit) or value in _TRUTHS else "is_not"]
            elif operator in ("in", "includes"):
                template = self.phrases["is" if test["holds"] else "is_not"]
            else:
                template = self.phrases["is" if margin is None else "limit" if operator[0] == "<" else "threshold"]
        if "label" in template.names:
            values["label"] = self.label(name)
        return template.fill(values) if template.head else _capital(template.fill(values))

    def _relation(self, margin: str, unit: str | None, *, is_date: bool) -> str:
        if not margin.strip("-0."):
            return self.phrases["at"].head
        side = ("before" if is_date else "under") if margin[0] == "-" else ("after" if is_date else "over")
        return self.phrases[side].fill({"margin": self._measure("", margin.lstrip("-"), unit)})

    def _measure(self, name: str, value: str, unit: str | None) -> str:
        if value[4:5] == "-":
            return self._choice(name, figures.day(value, self.phrases))
        if unit is None:
            return self.phrases[_TRUTHS[value]].head if value in _TRUTHS else self._choice(name, value)
        return figures.span(value, unit, self.phrases) if unit in _SPANS else figures.money(value, unit)

    def _periods(self, periods: list[Period], clauses: list[Clause]) -> None:
        for period in periods[:MOST_LISTED]:
            ends = {
                end: figures.day(day, self.phrases)
                for end, day in (("from", period["from"]), ("to", period["to"]))
                if day
            }
            result = self.phrases.get(period["outcome"], self.phrases["undetermined"]).head
            if period["outcome"] == "eligible" and (listed := self._listed(period["outputs"])):
                result = f"{result} ({listed})"
            if ends:
                clauses.append(("result", self.phrases[f"period_{'_'.join(ends)}"].fill({**ends, "result": result})))
        if len(periods) > MOST_LISTED:
            clauses.append(("result", self.phrases["more_periods"].fill({"count": str(len(periods) - MOST_LISTED)})))


_RESULT_PHRASES = ("denied", "outputs", "varies", "period_from_to", "period_from", "period_to", "more_periods")
_FILLER_PHRASES = (
    *("yes", "no", "and", "more", "months", "date", "at", "over", "under", "before", "after"),
    *("eligible", "ineligible", "undetermined", "needs_review"),
    *("day", "days", "hour", "hours", "minute", "minutes", "second", "seconds"),
)


class _Values(dict[str, str]):
    """Placeholders, put into words only when a template asks. An unknown output raises `KeyError`."""

    __slots__ = ("as_of", "book", "outputs")

    def __init__(self, book: Phrasebook, outputs: Mapping[str, Any], as_of: str) -> None:
        self.book, self.outputs, self.as_of = book, outputs, as_of

    def __missing__(self, name: str) -> str:
        if name == "title":
            return self.book.title
        if name == "as_of":
            return figures.day(self.as_of[:10], self.book.phrases)
        output, value = self.book.outputs[name], self.outputs[name]
        if output.type == "AMOUNT" and type(value) is str:
            return figures.money(value, output.currency)
        if (word := self.book.word(output, value)) is None:
            raise KeyError(name)
        return word


def _say(lines: list[_Line], values: _Values, cited: Mapping[str, str], clauses: list[Clause]) -> None:
    for kind, template, rule, when in lines:
        if rule is not None:
            if rule not in cited:
                continue
            values["citation"] = values.book.citation(cited[rule] or rule)
        for name, wanted in when:
            if not _same(values.outputs.get(name), wanted):
                break
        else:
            try:
                clauses.append((kind, template.fill(values) if template.slots else template.head))
            except KeyError:
                continue


def _same(value: Any, wanted: Any) -> bool:
    """An amount is a string, so `0` must match `"0.00"`."""
    if value == wanted or value is None or isinstance(wanted, bool):
        return bool(value == wanted)
    try:
        return Decimal(str(value)) == Decimal(wanted)
    except InvalidOperation:
        return False


def _compiled(texts: Mapping[Any, str]) -> dict[str, Template]:
    return {name: Template(text) for name, text in texts.items()}


def _by_outcome(kind: Kind, lines: list[Line]) -> dict[str, list[_Line]]:
    compiled = [(line.outcome, _Line(kind, Template(line.text), line.rule, tuple(line.when.items()))) for line in lines]
    outcomes = ("eligible", "ineligible", "undetermined", "needs_review")
    return {outcome: [line for wanted, line in compiled if not wanted or outcome in wanted] for outcome in outcomes}


def _rule(reason: Reason) -> str:
    return f"{reason['rule_id']} ({reason['citation']})" if reason["citation"] else reason["rule_id"]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:] if text[:1].islower() else text


def phrasebook(files: Files, structure: Structure, language: str) -> Phrasebook:
    """A pack that lacks the language answers in one that it has, so that its required notices are still given."""
    own = languages(files)
    if not own:
        return Phrasebook(structure, language if language in BUILT_IN else "en", None)
    if language not in own:
        language = "en" if "en" in own else own[0]
    source, faults = read(files, language, structure)
    if faults:
        raise PackError(faults)
    return Phrasebook(structure, language, source)
