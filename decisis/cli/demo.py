"""`decisis demo`."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from decisis.cli.output import console, note, print_table
from decisis.cli.results import panel
from decisis.operations.access import local_actor
from infra.settings import Places, Settings, variable
from schemas.jsonio import dumps

_CITIZEN = {"disabled": False, "immigration_status": "citizen"}
_MEMBERS: list[dict[str, Any]] = [
    _CITIZEN
    | {
        "id": "p1",
        "age": 41,
        "student": "none",
        "weekly_work_hours": 35,
        "countable_months": 0,
        "income": [{"kind": "wages", "amount": "2400"}],
    },
    _CITIZEN
    | {
        "id": "p2",
        "age": 20,
        "student": "full_time",
        "weekly_work_hours": 0,
        "countable_months": 0,
        "income": [],
        "parents": ["p1"],
    },
    _CITIZEN | {"id": "p3", "age": 9, "student": "school", "income": [], "parents": ["p1"]},
]
_TOTALS = {
    "household_size": 3,
    "earned_income": "2400.00",
    "unearned_income": "0",
    "elderly_or_disabled": False,
    "shelter_cost": "1300",
    "utility_class": "heating_cooling",
    "region": "nyc",
    "dependent_care_cost": "0",
    "medical_cost": "0",
    "child_support_paid": "0",
    "assets": "850",
}

_QUERY = """\
SELECT request_id, program, outcome, ruleset_version, outputs['monthly_benefit'] AS benefit
FROM eligibility_traces ORDER BY request_id"""


def _snap(request_id: str, **changes: Any) -> dict[str, Any]:
    return {"request_id": request_id, "program": "snap-ny", "as_of": "2026-03-10", "facts": _TOTALS | changes}


def _family(request_id: str, members: list[dict[str, Any]]) -> dict[str, Any]:
    home = {"state": "TX", "tanf": 0, "assets": 850, "expenses": {"shelter": 1100, "utilities": ["heating_cooling"]}}
    return {"request_id": request_id, "program": "snap-us", "as_of": "2026-03-10", "facts": home | {"members": members}}


def _screening(request_id: str) -> dict[str, Any]:
    work = {"income": [{"kind": "wages", "amount": "3250"}], "weekly_work_hours": 38, "student": "none"}
    mother = {
        "id": "Mother",
        "age": 34,
        "parent_ids": [],
        "files_taxes": True,
        "claimed_by_id": "none",
        "medicare": False,
    }
    child = _CITIZEN | {"parent_ids": ["Mother"], "claimed_by_id": "Mother", "income": []}
    people = [
        _CITIZEN | mother | work,
        child | {"id": "Daughter", "age": 9, "student": "school"},
        child | {"id": "Son", "age": 3, "student": "none"},
    ]
    home = {
        "state": "NY",
        "utility_area": "nyc",
        "tanf": 0,
        "expenses": {"shelter": 1400, "utilities": ["heating_cooling"]},
    }
    return {"request_id": request_id, "program": "screening", "as_of": "2026-03-10", "facts": home | {"people": people}}


def samples() -> list[tuple[str, dict[str, Any]]]:
    return [
        ("What does a mother of two in New York City qualify for?", _screening("app-1000")),
        (
            "A mother, a son at college and a child apply for SNAP in Texas. The rules decide who counts",
            _family("app-1001", _MEMBERS),
        ),
        (
            "The mother's income is not known: a missing fact is never taken for zero",
            _family("app-1002", [_MEMBERS[0] | {"income": None}, *_MEMBERS[1:]]),
        ),
        (
            "A New York household earns a little too much, written as a legacy system would",
            _snap("app-1003", earned_income="$3,373"),
        ),
        (
            "An agent claims that a basic economy ticket is business class; the reservation record decides",
            {
                "request_id": "cancel-2001",
                "program": "airline",
                "facts": {"reservation_id": "RES-BASIC"},
                "claims": {"cabin": "business"},
            },
        ),
        (
            "A bad value becomes a dead letter, with its cause and its original bytes",
            _snap("app-1004", region="NY City"),
        ),
    ]


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave a stack running in DECISIS_HOME, with a caseload for the console.")
    ] = False,
) -> None:
    """Start a throw-away stack, send sample requests through its topics, show the results, and stop it."""
    if keep:
        _keep()
    else:
        _throw_away()


def _keep() -> None:
    from decisis.cli.stack import start_stack
    from decisis.operations import demo as caseload
    from decisis.operations.identity.link import console_link

    actor = local_actor()
    caseload.check_room(actor, servers := start_stack(workers=False))
    if Places.load().tenants_file is None:  # the workers inherit it
        os.environ[variable("tenants_file")] = str(caseload.write_tenants_file(actor, servers.home))
    settings = start_stack()
    caseload.load(actor, settings, note)
    note("The stack is running, and everyone in it is made up. This link signs you in to the console, once:")
    print(console_link(actor, settings))
    note("`decisis console` makes a new link, and `decisis down` stops the stack.")


def _throw_away() -> None:
    from decisis.operations import local, stack
    from infra.local.errors import MissingSoftware

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped
    with tempfile.TemporaryDirectory(prefix="decisis-demo-") as folder:
        home = Path(folder)
        try:
            _run_through(stack.up(local_actor(), home, workers=False, say=note))
        except MissingSoftware as missing:
            note(f"{missing}\nDeciding the samples here, with no servers, so nothing is stored.")
            _show(local.decide(local_actor(), (dumps(request) for _, request in samples())))
            return
        finally:
            stack.down(local_actor(), home)
    note("Stopped, and its data is deleted. `decisis up` starts a stack that keeps its data.")


def _show(results: Iterable[dict[str, Any]]) -> None:
    screen = console()
    for (caption, _), result in zip(samples(), list(results), strict=False):
        screen.print(f"\n{caption}", style="bold")
        screen.print(panel(result))


def _run_through(settings: Settings) -> None:
    from decisis.operations import submit
    from decisis.operations.audit import export
    from decisis.runtime.topology import NAMES
    from decisis.workers.host import Host
    from infra.telemetry import logs

    logs.configure("error")
    note("Starting the six stages and the recorder")
    screen = console()
    host = Host(settings.replace(health_port=0), [name for name in NAMES if name != "sweeper"])
    try:
        values = [dumps(request) for _, request in samples()]
        _show(submit.wait(settings, submit.send(settings, [*values, values[0]]), timeout=120))
    finally:
        host.stop.set()
        host.wait()
    screen.print("\nAn auditor asks in SQL. app-1000 was sent twice, and stands once", style="bold")
    screen.print(_QUERY, style="dim")
    with export.query(local_actor(), settings, _QUERY, {}) as (columns, rows):
        print_table(columns, rows)
