"""`decisis hold`: stop a person's records from being erased or expired."""

from typing import Annotated

import typer

from decisis.cli.erase import SubjectId, Timeout
from decisis.cli.options import JsonFlag, OnlyTenant, Operator, Reason
from decisis.cli.output import count, note, plain, print_json, print_table
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.identity import DEFAULT_TENANT

app = typer.Typer(help="Stop a person's records from being erased or expired.")

Whose = Annotated[str, typer.Option("--tenant", help="Whose person it is.")]


@app.command()
def add(
    subject_id: SubjectId,
    reason: Reason,
    tenant: Whose = DEFAULT_TENANT,
    operator: Operator = None,
    timeout: Timeout = 60,
    as_json: JsonFlag = False,
) -> None:
    """Keep a person's records, later ones too, until the hold is removed."""
    from decisis.operations.audit.erasure import holds
    from decisis.operations.audit.erasure.person import Person

    hold, requests = holds.add(local_actor(operator), Settings.load(), Person(tenant, subject_id), reason, timeout)
    if as_json:
        print_json(hold)
    else:
        print(plain(f"Holding {subject_id} in the tenant {tenant}, with {count(requests, 'request')} so far."))
    if not requests:
        note("No stored request has that subject_id in that tenant. Check both.")


@app.command()
def remove(
    subject_id: SubjectId,
    reason: Reason = "The hold has ended.",
    tenant: Whose = DEFAULT_TENANT,
    hold_id: Annotated[str | None, typer.Option("--id", help="Which hold, if the person has several.")] = None,
    operator: Operator = None,
    timeout: Timeout = 60,
    as_json: JsonFlag = False,
) -> None:
    """Lift one hold."""
    from decisis.operations.audit.erasure import holds
    from decisis.operations.audit.erasure.person import Person

    hold = holds.remove(local_actor(operator), Settings.load(), Person(tenant, subject_id), reason, hold_id, timeout)
    if as_json:
        print_json(hold)
    else:
        print(plain(f"Lifted a hold on {subject_id} in the tenant {tenant}: {hold.reason}"))


@app.command("list")
def list_holds(tenant: OnlyTenant = None, as_json: JsonFlag = False) -> None:
    """Print the holds that are in force."""
    from decisis.operations.audit.erasure import holds

    found = holds.list_holds(local_actor(), Settings.load(), tenant)
    if as_json:
        print_json(found)
    elif found:
        rows = ((h.tenant, h.subject_id, f"{h.at:%F %T}", h.operator, h.reason, h.hold_id) for h in found)
        print_table(("tenant", "subject_id", "since", "by", "reason", "id"), rows)
    else:
        print("No hold is in force.")
