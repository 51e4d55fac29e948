"""Households go in by `decisis submit`, through Kafka, and an auditor finds each person in ClickHouse."""

from pathlib import Path

import pytest

from decisis.operations.audit.checkpoints import sign_and_store
from schemas.jsonio import dumps_numbers, loads
from tests.support import rollouts
from tests.support.households import MEALS, NORTH, meals, write_pack
from tests.support.pipeline import running
from tests.support.services import fresh_settings
from tests.support.trail import AGREEMENT, QUERIES

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def command(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("households")
    packs = [write_pack(folder, "meals", MEALS), write_pack(folder, "north", NORTH)]
    with fresh_settings(services, folder / "home") as settings, running(settings, rules=packs):

        def run(*arguments):
            ran = rollouts.decisis(*arguments, settings=settings)
            assert ran.code == 0, ran.out + ran.err
            return ran

        run.settings = settings
        yield run


def submit(command, folder, requests):
    (folder / "requests.jsonl").write_bytes(b"\n".join(map(dumps_numbers, requests)))
    command("submit", folder / "requests.jsonl", "--wait", "--timeout", "180", "--json")


def with_figure(case, **fields):
    figure = {"usda_benefit": str(case["expected"]["monthly_benefit"])}
    return {
        "request_id": case["id"],
        "program": "snap-us",
        "as_of": case["as_of"],
        "facts": case["facts"],
        "metadata": figure,
    } | fields


def sql(command, query):
    return [tuple(row.values()) for row in command("audit", "sql", query, "--json").json()]


def assert_reproduced_and_verified(command, tenant, decisions):
    again = command("audit", "reproduce", "--tenant", tenant, "--json").json()
    assert (again["compared"], again["differences"]) == (decisions, [])
    sign_and_store(command.settings, patience=15)
    assert command("audit", "verify", "--strict", "--json").json()["records"] >= decisions


def agreement(command, tenant):
    return sql(command, QUERIES[AGREEMENT].replace("WHERE", f"WHERE tenant = '{tenant}' AND"))


def test_the_stored_decisions_of_real_households_agree_with_usda(shared, command, tmp_path):
    """USDA's review found a payment error in each. Their totals are real, and their people are stand-ins."""
    cases = [loads(line) for line in (shared / "cases" / "snap-qc.jsonl").read_bytes().splitlines()]
    submit(command, tmp_path, [with_figure(case, tenant="usda") for case in cases])
    *states, (_, households, agreeing) = agreement(command, "usda")
    assert households == len(cases) == 500 and agreeing >= 498
    assert [state for state, *_ in states] == sorted({case["facts"]["state"] for case in cases})
    people = sum(len(case["facts"]["members"]) for case in cases)
    assert sql(command, "SELECT count() FROM people WHERE tenant = 'usda'") == [(people,)]
    assert_reproduced_and_verified(command, "usda", 500)


def test_a_family_an_overlay_and_a_screening_are_stored_person_by_person(command, tmp_path):
    case = loads((ROOT / "rules" / "packs" / "snap-us" / "cases.jsonl").read_bytes().splitlines()[0])
    wrong = with_figure(case, request_id="wrong", metadata={"usda_benefit": "9999"})
    family = loads((ROOT / "examples" / "family.json").read_bytes()) | {"request_id": "family", "as_of": "2026-03-10"}
    submit(command, tmp_path, [with_figure(case), wrong, family, meals("south"), meals("north", "meals-north")])
    assert agreement(command, "default") == [(case["facts"]["state"], 2, 1), ("", 2, 1)]
    passes = """SELECT request_id, citations[1], passed[1] FROM people WHERE person = 'p2' AND program LIKE 'meals%'"""
    assert set(sql(command, passes)) == {("south", "Meals Act 1", False), ("north", "North Code 12", True)}
    screened = """SELECT person, outputs['snap-us.members.counted'], outputs['medicaid-magi.people.category'],
        has(deciding_rules, 'MAGI-CATEGORY') FROM people WHERE request_id = 'family' ORDER BY place"""
    assert sql(command, screened) == [
        ("Mother", "true", "none", 1),
        ("Daughter", "true", "child", 1),
        ("Son", "true", "child", 1),
    ]
    shown = command("audit", "show", "family").out
    assert "medicaid-magi.people[Son]" in shown and "medicaid-magi  MAGI-CATEGORY" in shown
    assert_reproduced_and_verified(command, "default", 5)
