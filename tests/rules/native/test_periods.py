"""A period under small packs: what the engine does where a pack says nothing, and what it refuses."""

from datetime import date

import pytest

from rules import loader
from rules.native.periods import case_on, corrected
from rules.tools import doc
from rules.tools.testing import run_tests
from schemas.errors import Refused
from tests.support.case_life import Decided, apply, change, in_snap_ny, in_snap_us
from tests.support.native import NOW, example, pack, rule
from tests.support.snap import shipped

PAYS = (rule("eligible = a <= 2000\npaid = 2500 - a"), '<output name="paid" required="true"/>')
BORN = '<condition name="born" type="DATE"/>'
B = {"size": 2, "wages": 1500, "rent": 600, "utility": "phone", "assets": 300}


def over_time(*parts, pays="paid"):
    return pack(*PAYS, f'<overTime pays="{pays}">', *parts, "</overTime>")


def spans(case):
    return [(period["from"], period["to"], period["outcome"]) for period in case.result.periods]


def test_a_pack_that_pays_nothing_is_cut_on_the_day_of_each_change_figure_and_birthday():
    limit = '<constant name="limit" type="AMOUNT" {}>{}</constant>'
    limits = limit.format('endDate="2026-07-14"', 100), limit.format('effectiveDate="2026-07-15"', 200)
    program = loader.load(pack(BORN, *limits, rule("a <= limit and age(born) < 19")))
    first = apply(program, {"a": 50, "born": "2007-11-21"}, "2026-03-10", "2026-12-31")
    assert spans(first) == [("2026-03-10", "2026-11-20", "eligible"), ("2026-11-21", "2026-12-31", "ineligible")]
    later = first.amend("2026-05-01", change("2026-05-12", {"a": 150}))
    assert [span[::2] for span in spans(later)] == [
        *(("2026-03-10", "eligible"), ("2026-05-12", "ineligible")),
        *(("2026-07-15", "eligible"), ("2026-11-21", "ineligible")),
    ]
    assert (later.result.outcome, later.result.shown_day) == ("ineligible", "2026-05-12")
    assert (later.result.payments, later.result.overpaid) == ([], None)


def test_a_decision_with_no_period_is_amended_for_one_day():
    first = Decided(loader.load(pack(*PAYS)), {"as_of": "2026-03-10", "facts": {"a": 100}})
    later = first.amend("2026-05-01", change("2026-04-01", {"a": 300})).amend("2026-06-01")
    assert (later.outputs, later.result.periods, later.case.facts) == ({"paid": "2200"}, [], {"a": "300.00"})


def test_with_no_rules_for_changes_each_counts_from_the_first_whole_month():
    first = apply(loader.load(over_time()), {"a": 1000}, "2026-03-10", "2026-08-31")
    later = first.amend("2026-06-10", change("2026-04-15", {"a": 1200}), change("2026-04-01", {"a": 900}))
    assert (list(later.paid.values()), later.owed) == ([1500, 1600, 1300, 1300, 1300, 1300], (400, 100))
    longer = later.amend("2026-08-01", period={"from": "2026-03-10", "to": "2026-09-30"})
    assert longer.result.adjustments == [{"month": "2026-09", "was": "0", "now": "1300"}]


def test_rules_that_begin_to_pay_by_the_month_owe_nothing_for_the_past():
    first = apply(loader.load(pack(*PAYS)), {"a": 1000}, "2026-03-10", "2026-08-31")
    later = first.amend("2026-06-10", program=loader.load(over_time()))
    assert (later.paid["2026-04"], later.result.adjustments, later.owed) == (1500, [], (0, 0))


@pytest.mark.parametrize(
    ("name", "facts", "evaluations"),
    [("snap-ny", in_snap_ny(**B), 2), ("snap-us", in_snap_us(**B), 3)],
)
def test_months_with_the_same_facts_and_figures_are_evaluated_once(monkeypatch, name, facts, evaluations):
    program, days = shipped(name), []
    decide = program.decide_freely
    monkeypatch.setattr(program, "decide_freely", lambda case, *more: days.append(case.as_of) or decide(case, *more))
    assert len(apply(program, facts, "2026-06-10", "2027-12-31").paid) == 19
    assert len(days) == evaluations  # October changes both, and November one state's time limit


def test_a_rule_that_reads_the_month_is_still_decided_for_each():
    parts = (rule("eligible = true\npaid = a * month(as_of)"), PAYS[1], '<overTime pays="paid"/>')
    assert list(apply(loader.load(pack(*parts)), {"a": 1}, "2026-11-10", "2027-01-31").paid.values()) == [11, 12, 1]


def test_the_case_of_any_month_gives_that_month_again():
    program = shipped("snap-ny")
    left_out = change("2026-01-16", {"earned_income": 1900}, "2026-04-06", "household_error")
    found = apply(program, in_snap_ny(**B), "2026-01-16", "2026-06-30").amend("2026-04-06", left_out)
    for day, as_of, amount in ((date(2026, 3, 9), "2026-03-01", "128"), (None, "2026-05-01", "152")):
        month = case_on(program, found.case, day)
        assert (month.as_of, program.evaluate(month).outputs["monthly_benefit"]) == (as_of, amount)


def test_a_reviewers_correction_of_an_amendment_goes_to_its_change():
    program = loader.load(over_time())
    later = apply(program, {"a": 1000}, "2026-03-01", "2026-05-31").amend("2026-04-10", change("2026-05-01", {"a": 9}))
    payments = program.evaluate(corrected(later.case, {"a": "900"}), verdict="approve").payments
    assert [payment["amount"] for payment in payments] == ["1500", "1500", "1600"]


def test_a_review_holds_the_month_that_is_shown_but_no_projected_one():
    review = '<event name="A"><review when="a > 1500">High.</review></event>'
    program = loader.load(pack(*PAYS, review, '<overTime pays="paid"/>'))
    raised = change("2026-05-01", {"a": 1600})
    assert apply(program, {"a": 1000}, "2026-03-01", "2026-06-30", changes=[raised]).result.outcome == "eligible"
    held = apply(program, {"a": 1000}, "2026-03-01", "2026-06-30").amend("2026-04-10", raised)
    assert (held.result.outcome, held.result.review_reason, held.paid["2026-05"]) == ("needs_review", "High.", 900)


def test_a_missing_fact_leaves_a_first_request_undetermined_and_refuses_an_amendment():
    program = loader.load(over_time())
    result = apply(program, {}, "2026-03-01", "2026-06-30").result
    assert (result.outcome, result.missing, result.payments) == ("undetermined", ["a"], [])
    with pytest.raises(Refused, match="undetermined, for want of a"):
        apply(program, {"a": 1}, "2026-03-01", "2026-06-30").amend("2026-04-01", change("2026-04-01", {"a": None}))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"period": {"from": "2026-03-10"}}, "period.to is missing"),
        ({"period": "2026"}, "period must be a JSON object"),
        ({"period": {"from": "2026-03-10", "to": "2026-03-09"}}, "before period.from"),
        ({"period": {"from": "2026-03-10", "to": "2032-03-01"}}, "limit of 72 months"),
        ({"period": {"from": "03/04/2026", "to": "2026-12-31"}}, "period.from: .* is ambiguous"),
        ({"period": {"from": "2026-03-10", "to": "2026-12-31", "issue_day": 32}}, "from 1 to 31"),
        ({"period": {"from": "2026-03-11", "to": "2026-12-31"}}, "may only lengthen"),
        ({"facts": {"assets": 1}}, "Put what differs in changes"),
        ({"changes": [change("2026-05-01", {})]}, r"changes\[0\].facts must name"),
        ({"changes": [change("2026-05-01", {"assets": 1}, cause="fraud")]}, "cause must be one of"),
        ({"changes": [change("2026-05-01", {"asets": 1})]}, r"changes\[0\].facts.asets is not a known fact"),
        ({"changes": [change("2026-05-01", {"assets": -1})]}, r"changes\[0\].facts.assets"),
        ({"changes": [change("2026-07-01", {"assets": 1})]}, "after the period ends"),
        (
            {"changes": [change("2026-05-01", {"assets": 1}, "2026-05-09", acted="2026-05-08")]},
            "before it was reported",
        ),
        ({"changes": [change("2026-05-01", {"assets": 1})] * 201}, "limit of 200 changes"),
    ],
)
def test_a_bad_amendment_is_refused_by_name(more, message):
    first = apply(shipped("snap-ny"), in_snap_ny(**B), "2026-03-10", "2026-06-30")
    with pytest.raises(Refused, match=message):
        Decided(first.program, {"as_of": "2026-05-01", "amends": "a"} | more, first)


def test_a_period_is_refused_where_it_cannot_be_decided():
    with pytest.raises(Refused, match=r"period: snap-ny has no rules in force on 2023-09-10"):
        apply(shipped("snap-ny"), in_snap_ny(**B), "2023-09-10", "2024-06-30", as_of="2024-01-01")
    with pytest.raises(Refused, match="unpaid_claim describes one change"):
        apply(shipped("snap-ny"), in_snap_ny(**B) | {"unpaid_claim": 5}, "2026-03-10", "2026-06-30")
    with pytest.raises(Refused, match="decides for a moment"):
        apply(loader.load(pack(rule("as_of_time == as_of_time"))), {}, "2026-03-10", "2026-06-30")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (over_time(pays="payd"), "Did you mean paid?"),
        (over_time(rule("payment = a", "P", event="PaymentStarted")), "Did you mean PaymentsStarted?"),
        (over_time(rule("pay = a", "P", event="PaymentsStarted")), "must give payment"),
        (over_time(rule("payment = as_of", "P", event="PaymentsStarted")), "payment must be AMOUNT"),
        (over_time(rule("payment = after.amount", "P", event="PaymentsStarted")), "after is not known here"),
        (over_time(rule("a > 1", "P", event="PeriodOpened")), "cannot give `eligible`"),
        (over_time(rule("payd = a", "P", event="MonthUnreported")), "with the name of an output"),
        (over_time('<output name="due"/>'), "No rule at PeriodOpened or CaseAmended gives due"),
        (over_time('<refuse fact="a" when="true">No.</refuse>'), "<overTime> has no element <refuse>"),
        (pack(rule("c > 1"), '<overTime pays="x"><condition name="c" type="AMOUNT"/></overTime>'), "c is not known"),
    ],
)
def test_the_check_names_each_fault_of_over_time(files, expected):
    report = loader.check(files)
    assert report.program is None
    assert any(expected in error.message for error in report.errors), report.errors


def test_the_tools_know_the_rules_for_a_period():
    files = {"r.xml": example("period-rules.md").encode(), "cases.jsonl": example("period-rules.md", "json").encode()}
    results = run_tests(files, NOW)
    assert (results.passed, results.failures, results.rules.covered) == (2, [], 2)
    wrong = run_tests(
        files | {"cases.jsonl": files["cases.jsonl"].replace(b": 50", b": 51").replace(b"200}", b"1}")}, NOW
    )
    assert [fault.message for fault in wrong.failures] == [
        "payments 2026-03: expected 51, got 50",
        "overpaid: expected 1, got 200",
    ]
    page = doc.page(shipped("snap-ny"))
    assert all(
        text in page
        for text in ("SNAP-PRORATION", "ChangeReported", "unpaid_claim", "claim_practice", "paid each month")
    )
