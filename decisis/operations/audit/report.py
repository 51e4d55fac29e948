"""One self-contained HTML page for a decision or a person, with the proof that each decision stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from markupsafe import Markup

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.checkpoints import trusted
from decisis.operations.audit.edits import credit, lines_of
from decisis.operations.audit.explain import Explanation, comparison_text, explain, readable, reason_lines, shown
from decisis.operations.audit.findings import Verification
from decisis.operations.audit.reproduce import Reproducer, Reproduction
from decisis.operations.audit.selection import Selection, trail
from decisis.operations.audit.verify import MAX_LAG, check_ruleset, gather, verify_record
from infra.settings import Settings
from rules.replies.templates.payments import runs
from rules.tools.doc import SourceLink
from rules.tools.graph import svg
from rules.tools.html import render
from schemas.version import ENGINE_VERSION

_FILTERS: dict[str, Any] = {"shown": shown, "readable": readable, "comparison": comparison_text, "lines": reason_lines}
_FILTERS |= {"credit": credit, "changes": lines_of}


@dataclass(frozen=True)
class Section:
    explained: Explanation
    verification: Verification
    reproduction: Reproduction
    signed: bool

    @property
    def ok(self) -> bool:
        return self.verification.ok and self.reproduction.ok

    @property
    def graph(self) -> Markup | None:
        """The drawing escapes its own text."""
        structure, ran = self.explained.structure, self.explained.trace.evaluated.evaluation.events
        return Markup(svg(structure, ran)) if structure and len(structure.events) > 1 else None

    def tables(self) -> dict[str, list[tuple[object, ...]]]:
        trace = self.explained.trace
        evaluation, case = trace.evaluated.evaluation, trace.validated.case
        over_time = case.over_time if case else None
        earlier = over_time.inherited.changes if over_time and over_time.inherited else []
        adjusted = runs((each["month"], each["was"], each["now"]) for each in evaluation.adjustments)
        return {
            "payments": [
                (first, last, f"{amount:f}")
                for first, last, (amount,) in runs((each["month"], each["amount"]) for each in evaluation.payments)
            ],
            "adjustments": [
                (first, last, f"{was:f}", f"{now:f}", f"{now - was:+f}") for first, last, (was, now) in adjusted
            ],
            "changes": [
                (each.on, each.reported, each.acted, each.cause, each.facts)
                for each in (*earlier, *(over_time.changes if over_time else ()))
            ],
            "periods": [(p["from"] or "", p["to"] or "", p["outcome"], p["outputs"]) for p in evaluation.periods],
            "facts": [(fact.name, fact.value, fact.origin) for fact in self.explained.fact_rows()],
            "assumed": [(each["fact"], each["value"]) for each in evaluation.assumed],
            "conversions": [(each.path, each.received, each.value) for each in (case.conversions if case else ())],
            "calls": [
                (a.call.source, a.call.rule_id, a.call.params, a.status, a.fields or a.detail)
                for a in (*trace.validated.inherited, *trace.evaluated.answers)
            ],
            "mismatches": [(each.name, each.claimed, each.actual, each.source) for each in evaluation.mismatches],
            "guardrail": [(event.rule_id, event.action, event.detail) for event in trace.guarded.events],
        }


def report(
    actor: Actor, settings: Settings, selection: Selection, public_key: Path | None, exported: Sequence[Path]
) -> tuple[str, list[Section]]:
    """The page, and what it shows of each decision."""
    authorize(actor, Permission.AUDIT, selection.tenant)
    store, (keys, checkpoints) = trail(settings), trusted(settings, public_key, exported)
    reading.record(settings, actor, "audit report", records := selection.history(store))
    of_checkpoints = Verification()
    evidence = gather(store, keys, checkpoints, MAX_LAG, of_checkpoints)
    reproducer = Reproducer(store)
    of_rulesets: dict[str, Verification] = {}
    sections = []
    for explained in explain(store, records):
        record, ref = explained.record, explained.trace.validated.ruleset
        verification = verify_record(store, record, evidence)
        if ref and ref["hash"] not in of_rulesets:
            check_ruleset(store, ref["hash"], evidence, of_rulesets.setdefault(ref["hash"], Verification()))
        for finding in (*of_checkpoints.findings, *(of_rulesets[ref["hash"]].findings if ref else ())):
            verification.add(finding)
        signed = record.seq <= evidence.chains[record.chain].head and not verification.pending
        sections.append(Section(explained, verification, reproducer.run([record]), signed))
    return page(sections, selection.subject, list(keys)), sections


def page(sections: list[Section], subject: str | None, key_ids: list[str], *, is_worksheet: bool = False) -> str:
    about = {"made": f"{datetime.now(UTC):%Y-%m-%d %H:%M UTC}", "version": ENGINE_VERSION, "key_ids": key_ids}
    return _render("report.html", sections=sections, subject=subject, worksheet=is_worksheet, source_link=None, **about)


def decision_content(explained: Explanation, source_link: SourceLink) -> str:
    """For a page that has a head and a style of its own. Only the events with a deciding rule are unfolded."""
    unchecked = Section(explained, Verification(), Reproduction(), signed=False)
    return _render("report_decision.html", section=unchecked, worksheet=False, source_link=source_link)


def proof_content(section: Section) -> str:
    return _render("report_proof.html", section=section, worksheet=False)


def _render(template: str, **values: Any) -> str:
    return render(Path(__file__).with_name(template), _FILTERS, **values)
