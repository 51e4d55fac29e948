"""Cases of the example pack `snap-county`, whose second version is a mass change."""

from pathlib import Path

from tests.support import rollouts
from tests.support.case_life import in_snap_ny

EXAMPLE = Path(__file__).parents[2] / "examples/case-year"
BEFORE, AFTER = EXAMPLE / "snap-county-1.0.0", EXAMPLE / "snap-county-1.1.0"
PERIOD = {"from": "2026-03-10", "to": "2027-02-28", "issue_day": 3}
OCTOBER = ("reassess", "--program", "snap-county", "--as-of", "2026-10-01")
LOSER = in_snap_ny(3, wages=2400, rent=900, utility="heating_cooling", region="nyc", assets=900)
GAINER = in_snap_ny(1, other=1300, rent=500, utility="limited", old=True, assets=900)
UNMOVED = in_snap_ny(2, wages=1500, rent=600, utility="phone", assets=900)


def applies(subject, facts=UNMOVED, **fields):
    case = {"request_id": subject, "program": "snap-county", "subject_id": subject}
    return case | {"as_of": PERIOD["from"], "period": PERIOD, "facts": facts} | fields


def amends(parent, request_id, facts=None, on="2026-05-12", change=None, **fields):
    """`parent` is a request, or its decision."""
    case = {name: parent[name] for name in ("program", "subject_id", "tenant") if name in parent}
    changes = [{"on": on, "facts": facts or {"earned_income": 1600}} | (change or {})]
    return case | {"request_id": request_id, "as_of": on, "amends": parent["request_id"], "changes": changes} | fields


def command(pipeline, *arguments, status=0):
    ran = rollouts.decisis(*arguments, settings=pipeline.settings)
    assert ran.code == status, ran
    return ran


def change_the_rules(pipeline, *scope):
    command(pipeline, "rules", "publish", AFTER)
    command(pipeline, "rollout", "start", "snap-county", *scope)
    command(pipeline, "rollout", "promote", "snap-county", *scope, "--full", "--force", "--reason", "October")


def paid(decision):
    return {payment["month"]: int(payment["amount"]) for payment in decision["payments"]}
