"""`decisis guardrail`: try the output rules on a text, or on the replies that are stored."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from decisis.cli.options import JsonFlag, OnlyProgram, OnlyTenant, Since, Until
from decisis.cli.output import note, plain, print_json, print_table, progress
from decisis.runtime.tenants import load_tenants
from schemas.enriched import Enriched
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused, UsageError
from schemas.guarded import GuardrailEvent
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import loads
from schemas.parsed import Identity, Parsed
from schemas.strict_json import encoding_of
from schemas.trace import Record, Trace
from stages.guardrail import Guardrail

app = typer.Typer(help="The rules that every reply must pass.")

TenantsFile = Annotated[
    Path | None, typer.Option("--tenants-file", metavar="FILE", help="In place of DECISIS_TENANTS_FILE.")
]
CHANGES = ("unchanged", "changed", "cleared", "new")

_EVENTS = "JSONExtractArrayRaw(body, 'guarded', 'events')"


@app.command()
def check(
    tenant: Annotated[str, typer.Option(help="Use this tenant's rules.")] = DEFAULT_TENANT,
    locale: Annotated[str, typer.Option(help="The language of the reply that stands in for a blocked text.")] = "en",
    tenants: TenantsFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Pass the text on standard input through the guardrail, and print what may leave."""
    settings = load_tenants(tenants)
    try:
        settings.check(tenant)
    except Refused as refused:
        raise UsageError(refused.message) from None
    if settings.named and tenant not in (*settings.named, DEFAULT_TENANT):
        note(f"The settings do not name the tenant {tenant}, so it has the defaults.")
    if sys.stdin.isatty():
        note("Type the text, then press Ctrl-D.")
    data = sys.stdin.buffer.read()
    try:
        text = data.decode(encoding_of(data[:4]))
    except UnicodeDecodeError as error:
        raise UsageError(f"Standard input is not UTF-8 text (byte {error.start}).") from None
    guarded = Guardrail(settings).check_draft(Enriched(text), tenant, locale)
    if as_json:
        rule_ids = list(dict.fromkeys(event.rule_id for event in guarded.events))
        print_json({"text": guarded.text, "triggered": bool(rule_ids), "rule_ids": rule_ids, "events": guarded.events})
        return
    shown = plain(guarded.text) if sys.stdout.isatty() else guarded.text
    sys.stdout.buffer.write(shown.removesuffix("\n").encode() + b"\n")
    sys.stdout.flush()
    for event in guarded.events:
        note(f"{_brief([event])}, from {event.origin}")


@app.command()
def replay(
    tenants: TenantsFile = None,
    tenant: OnlyTenant = None,
    program: OnlyProgram = None,
    rule: Annotated[str | None, typer.Option(help="Only replies that triggered this rule.")] = None,
    since: Since = None,
    until: Until = None,
    every: Annotated[
        bool, typer.Option("--all", help="Replies that triggered nothing too, to try a new rule.")
    ] = False,
    show_text: Annotated[bool, typer.Option("--show-text", help="Print the drafts, which nothing has masked.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="The most replies to list. All are counted.")] = 100,
    as_json: JsonFlag = False,
) -> None:
    """Run stored drafts through today's rules, or a --tenants-file, and show what would change. Stores nothing."""
    from decisis.operations.audit.selection import Selection
    from infra.clickhouse.store import Store, decode_trace
    from infra.settings import Settings

    guardrail = Guardrail(load_tenants(tenants))
    where, params = Selection(tenant=tenant, program=program, since=since, until=until).condition()
    if rule is not None:
        where += f" AND arrayExists(event -> JSONExtractString(event, 'rule_id') = {{rule:String}}, {_EVENTS})"
        params["rule"] = rule
    elif not every:
        where += f" AND notEmpty({_EVENTS})"
    records = Store.auditor(Settings.load()).records(where, params)

    counts: Counter[str] = Counter()
    rows: list[dict[str, Any]] = []
    with progress("Replaying") as advance:
        for record in records:
            row = _replayed(guardrail, record, decode_trace(record.body), show_text)
            counts[row["change"]] += 1
            if row["before"] or row["after"]:
                rows.append(row)
            if len(rows) > 2 * limit:
                rows = _first(rows, limit)
            advance(1)
    rows = _first(rows, limit)
    if as_json:
        print_json({"replayed": counts.total(), **{change: counts[change] for change in CHANGES}, "replies": rows})
        return
    if rows:
        columns = ["request_id", "tenant", "change", "before", "after", *(["draft", "text_after"] if show_text else [])]
        briefly = (row | {"before": _brief(row["before"]), "after": _brief(row["after"])} for row in rows)
        print_table(columns, ([row[column] for column in columns] for row in briefly))
    print(f"Replayed {counts.total()}: " + ", ".join(f"{counts[change]} {change}" for change in CHANGES) + ".")


def _replayed(guardrail: Guardrail, record: Record, trace: Trace, show_text: bool) -> dict[str, Any]:
    guarded = guardrail.check(
        Envelope(
            Origin(record.receipt, trace.received_at, None),
            Identity(record.trace_id, tenant=record.tenant),
            Parsed(locale=_locale(trace.input)),
            trace.validated,
            trace.evaluated,
            trace.enriched,
        )
    )
    before, after = trace.guarded.events, guarded.events
    if _brief(before) == _brief(after) and trace.guarded.text == guarded.text:
        change = "unchanged"
    else:
        change = "cleared" if not after else "changed" if before else "new"
    texts = {"draft": trace.enriched.text, "text_before": trace.guarded.text, "text_after": guarded.text}
    row = {"request_id": record.request_id, "tenant": record.tenant, "trace_id": record.trace_id, "change": change}
    return row | {"before": before, "after": after} | (texts if show_text else {})


def _locale(request: str) -> str:
    return str(loads(request.lstrip("\ufeff")).get("locale") or "").strip() or "en"


def _first(rows: list[dict[str, Any]], limit: int) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: (row["change"] == "unchanged", row["tenant"], row["request_id"]))[:limit]


def _brief(events: Iterable[GuardrailEvent]) -> str:
    return ", ".join(f"{e.rule_id}: {e.action}" + (f" x{e.matches}" if e.matches > 1 else "") for e in events)
