"""`rules backtest --legacy`: a table of the legacy system's periods."""

import json

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from schemas.errors import UsageError
from tests.support.curam import (
    BOOLEAN,
    CURRENT,
    MANIFEST,
    NUMBER,
    attribute,
    calc,
    cls,
    compare,
    each,
    given,
    over_time,
    pack,
    readall,
    ref,
    steps,
    then,
    timeline_of,
    written,
    x,
)

SERIES = timeline_of(NUMBER)
RULES = pack(
    cls(
        "T",
        attribute("income", over_time(x("sum", each(readall("Job"), then(ref("net", CURRENT))))), SERIES),
        attribute("it", over_time(compare(then(ref("income")), "<=", 1000)), timeline_of(BOOLEAN)),
        attribute("award", over_time(calc(calc(1500, "-", then(ref("income"))), "/", 3, 4, "down")), SERIES),
        attribute("unused", 1),
    ),
    cls("Job", given("pay", SERIES), attribute("net", over_time(calc(then(ref("pay")), "-", 100)), SERIES)),
    **{"cer.toml": MANIFEST + '[outputs]\nbenefit = "award"\n[[periods]]\nfrom = 2026-01-01'},
)
FACTS = {"Job": [{"pay": steps(600, "2026-03-15", 1300)}, {"pay": 100}]}
"""An income of 500 and a benefit of 333.3333, and from 15 March 1,200 and no eligibility."""


@pytest.fixture
def backtest(tmp_path):
    def run(table, *options, encoding="utf-8", **fields):
        request = {"request_id": "a", "as_of": "2026-02-01", "facts": FACTS, **fields}
        written(tmp_path, {"r.json": json.dumps(request), "t.csv": (table or "").encode(encoding)})
        arguments = [
            written(tmp_path / "pack", RULES),
            tmp_path / "r.json",
            *(["--legacy", tmp_path / "t.csv"] if table else []),
        ]
        command = ["rules", "backtest", *map(str, arguments), "--json", "--benefit", "benefit", *options]
        return json.loads(CliRunner().invoke(build(["rules"]), command, catch_exceptions=False).stdout)

    return run


def changes(report):
    return [(group["first_difference"], *each["period"]) for group in report["groups"] for each in group["examples"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_periods_agree_however_they_are_cut_spelt_and_saved(encoding, backtest):
    table = (
        "Case ID;Start Date;End Date;Eligible;Benefit;T.income;Job[0].net;Office\r\n"
        "a;2026-03-15 00:00:00;NULL;Not Eligible;NULL;1200;1200;Montréal\r\n\r\n"
        "a;2026-01-01;2026-01-31;Y;$333.33;500.00;500;\r\n"
        "a;2026-02-01;2026-03-14;eligible;333.3333;;;\r\n"
    )
    report = backtest(table, "--metadata", "Office", encoding=encoding)
    assert (report["compared"], report["changed"], report["skipped"], report["not_computed"]) == (3, 0, [], {})


def test_a_difference_inside_a_period_is_found_with_its_days(backtest):
    report = backtest("request_id,from,to,outcome,benefit\na,2026-01-01,2026-03-31,eligible,333.33\n")
    assert changes(report) == [("Main.T.it", "2026-03-15", "2026-03-31")]
    assert (report["lose"], report["benefit_change"]) == (1, "-333.33")


def test_the_first_attribute_to_differ_is_named_whatever_the_order_of_the_columns(backtest):
    head = "request_id,from,to,benefit,income,Job[0].net,unused\na,2026-01-01,2026-01-31,"
    assert changes(backtest(head + "300,600,600,1"))[0][0] == "Main.Job.net"
    assert changes(backtest(head + "300,600,500,1"))[0][0] == "Main.T.income"
    report = backtest(head + "300,500,500,1")
    assert (changes(report)[0][0], report["not_computed"]) == ("Main.T.award", {"unused": 1})


@pytest.mark.parametrize(("benefit", "expected"), [("300", 1), ("290", 0)])
def test_naming_an_attribute_excuses_only_what_follows_from_it(benefit, expected, backtest):
    report = backtest(
        f"request_id,from,to,benefit,income\na,2026-01-01,2026-01-31,{benefit},600", "--expect", "Main.T.income"
    )
    assert (report["changed"], report["expected"]) == (1, expected)


def test_days_and_cases_that_the_candidate_cannot_decide_are_differences(backtest):
    table = "request_id,from,to,outcome\na,2025-12-01,2026-01-31,eligible"
    assert changes(backtest(table)) == [("candidate:NO_RULES_IN_FORCE", "2025-12-01", "2025-12-31")]
    assert changes(backtest(table, facts={}))[0][0] == "candidate:undetermined"
    assert changes(backtest(table, facts={"Jobs": 1}))[0][0] == "candidate:UNKNOWN_FACT"


def test_a_row_with_no_request_is_reported(backtest):
    report = backtest("request_id,from,to,outcome\na,2026-01-01,2026-01-31,eligible\nb,2026-01-01,,eligible")
    assert [(each["example"], each["count"]) for each in report["skipped"]] == [("b", 1)]


def test_a_request_can_carry_its_own_periods(backtest):
    periods = [{"from": "2026-01-01", "to": None, "outcome": "eligible", "outputs": {"benefit": 333.33}}]
    assert changes(backtest(None, legacy_result={"periods": periods})) == [("Main.T.it", "2026-03-15", "9999-12-31")]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("request_id,from,to,incme\na,2026-01-01,,1", "The nearest is income"),
        ("request_id,from,outcome\na,2026-01-01,eligible", "no column to"),
        ("request_id,from,to,benefit\na,2026-01-01,,1,200", "line 2"),
        ("request_id,from,to,outcome\na,2026-01-01,,eligible\na,2026-02-01,,eligible", "overlap"),
        ("request_id,from,to,outcome\na,01/02/2026,,eligible", "from"),
        ("request_id,from,to,outcome\na,2026-01-01,,maybe", "outcome"),
        ("request_id,from,to,outcome\na,2026-01-01,,", "no outcome and no figure"),
        ("request_id,from,to,net\na,2026-01-01,,500", "2 objects have net"),
    ],
)
def test_a_table_that_leaves_doubt_is_not_compared(table, problem, backtest):
    with pytest.raises(UsageError, match=problem):
        backtest(table)
