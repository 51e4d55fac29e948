"""`decisis review`: cases that wait for a person."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from decisis.cli.options import DryRun, JsonFlag, OnlyProgram, OnlyTenant
from decisis.cli.output import note, plain, print_json, print_table, progress
from decisis.cli.results import print_results
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.errors import Refused, UsageError
from schemas.evaluation import Evaluation
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import as_text
from schemas.outside import Need
from schemas.parts import Notice
from schemas.strict_json import read_json

app = typer.Typer(help="Cases that wait for a person.")

RequestId = Annotated[str, typer.Argument(help="The request_id of the case.")]
Tenant = Annotated[str, typer.Option(help="The tenant whose case it is.")]
Round = Annotated[str | None, typer.Option("--trace", help="For a second review of one request: its trace_id.")]


class Verdict(StrEnum):
    approve = "approve"
    deny = "deny"


@app.command("list")
def list_cases(
    tenant: OnlyTenant = None,
    program: OnlyProgram = None,
    resolved: Annotated[bool, typer.Option("--resolved", help="List resolved cases, the latest first.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="The most cases to list.")] = 100,
    as_json: JsonFlag = False,
) -> None:
    """List the cases that wait, the longest first."""
    from decisis.operations import review

    rows = review.cases(
        local_actor(), Settings.load(), tenant=tenant, program=program, resolved=resolved, limit=limit + 1
    )
    if as_json:
        print_json(rows[:limit])
    elif rows:
        more = ("resolved_at", "reviewer", "verdict", "resolution_outcome") if resolved else ("requested_at", "reason")
        columns = ("request_id", "tenant", "program", *more, "trace_id")
        print_table(columns, ([row[column] for column in columns] for row in rows[:limit]))
    else:
        print("No case has been resolved." if resolved else "No case is waiting.")
    if len(rows) > limit:
        note(f"There are more than {limit}. Raise --limit to see them.")


@app.command()
def show(
    request_id: RequestId, tenant: Tenant = DEFAULT_TENANT, trace: Round = None, as_json: JsonFlag = False
) -> None:
    """Show why a case waits: its facts, what its sources said, and any facts read from a document."""
    from decisis.operations import review
    from decisis.operations.audit.edits import changed_facts, credit

    shown = review.show(local_actor(), Settings.load(), tenant, request_id, trace)
    if as_json:
        print_json(shown)
        return
    print(plain(f"{request_id} ({shown['program']}, as of {shown['as_of']}): {shown['reason']}"))
    _print_warnings(shown["warnings"])
    for edit in (edit for each in shown["corrected"] for edit in each.edits):
        print(plain(f"Corrected by the operator {credit(edit)}"))
    is_changed = changed_facts(shown["corrected"])
    facts = [
        (name, as_text(value), "operator" if is_changed([name], None) else "request")
        for name, value in shown["facts"].items()
    ]
    facts += [(name, as_text(value), "source") for name, value in shown["fetched"].items()]
    if facts:
        print_table(("fact", "value", "from"), facts)
    if shown["calls"]:
        print_table(("source", "status", "detail"), [call.values() for call in shown["calls"]])
    if shown["proposed"]:
        rows = [(fact.name, as_text(fact.value), fact.quote) for fact in shown["proposed"]]
        print_table(("proposed fact", "value", "quote"), rows)
    for line in shown["not_extracted"]:
        print(plain(f"Not extracted: {line}"))
    if shown["document"]:
        print(plain(f"Document:\n{shown['document']}"))


@app.command()
def resolve(
    request_id: RequestId,
    reviewer: Annotated[str, typer.Option("--reviewer", "--operator", help="Your name, for the audit trail.")],
    verdict: Annotated[Verdict, typer.Option(help="approve lets the rules go on; deny makes the case ineligible.")],
    remark: Annotated[
        str, typer.Option("--note", "--reason", help="Why. A denial needs one, and its decision carries it.")
    ] = "",
    fact: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A corrected fact; NAME= withdraws one. Repeatable.")
    ] = None,
    facts: Annotated[str | None, typer.Option(metavar="JSON", help="Corrected facts, as a JSON object.")] = None,
    tenant: Tenant = DEFAULT_TENANT,
    trace: Round = None,
    dry_run: DryRun = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the decision.")] = 60,
    as_json: JsonFlag = False,
) -> None:
    """Resolve a case and print its decision. Exit 1 if it is refused, or if another reviewer was first."""
    from decisis.operations import review

    if not reviewer.strip():
        raise UsageError("--reviewer is empty. Give the name of the person who reviewed the case.")
    ruling = review.Ruling(verdict.value, remark, _corrections(fact or [], facts))
    actor = local_actor(reviewer)
    if dry_run:
        _print_preview(review.preview(actor, Settings.load(), tenant, request_id, trace, ruling), as_json)
        note("A dry run: nothing was sent.")
        return
    with progress("Waiting for the decision"):
        result = review.resolve(actor, Settings.load(), tenant, request_id, trace, ruling, timeout)
    print_results([result], as_json)
    if result["outcome"] == "needs_review":
        note(f"The rules ask for another review. Resolve that one with --trace {result['trace_id']}.")


def _print_preview(foreseen: Evaluation | Need, as_json: bool) -> None:
    shown: dict[str, Any]
    if isinstance(foreseen, Need):
        shown = {"outcome": None, "would_ask": sorted({call.source for call in foreseen.calls})}
    else:
        shown = {name: getattr(foreseen, name) for name in ("outcome", "outputs", "missing", "warnings")}
    if as_json:
        print_json(shown)
    elif isinstance(foreseen, Need):
        print(plain(f"The rules would go on to ask {', '.join(shown['would_ask'])}, so the outcome is not yet known."))
    else:
        print(plain(f"The outcome would be {foreseen.outcome}."))
        _print_warnings(foreseen.warnings)
        if foreseen.outputs:
            print_table(("output", "value"), [(name, as_text(value)) for name, value in foreseen.outputs.items()])


def _print_warnings(warnings: list[Notice]) -> None:
    for warning in warnings:
        print(plain(f"{warning['code']}: {warning['message']}"))


def _corrections(pairs: list[str], as_object: str | None) -> dict[str, Any]:
    try:
        corrections = {} if as_object is None else read_json(as_object.encode(errors="surrogateescape"))
    except Refused as error:
        raise UsageError(f"--facts: {error}") from None
    if not isinstance(corrections, dict):
        raise UsageError('--facts must be a JSON object, such as {"household_size": 3}.')
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise UsageError("--fact takes NAME=VALUE, such as household_size=3.")
        if name in corrections:
            raise UsageError(f"The fact {name!r} is corrected twice. Keep one.")
        corrections[name] = value or None
    return corrections
