"""Trying the output rules on a text, or on the replies that are stored. Nothing is changed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.selection import Selection
from decisis.runtime.tenants import load_tenants
from infra.clickhouse.store import Store, decode_trace
from infra.settings import Settings
from schemas.enriched import Enriched
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused, UsageError
from schemas.guarded import Guarded, GuardrailEvent
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import loads
from schemas.parsed import Identity, Parsed
from schemas.trace import Record, Trace
from stages.guardrail import Guardrail

_EVENTS = "JSONExtractArrayRaw(body, 'guarded', 'events')"


@dataclass(frozen=True)
class ReplayOptions:
    tenants_file: Path | None
    rule: str | None
    every: bool
    """Replies that triggered nothing too."""
    show_text: bool
    limit: int


def check(
    actor: Actor,
    read: Callable[[], str],
    tenant: str,
    locale: str,
    tenants_file: Path | None,
    say: Callable[[str], None],
) -> Guarded:
    """The text is read last, so that nobody types it only to hear of a mistake in the settings."""
    authorize(actor, Permission.HOST, tenant)
    tenants = load_tenants(tenants_file)
    try:
        tenants.check(tenant)
    except Refused as refused:
        raise UsageError(refused.message) from None
    if tenants.named and tenant not in (*tenants.named, DEFAULT_TENANT):
        say(f"The settings do not name the tenant {tenant}, so it has the defaults.")
    return Guardrail(tenants).check_draft(Enriched(read()), tenant, locale)


def replay(
    actor: Actor, settings: Settings, selection: Selection, options: ReplayOptions, advance: Callable[[int], None]
) -> tuple[dict[str, int], list[dict[str, Any]]]:
    """How many stored replies would change in each way, and the first of those that trigger a rule."""
    authorize(actor, Permission.HOST, selection.tenant)
    guardrail = Guardrail(load_tenants(options.tenants_file))
    where, params = selection.condition()
    if options.rule is not None:
        where += f" AND arrayExists(event -> JSONExtractString(event, 'rule_id') = {{rule:String}}, {_EVENTS})"
        params["rule"] = options.rule
    elif not options.every:
        where += f" AND notEmpty({_EVENTS})"
    counts = dict.fromkeys(("unchanged", "changed", "cleared", "new"), 0)
    rows: list[dict[str, Any]] = []
    for record in Store.auditor(settings).records(where, params):
        row = _replayed(guardrail, record, decode_trace(record.body), options.show_text)
        counts[row["change"]] += 1
        if row["before"] or row["after"]:
            rows.append(row)
        if len(rows) > 2 * options.limit:
            rows = _first(rows, options.limit)
        advance(1)
    return counts, _first(rows, options.limit)


def _replayed(guardrail: Guardrail, record: Record, trace: Trace, show_text: bool) -> dict[str, Any]:
    guarded = guardrail.check(
        Envelope(
            Origin(record.receipt, trace.received_at, None),
            Identity(record.trace_id, tenant=record.tenant),
            Parsed(locale=trace.enriched.locale or _locale(trace.input)),
            trace.validated,
            trace.evaluated,
            trace.enriched,
        )
    )
    before, after = trace.guarded.events, guarded.events
    if brief(before) == brief(after) and trace.guarded.text == guarded.text:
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


def brief(events: Iterable[GuardrailEvent]) -> str:
    return ", ".join(f"{e.rule_id}: {e.action}" + (f" x{e.matches}" if e.matches > 1 else "") for e in events)
