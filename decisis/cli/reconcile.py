"""`decisis reconcile`."""

from dataclasses import asdict
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag, Since
from decisis.cli.output import print_json, print_table, progress
from decisis.operations.access import local_actor
from infra.settings import Settings

_MEANINGS = {
    "lost": "came in, and is neither stored nor on its way",
    "deleted_unread": "was deleted by Kafka's retention before a worker read it",
    "never_received": "is stored, but intake has no such record",
    "decided_twice": "has more than one stored decision",
    "published_twice": "is on the decisions topic more than once",
    "decision_missing": "has a duplicate stored, but not its decision",
}


def reconcile(
    since: Since = None,
    recover: Annotated[bool, typer.Option("--recover", help="Hand whatever is lost to the sweeper.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Account for every intake record, from Kafka and ClickHouse. Exit 1 if one is unaccounted for."""
    from decisis.operations.completeness import reconcile as work

    with progress("Accounting") as advance:
        account = work.reconcile(local_actor(), Settings.load(), since, recover, advance)
    if as_json:
        print_json({"ok": not account.exceptions} | asdict(account))
    else:
        erased = f" + erased {account.erased}" if account.erased else ""
        print(
            f"intake {account.intake} {'!=' if account.lost else '='} decisions {account.decisions} + duplicates "
            f"{account.duplicates} + dead letters {account.dead_letters}{erased} + in flight {account.in_flight}"
        )
        if account.aged_out:
            print(f"Kafka has already deleted {account.aged_out} earlier offsets, of which this proves nothing.")
        for transaction in account.open_transactions:
            print(transaction)
        for old_id in account.remade_topics:
            print(f"The topic with the id {old_id} was deleted and made again. Records that were unread may have gone.")
        if account.exceptions:
            rows = ((e.kind, e.receipt, e.trace_id, _MEANINGS[e.kind]) for e in account.exceptions)
            print_table(("exception", "receipt", "trace_id", "meaning"), rows)
        elif account.remade_topics:
            print("Today's topics are accounted for. Have senders resend any earlier request that has no result.")
        else:
            print("Every record is accounted for.")
    if account.exceptions:
        raise typer.Exit(1)
