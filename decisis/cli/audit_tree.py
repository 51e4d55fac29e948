"""A decision as a tree, for the terminal."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.text import Text
from rich.tree import Tree

from decisis.cli.output import plain
from decisis.operations.audit.edits import credit, lines_of
from decisis.operations.audit.explain import Calculation, Explanation, comparison_text, readable, reason_lines
from schemas.parts import Reason

_COLOURS = {"eligible": "green", "ineligible": "red"}


def tree(explained: Explanation) -> Tree:
    record, trace, decision = explained.record, explained.trace, explained.decision
    evaluation, case = trace.evaluated.evaluation, trace.validated.case
    outcome = Text(evaluation.outcome, f"bold {_COLOURS.get(evaluation.outcome, 'yellow')}")
    root = Tree(Text.assemble((plain(f"{record.request_id}  {record.program}  "), "bold"), outcome), guide_style="dim")
    ref = trace.validated.ruleset
    about = {
        "trace_id": record.trace_id,
        "request_hash": record.request_hash,
        "tenant": record.tenant,
        "subject": record.subject_id,
        "supersedes": trace.supersedes,
        "as of": decision["as_of"],
        "decided": f"{decision['decided_at']} by Decisis {trace.engine_version}",
        "rule set": ref and f"{ref['name']} {ref['version']}  {ref['hash']}",
        "record": f"{record.seq} of chain {record.chain}",
    }
    _branch(root, "Request", (f"{name}: {value}" for name, value in about.items() if value))
    for each in explained.corrected:
        for edit in each.edits:
            changes = (f"{path}: {was} -> {now}" for path, was, now in lines_of(edit))
            original = f"the original: decisis dlq show {each.receipt}"
            _branch(root, "Corrected by an operator", [f"{each.request_id}, by {credit(edit)}", *changes, original])
    _branch(root, "Metadata", _pairs(trace.metadata))
    imports = explained.structure.imports if explained.structure else ()
    _branch(root, "Imports", (f"{pack.name} {pack.version}  {pack.hash}" for pack in imports))
    _branch(root, "Outputs", _pairs(dict(explained.output_rows())))
    _branch(root, "Reasons", (_reason(*each) for each in explained.reasons()))
    _branch(
        root,
        "Periods",
        (
            f"{p['from'] or '…'} to {p['to'] or '…'}: {p['outcome']}, {', '.join(_pairs(p['outputs']))}"
            for p in evaluation.periods
        ),
    )
    _branch(root, "Missing", evaluation.missing)
    _branch(root, "Assumed", _pairs({each["fact"]: each["value"] for each in evaluation.assumed}))
    _branch(root, "Needs review", filter(None, [evaluation.review_reason]))
    _branch(root, "Access denied", filter(None, [evaluation.access_denied]))
    if review := trace.review:
        lines = [
            f"{review.verdict}, by {review.reviewer}{' (verified)' * (review.identity == 'verified')}",
            f"resolves {review.resolves}",
            review.note,
        ]
        _branch(root, "Review", filter(None, lines))
    if sides := trace.evaluated.comparison:
        other = f"the {'candidate' if sides.answered_by == 'baseline' else 'baseline'}"
        found = f"differed at {sides.first_difference}{', as expected' * sides.expected}"
        found += f", in {', '.join(sides.differing)}" if sides.differing else ""
        found = "agreed" if sides.matches else found if sides.compared else "could not be asked"
        lines = [f"{sides.rollout_id}, in {sides.phase}", f"the {sides.answered_by} answered; {other} {found}"]
        _branch(root, "Rollout", lines)
    _branch(root, "Warnings", (f"{notice['code']}: {notice['message']}" for notice in decision["warnings"]))
    _branch(
        root,
        "Facts",
        (
            f"{f.name} = {readable(f.value)}{'' if f.origin == 'request' else f'  [{f.origin}]'}"
            for f in explained.fact_rows()
        ),
    )
    conversions = case.conversions if case else ()
    _branch(root, "Conversions", (f"{c.path}: {c.received!r} read as {readable(c.value)}" for c in conversions))
    _branch(
        root,
        "Outside calls",
        (
            f"{a.call.source}({', '.join(_pairs(a.call.params))}) for {a.call.rule_id}: {a.status} {a.detail}".rstrip()
            + f", {'cached' if a.cached else f'{a.elapsed_ms} ms'}"
            for a in (*trace.validated.inherited, *trace.evaluated.answers)
        ),
    )
    _branch(
        root,
        "False claims",
        (
            f"{m.name}: claimed {readable(m.claimed)}, {m.source} says {readable(m.actual)}"
            for m in evaluation.mismatches
        ),
    )
    for event, calculations in explained.by_event().items():
        branch = root.add(Text(plain(f"Event {event}" if event else "Rules"), "bold"))
        for calculation in calculations:
            _rule(branch, calculation, explained.reads(calculation))
    extraction = trace.evaluated.extraction
    proposed = extraction.facts if extraction else ()
    _branch(root, "Proposed from a document", (f"{f.name} = {readable(f.value)}, from {f.quote!r}" for f in proposed))
    model_calls = (*(extraction.calls if extraction else ()), *trace.enriched.model_calls)
    _branch(root, "Model calls", (f"{c.purpose}, by {c.model}: {c.status}, {c.elapsed_ms} ms" for c in model_calls))
    _branch(root, "Passages", (f"{passage['title']}  {passage['citation']}" for passage in decision["citations"]))
    _branch(root, "Guardrail", (f"{e.rule_id}: {e.action} {e.detail}".rstrip() for e in trace.guarded.events))
    _branch(root, "Reply", (segment["text"].strip() for segment in trace.segmented.segments))
    _branch(root, "Timings", [", ".join(f"{stage} {spent} µs" for stage, spent in trace.timings.items())])
    return root


def _reason(program: str, reason: Reason) -> str:
    title = "  ".join(filter(None, (program, reason["rule_id"], reason.get("subject"), reason["citation"])))
    return ": ".join(filter(None, (title, "; ".join(reason_lines(reason)))))


def _rule(parent: Tree, calculation: Calculation, reads: Mapping[str, Any]) -> None:
    rule, whom = calculation.rule, calculation.person and f" for {calculation.person}"
    origin = (rule.pack and f"from {rule.pack}", rule.overrides and f"overrides {rule.overrides}")
    marks = [*(["deciding"] if calculation.deciding else []), *({calculation.status} - {"applied"})]
    label = Text(plain(f"{rule.id} {rule.version}{whom}"), "bold cyan" if calculation.deciding else "cyan")
    label = Text.assemble(label, plain("".join(f"  {part}" for part in (rule.name, rule.citation, *origin) if part)))
    branch = parent.add(label.append(f"  [{', '.join(marks)}]" if marks else "", "yellow"))
    if reads:
        branch.add(Text(plain(f"reads {', '.join(_pairs(reads))}"), "dim"))
    for condition in (*([f"applies when {rule.when}"] if rule.when else []), *(f"except {e}" for e in rule.exceptions)):
        branch.add(Text(plain(condition), "dim"))
    for name, value in calculation.results.items():
        formula = " ".join(rule.formulas.get(name, "").split()) if calculation.status != "skipped" else ""
        branch.add(Text.assemble(plain(f"{name} = {readable(value)}"), (plain(formula and f"  ← {formula}"), "dim")))
    for test in calculation.comparisons:
        branch.add(Text(plain(comparison_text(test)), "yellow"))


def _branch(parent: Tree, title: str, lines: Iterable[str]) -> None:
    if leaves := list(lines):
        branch = parent.add(Text(title, "bold"))
        for line in leaves:
            branch.add(Text(plain(line)))


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name} = {readable(value)}" for name, value in values.items()]
