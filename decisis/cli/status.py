"""`decisis status`."""

import sys
import time
from contextlib import closing
from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import console, note, plain, print_json, print_table, table
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.identity import DEFAULT_TENANT, trace_id

if TYPE_CHECKING:
    from decisis.operations.completeness.status import Status

_WATCH_SECONDS = 2


def status(
    request_id: Annotated[str | None, typer.Argument(help="Show where this request is, instead.")] = None,
    tenant: Annotated[str, typer.Option(help="The request's tenant.")] = DEFAULT_TENANT,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every two seconds, until Ctrl-C.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Health and lag for each stage, or where one request is now. Exit 1 if unhealthy, or if it is not found."""
    from decisis.operations.completeness.status import watch_request, watch_system

    actor, settings = local_actor(), Settings.load()
    if request_id:
        tenant, name = (plain(each).encode(errors="replace").decode() for each in (tenant, request_id))
        looks = (_request(rows, tenant, name, as_json) for rows in watch_request(actor, settings, tenant, name))
    else:
        looks = (_system(found, as_json, watch) for found in watch_system(actor, settings))
    with closing(looks):
        for fine in looks:
            if not watch:
                raise typer.Exit(0 if fine else 1)
            sys.stdout.flush()
            time.sleep(_WATCH_SECONDS)


def _system(found: "Status", as_json: bool, watch: bool) -> bool:
    if as_json:
        print_json(found)
        return found.healthy
    with console() as screen:  # written at once, so that --watch does not flicker
        if watch:
            screen.clear()
        if found.stages:
            columns = ("stage", "workers", "lag", "rate/s", "open", "dead letters")
            screen.print(table(columns, map(astuple, found.stages)))
        if found.open_traces is not None:
            oldest = f", the oldest for {found.oldest_open_seconds:.0f} s" if found.oldest_open_seconds else ""
            screen.print(f"Open traces in Redis: {found.open_traces}{oldest}")
        if found.spooled:
            screen.print(f"Requests in the local spool: {found.spooled}")
        for warning in found.warnings:
            screen.print(plain(f"Warning: {warning}"), style="yellow")
        for problem in found.problems:
            screen.print(plain(problem), style="red")
        if found.healthy:
            screen.print("Healthy.", style="green")
    return found.healthy


def _request(rows: list[dict[str, Any]], tenant: str, request_id: str, as_json: bool) -> bool:
    trace = trace_id(tenant, request_id)
    if as_json:
        print_json({"request_id": request_id, "tenant": tenant, "trace_id": trace, "receipts": rows})
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows], title=f"trace {trace}")
    if not rows:
        note(f"The tenant {tenant!r} has sent no request {request_id!r}. For another tenant, give --tenant.")
    return bool(rows)
