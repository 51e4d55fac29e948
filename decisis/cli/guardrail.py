"""`decisis guardrail`: try the output rules on a text, or on the replies that are stored."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag, OnlyProgram, OnlyTenant, Since, Until
from decisis.cli.output import note, plain, print_json, print_table, progress
from decisis.operations import guardrail
from decisis.operations.access import local_actor
from decisis.operations.audit.selection import Selection
from decisis.operations.guardrail import brief
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.identity import DEFAULT_TENANT

app = typer.Typer(help="The rules that every reply must pass.")

TenantsFile = Annotated[
    Path | None, typer.Option("--tenants-file", metavar="FILE", help="In place of DECISIS_TENANTS_FILE.")
]


@app.command()
def check(
    tenant: Annotated[str, typer.Option(help="Use this tenant's rules.")] = DEFAULT_TENANT,
    locale: Annotated[str, typer.Option(help="The language of the reply that stands in for a blocked text.")] = "en",
    tenants: TenantsFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Pass the text on standard input through the guardrail, and print what may leave."""
    guarded = guardrail.check(local_actor(), _typed_text, tenant, locale, tenants, note)
    if as_json:
        rule_ids = list(dict.fromkeys(event.rule_id for event in guarded.events))
        print_json({"text": guarded.text, "triggered": bool(rule_ids), "rule_ids": rule_ids, "events": guarded.events})
        return
    shown = plain(guarded.text) if sys.stdout.isatty() else guarded.text
    sys.stdout.buffer.write(shown.removesuffix("\n").encode() + b"\n")
    sys.stdout.flush()
    for event in guarded.events:
        note(f"{brief([event])}, from {event.origin}")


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
    selection = Selection(tenant, program, since, until)
    with progress("Replaying") as advance:
        options = guardrail.ReplayOptions(tenants, rule, every, show_text, limit)
        counts, rows = guardrail.replay(local_actor(), Settings.load(), selection, options, advance)
    if as_json:
        print_json({"replayed": sum(counts.values()), **counts, "replies": rows})
        return
    if rows:
        columns = ["request_id", "tenant", "change", "before", "after", *(["draft", "text_after"] if show_text else [])]
        briefly = (row | {"before": brief(row["before"]), "after": brief(row["after"])} for row in rows)
        print_table(columns, ([row[column] for column in columns] for row in briefly))
    print(
        f"Replayed {sum(counts.values())}: "
        + ", ".join(f"{number} {change}" for change, number in counts.items())
        + "."
    )


def _typed_text() -> str:
    if sys.stdin.isatty():
        note("Type the text, then press Ctrl-D.")
    data = sys.stdin.buffer.read()
    try:
        return data.decode(json.detect_encoding(data[:4]))
    except UnicodeDecodeError as error:
        raise UsageError(f"Standard input is not UTF-8 text (byte {error.start}).") from None
