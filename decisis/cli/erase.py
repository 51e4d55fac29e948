"""`decisis erase` and `decisis expire`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import DryRun, JsonFlag, OnlyTenant, Operator, Reason
from decisis.cli.output import console, count, note, plain, print_json, table
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.identity import DEFAULT_TENANT

if TYPE_CHECKING:
    from rich.console import Console

    from decisis.operations.audit.erasure.erase import Erased
    from decisis.operations.audit.erasure.expire import Expiry

SubjectId = Annotated[str, typer.Argument(help="The person or case, as requests name it.")]
Timeout = Annotated[float, typer.Option(min=0, help="Seconds to wait for each step.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Without a terminal, it never asks.")]


def erase(
    subject_id: SubjectId,
    reason: Reason,
    tenant: Annotated[str | None, typer.Option(help="Whose person it is. Without it, the tenant `default`.")] = None,
    receipt: Annotated[
        list[str] | None, typer.Option(help="Also this record, which names nobody but is theirs. Repeatable.")
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    operator: Operator = None,
    timeout: Timeout = 180,
    as_json: JsonFlag = False,
) -> None:
    """Erase one person's records for good, and keep the audit trail whole. If it is cut short, run it again."""
    from decisis.operations.audit.erasure import erase as work
    from decisis.operations.audit.erasure.person import Person

    person = Person(DEFAULT_TENANT if tenant is None else tenant, subject_id)
    run = partial(
        work.erase, local_actor(operator), Settings.load(), person, reason, receipts=receipt or (), timeout=timeout
    )
    if not (dry_run or yes) and sys.stdin.isatty():
        preview = run(dry_run=True)
        if preview.records or preview.spooled:
            _print_records(console(stderr=True), preview)
            _ask(f"Erase {_amount(preview)} of {subject_id} in the tenant {person.tenant}?")
    done = run(dry_run=dry_run)
    is_empty = not (done.records or done.spooled)
    if is_empty and done.other_tenants and tenant is None:
        others = ", ".join(done.other_tenants)
        raise UsageError(f"The tenant `default` has no record of {subject_id!r}. Choose with --tenant: {others}.")
    if as_json:
        print_json(done)
        return
    _print_records(console(), done)
    if is_empty:
        print(plain(f"No record of {subject_id} is stored in the tenant {done.tenant}. Nothing was left to erase."))
    else:
        print(
            plain(
                f"{'Would erase' if dry_run else 'Erased'} {_amount(done)} of {subject_id} in the tenant {done.tenant}."
            )
        )
    if done.other_tenants:
        print(plain(f"The same id is in use in other tenants, which were left alone: {', '.join(done.other_tenants)}."))
    console().print(table(("what remains", "holding", "until"), ((r.place, r.what, r.until) for r in done.remains)))


def expire(
    tenant: OnlyTenant = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    operator: Operator = None,
    timeout: Timeout = 3600,
    as_json: JsonFlag = False,
) -> None:
    """Erase the records that are older than their tenant's `retention_days`. If it is cut short, run it again."""
    from decisis.operations.audit.erasure import expire as work

    run = partial(work.expire, local_actor(operator), Settings.load(), tenant, timeout=timeout)
    if not (dry_run or yes) and sys.stdin.isatty() and (due := _total(preview := run(dry_run=True))):
        _print_expiries(console(stderr=True), preview)
        _ask(f"Erase {count(due, 'record')}?")
    done = run(dry_run=dry_run)
    if as_json:
        print_json({"dry_run": dry_run, "expired": _total(done), "tenants": done})
    elif done:
        _print_expiries(console(), done)
        print(f"{'Would expire' if dry_run else 'Expired'} {count(_total(done), 'record')}.")
    else:
        print("Nothing expires: no tenant with records has `retention_days` in the file DECISIS_TENANTS_FILE.")


def _ask(question: str) -> None:
    if not typer.confirm(plain(f"{question} This cannot be undone."), err=True):
        note("Nothing was erased.")
        raise typer.Exit(1)


def _amount(done: "Erased") -> str:
    return count(len(done.records), "record") + f" and {count(done.spooled, 'spooled request')}" * bool(done.spooled)


def _total(expiries: list["Expiry"]) -> int:
    return sum(each.expired.total() for each in expiries)


def _print_records(screen: "Console", done: "Erased") -> None:
    if done.records:
        rows = ((f"{r.recorded_at:%F %T}", r.kind, r.detail, r.program, r.request_id, r.trace_id) for r in done.records)
        screen.print(table(("recorded", "kind", "what", "program", "request_id", "trace_id"), rows))
    if done.uncertain:
        title = "Left, but perhaps theirs. Read each, and add it with --receipt if it is."
        screen.print(table(("receipt", "why"), done.uncertain.items(), title))


def _print_expiries(screen: "Console", expiries: list["Expiry"]) -> None:
    rows = (
        (e.tenant or "(unreadable)", e.retention_days, f"{e.before:%F %R}", e.expired.total(), e.held, e.needed)
        for e in expiries
    )
    screen.print(table(("tenant", "days", "recorded before", "expired", "held", "still needed"), rows))
