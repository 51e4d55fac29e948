"""A SNAP case over time. The amounts are worked by hand from the regulation and New York's practice."""

import random
from datetime import date, timedelta

import pytest

from rules import loader
from schemas.errors import Refused
from tests.support.case_life import apply, change, in_snap_ny, in_snap_us
from tests.support.snap import shipped

A = {"size": 3, "wages": 2400, "rent": 1300, "utility": "heating_cooling", "assets": 500, "region": "nyc"}
B = {"size": 2, "wages": 1500, "rent": 600, "utility": "phone", "assets": 300}
C = {"size": 1, "other": 1300, "rent": 500, "utility": "limited", "assets": 900, "old": True}


class Pack:
    def __init__(self, name, facts, program=None):
        self.program, self.facts = program or shipped(name), facts

    def apply(self, home, first, last, extra={}, **more):  # noqa: B006
        return apply(self.program, self.facts(**home) | extra, first, last, **more)

    def change(self, home, on, reported=None, cause=None, extra={}, **new):  # noqa: B006
        before, after = self.facts(**home), self.facts(**home | new)
        return change(
            on, {name: value for name, value in after.items() if before[name] != value} | extra, reported, cause
        )


@pytest.fixture(scope="module", params=["snap-ny", "snap-us"])
def pack(request):
    return Pack(request.param, in_snap_ny if request.param == "snap-ny" else in_snap_us)


@pytest.fixture(scope="module")
def ny():
    return Pack("snap-ny", in_snap_ny)


@pytest.fixture(scope="module")
def us():
    return Pack("snap-us", in_snap_us)


def test_the_first_month_is_prorated_and_the_period_is_cut_where_the_figures_change(pack):
    case = pack.apply(A, "2026-03-10", "2027-02-28")
    assert (case.result.outcome, len(case.paid), case.months("2026-03", "2026-04")) == ("eligible", 12, [345, 494])
    assert case.gives("expedited", "decision_due", "first_issue") == [False, "2026-04-09", "345"]
    assert case.gives("certified_from", "certified_to", "renewal_due") == ["2026-03-01", "2027-02-28", "2027-02-15"]
    spans = [(period["from"], period["to"]) for period in case.result.periods]
    assert spans == [("2026-03-10", "2026-09-30"), ("2026-10-01", "2027-02-28")]


@pytest.mark.parametrize(
    ("day", "paid"), [("2026-02-28", 49), ("2026-03-30", 16), ("2026-03-31", 16), ("2026-03-01", 494)]
)
def test_new_york_prorates_over_thirty_days(pack, day, paid):
    assert pack.apply(A, day, "2026-08-31").paid[day[:7]] == paid


def test_under_ten_dollars_nothing_is_issued_but_the_household_is_approved(pack):
    case = pack.apply({"size": 1, "other": 1500, "rent": 400, "assets": 900}, "2026-05-20", "2026-10-31")
    assert (case.result.outcome, case.months("2026-05", "2026-06")) == ("eligible", [0, 24])
    assert case.outputs["certified_from"] == "2026-05-01"


def test_expedited_service_after_the_15th_issues_two_months_together(pack):
    home = {"size": 2, "wages": 900, "rent": 700, "utility": "heating_cooling", "assets": 250}
    case = pack.apply(home, "2025-09-22", "2026-08-31")
    assert case.months("2025-09", "2025-10") == [160, 546]
    assert case.gives("expedited", "decision_due", "first_issue", "first_issue_months") == [
        True,
        "2025-09-29",
        "706",
        2,
    ]
    assert pack.apply(home, "2025-09-15", "2026-08-31").gives("first_issue", "first_issue_months") == ["285", 1]


@pytest.mark.parametrize(
    ("home", "extra", "expedited"),
    [
        ({"other": 149, "assets": 100}, {}, True),
        ({"other": 150, "assets": 100}, {}, False),
        ({"other": 149, "assets": 101}, {}, False),
        ({"other": 149, "assets": 900}, {"liquid_resources": 100}, True),
        ({"other": 800, "assets": 100}, {"destitute_farmworker": True}, True),
        ({"other": 400, "assets": 100, "rent": 500}, {}, False),
        ({"other": 400, "assets": 100, "rent": 501}, {}, True),
    ],
)
def test_each_test_of_expedited_service_at_its_edge(pack, home, extra, expedited):
    assert pack.apply({"size": 2} | home, "2026-03-10", "2026-04-30", extra).outputs["expedited"] is expedited


def test_a_timely_renewal_is_not_expedited_and_a_long_period_stands_for_several_certifications(pack):
    renewal = pack.apply({"size": 2}, "2026-03-01", "2026-08-31", event="RecertificationSubmitted")
    assert renewal.gives("expedited", "decision_due") == [False, "2026-02-28"]
    assert pack.apply(A, "2025-03-10", "2027-08-31").outputs["certified_to"] == "2026-02-28"
    assert pack.apply(C, "2025-03-10", "2027-08-31").outputs["certified_to"] == "2027-02-28"


def test_a_fall_in_income_is_paid_from_the_next_month_by_a_supplement(pack):
    case = pack.apply(B, "2026-01-16", "2026-09-30", issue_day=3)
    rise = case.amend("2026-05-28", pack.change(B, "2026-05-28", wages=1200))
    assert (rise.months("2026-05", "2026-06", "2026-07"), rise.owed) == ([289, 397, 397], (0, 0))
    assert rise.gives("action", "supplement", "supplement_due") == ["increase", "108", "2026-06-10"]
    assert rise.result.adjustments[0] == {"month": "2026-06", "was": "289", "now": "397"}
    assert "supplement" not in case.amend("2026-05-24", pack.change(B, "2026-05-24", wages=1200)).outputs


@pytest.mark.parametrize(
    ("reported", "new", "first"),
    [
        ("2026-05-28", {"rent": 750}, "2026-07"),
        ("2026-05-24", {"rent": 750}, "2026-06"),
        ("2026-05-28", {"wages": 1451}, "2026-07"),
        ("2026-05-28", {"wages": 1450}, "2026-06"),
        ("2026-05-28", {"size": 3}, "2026-06"),
    ],
)
def test_any_other_increase_waits_for_an_issue_ten_days_off(pack, reported, new, first):
    case = pack.apply(B, "2026-01-16", "2026-09-30", issue_day=3)
    rise = case.amend(reported, pack.change(B, "2026-05-01", reported, **new))
    assert rise.result.adjustments[0]["month"] == first
    assert "rent" not in new or rise.paid["2026-07"] == 334


def test_an_increase_that_is_made_late_is_restored(pack):
    case = pack.apply(B, "2026-01-16", "2026-09-30", issue_day=3)
    late = case.amend("2026-07-15", pack.change(B, "2026-05-28", wages=1200))
    assert (late.owed, late.outputs["effective_date"]) == ((0, 216), "2026-08-01")


@pytest.mark.parametrize(
    ("mailed", "ends", "july"), [("2026-06-16", "2026-06-26", 0), ("2026-06-22", "2026-07-02", 494)]
)
def test_a_cut_waits_for_its_notice(pack, mailed, ends, july):
    cut = pack.apply(A, "2026-03-10", "2027-02-28").amend(mailed, pack.change(A, "2026-06-15", wages=3500))
    assert (cut.result.outcome, cut.months("2026-06", "2026-07", "2026-08"), cut.owed) == (
        "ineligible",
        [494, july, 0],
        (0, 0),
    )
    assert cut.gives("action", "advance_notice", "notice_due", "notice_period_ends") == [
        "termination",
        True,
        "2026-06-25",
        ends,
    ]


def test_a_signed_report_needs_notice_only_by_the_day_of_issue(ny):
    signed = ny.change(A, "2026-06-22", wages=3500, extra={"signed_report": True})
    cut = ny.apply(A, "2026-03-10", "2027-02-28").amend("2026-06-22", signed)
    assert cut.paid["2026-07"] == 0
    assert cut.amend("2026-06-23").result.adjustments == []


def test_new_figures_alone_do_not_open_a_closed_or_denied_case(pack):
    over = A | {"wages": 3400}  # over the limit of 3332, and under October's 3415
    assert (
        pack.apply(A, "2026-03-10", "2027-02-28")
        .amend("2026-06-16", pack.change(A, "2026-06-15", wages=3400))
        .paid["2026-10"]
        == 0
    )
    assert set(pack.apply(over, "2026-08-10", "2026-12-31").paid.values()) == {0}
    next_month = pack.apply(over, "2026-09-10", "2026-12-31")
    assert (next_month.result.outcome, next_month.outputs["certified_from"]) == ("eligible", "2026-10-01")
    assert next_month.paid["2026-09"] == 0 < next_month.paid["2026-10"]


def test_october_changes_every_case_with_no_adverse_action(pack):
    case = pack.apply(A, "2025-06-01", "2026-05-31")
    assert case.months("2025-09", "2025-10") == [466, 494]
    mass = case.amend("2025-10-01")
    assert (mass.result.adjustments, mass.owed) == ([], (0, 0))
    assert mass.gives("action", "advance_notice", "previous_benefit", "new_benefit") == [
        "mass_change",
        False,
        "466",
        "494",
    ]
    four = pack.apply({"size": 4, "wages": 2800, "rent": 1500}, "2026-06-01", "2027-05-31")
    assert four.months("2026-09", "2026-10") == [536, 567]


def overlay(tmp_path, base, body):
    version = shipped(base).ref["version"]
    text = f'<ruleSet name="mine" version="1"><import pack="{base}" version="{version}"/>{body}</ruleSet>'
    (tmp_path / "rules.xml").write_text(text)
    return loader.load(loader.read_pack(tmp_path))


def test_a_mass_change_cuts_at_once_and_what_it_is_late_for_is_the_agencys_error(ny, tmp_path):
    body = (
        '<constant name="contribution_percent" type="DECIMAL" overrides="true" citation="x"'
        ' effectiveDate="2026-07-01">35%</constant>'
    )
    case, later = ny.apply(A, "2026-03-10", "2026-09-30"), overlay(tmp_path, "snap-ny", body)
    timely, late = (case.amend(day, program=later) for day in ("2026-07-01", "2026-08-15"))
    assert (timely.months("2026-06", "2026-07"), timely.owed, timely.outputs["advance_notice"]) == (
        [494, 446],
        (0, 0),
        False,
    )
    assert case.amend("2026-08-15", program=later, verdict="deny").paid == case.paid
    assert (late.owed, late.outputs["claim_kind"]) == ((96, 0), "agency_error")


@pytest.mark.parametrize(
    ("cause", "january", "later", "claim", "recouped"),
    [("household_error", 64, 128, 563, "15"), ("agency_error", 76, 152, 479, "15"), ("violation", 64, 128, 563, "30")],
)
@pytest.mark.parametrize("reported", ["2026-04-06", None])
def test_earnings_left_out_get_no_deduction_unless_the_agency_dropped_them(
    pack, reported, cause, january, later, claim, recouped
):
    case = pack.apply(B, "2026-01-16", "2026-09-30", issue_day=3)
    assert case.months("2026-01", "2026-02") == [144, 289]
    found = case.amend("2026-04-06", pack.change(B, "2026-01-16", reported, cause, wages=1900))
    assert (found.months("2026-01", "2026-02", "2026-04", "2026-05"), found.owed) == (
        [january, later, later, 152],
        (claim, 0),
    )
    assert found.gives("claim_kind", "claim_amount", "recoupment", "recoupment_from") == [
        cause,
        str(claim),
        recouped,
        "2026-05-01",
    ]
    again = found.amend("2026-06-01")
    assert (again.paid, again.owed) == (found.paid, (0, 0))


def test_unreported_wages_still_raise_the_income_limit_of_a_household_with_no_others(pack):
    home = {"size": 2, "other": 1500, "rent": 1500, "utility": "heating_cooling", "assets": 5000}
    found = pack.apply(home, "2026-01-01", "2026-09-30").amend(
        "2026-04-06", pack.change(home, "2026-01-01", "2026-04-06", "household_error", wages=900)
    )
    assert found.months("2026-02", "2026-05") == [111, 165]  # 546 less 30% of 2400 - 209 - 744, and of 180 less


@pytest.mark.parametrize("reported", ["2026-06-25", "2025-02-01", None])
def test_a_claim_goes_back_twelve_months_counting_that_of_discovery(pack, reported):
    low = C | {"other": 1000}
    case = pack.apply(low, "2025-02-01", "2027-01-31")
    found = case.amend("2026-06-25", pack.change(low, "2025-02-01", reported, "agency_error", other=1300))
    assert (case.months("2025-07", "2025-10"), found.months("2025-02", "2025-07", "2025-10")) == (
        [187, 198],
        [52, 52, 63],
    )
    assert (found.owed, *found.gives("claim_from", "claim_to", "recoupment")) == (
        (1755, 0),
        "2025-07-01",
        "2026-07-01",
        "10",
    )


def test_a_violation_goes_back_to_its_start_and_no_month_is_claimed_or_restored_twice(ny):
    low = C | {"other": 1000}
    case = ny.apply(low, "2025-02-01", "2027-01-31")
    assert case.amend("2026-06-25", ny.change(low, "2025-02-01", "2026-06-25", "violation", other=1300)).owed == (
        18 * 135,
        0,
    )
    found = case.amend("2026-06-25", ny.change(low, "2025-02-01", "2026-06-25", "agency_error", other=1300))
    undone = found.amend("2026-06-26", ny.change(C, "2025-02-01", "2026-06-26", "agency_error", other=1000))
    assert undone.owed == (
        0,
        12 * 135,
    )  # June 2025 is within reach, but was never claimed. July 2026 is yet to be issued


def test_a_change_that_was_not_reported_is_overpaid_from_the_second_month_after_it(pack):
    case = pack.apply(A, "2025-11-01", "2026-09-30")
    found = case.amend("2026-06-10", pack.change(A, "2026-02-10", "2026-06-10", "household_error", wages=3500))
    assert (found.months("2026-03", "2026-04", "2026-07"), found.owed) == ([494, 0, 0], (1482, 0))
    assert found.gives("claim_amount", "recoupment") == ["1482", None]
    ignored = case.amend("2026-06-10", pack.change(A, "2026-02-25", "2026-03-03", "agency_error", wages=3500))
    assert ignored.owed == (988, 0)


def test_a_change_that_need_not_be_reported_never_causes_a_claim(pack):
    case = pack.apply(A, "2025-11-01", "2026-09-30")
    assert case.amend("2026-06-10", pack.change(A, "2026-02-10", "2026-06-10", wages=2800)).owed == (0, 0)
    simplified = pack.apply(A, "2025-11-01", "2026-09-30", {"simplified_reporting": True})
    for wages, claim in ((2800, 0), (3332, 0), (3500, 1482)):
        found = simplified.amend(
            "2026-06-10", pack.change(A, "2026-02-10", "2026-06-10", "household_error", wages=wages)
        )
        assert found.owed == (claim, 0)


@pytest.mark.parametrize(("simplified", "fell", "claim"), [(True, "05", 1482), (False, "05", 494), (True, "03", 0)])
def test_a_simplified_reporter_that_stayed_over_its_limit_owes_every_later_month(ny, simplified, fell, claim):
    up = ny.change(A, "2026-02-10", "2026-06-10", "household_error", wages=3500)
    down = ny.change(A | {"wages": 3500}, f"2026-{fell}-01", "2026-06-10", wages=2400)
    found = ny.apply(A, "2025-11-01", "2026-09-30", {"simplified_reporting": simplified}).amend("2026-06-10", up, down)
    assert (found.owed, found.paid["2026-07"]) == ((claim, 0), 494)


def test_a_small_claim_is_not_made_against_a_closed_case(ny):
    home = {"size": 1, "other": 1500, "rent": 400}
    found = ny.apply(home, "2026-01-01", "2026-09-30").amend(
        "2026-05-06", ny.change(home, "2026-01-01", "2026-05-06", "household_error", other=2500)
    )
    assert (found.result.outcome, found.owed, found.outputs["claim_amount"]) == ("ineligible", (120, 0), "0")


@pytest.mark.parametrize("reported", ["2026-04-14", None])
def test_lost_benefits_are_restored_for_twelve_months_less_an_unpaid_claim(pack, reported):
    case = pack.apply(C, "2025-01-01", "2026-09-30")
    found = case.amend(
        "2026-04-14", pack.change(C, "2025-01-01", reported, "agency_error", {"unpaid_claim": 150}, medical=235)
    )
    assert (found.months("2025-04", "2026-04"), found.owed) == ([142, 153], (0, 1170))
    assert found.gives("restored_from", "restored_to", "offset", "restoration_paid") == [
        "2025-04-01",
        "2026-04-01",
        "150",
        "1020",
    ]


def test_nothing_is_restored_for_a_late_report_and_a_first_allotment_is_never_offset(ny):
    late = ny.apply(C, "2025-01-01", "2026-09-30").amend(
        "2026-04-14", ny.change(C, "2025-01-01", "2026-04-14", "household_error", medical=235)
    )
    assert (late.months("2026-04", "2026-05"), late.owed) == ([63, 153], (0, 0))
    wrong = A | {"wages": 4400}
    mended = ny.change(wrong, "2026-03-10", "2026-04-14", "agency_error", {"unpaid_claim": 5000}, wages=2400)
    found = ny.apply(wrong, "2026-03-10", "2026-09-30").amend("2026-04-14", mended)
    assert (found.owed, *found.gives("offset", "restoration_paid")) == ((0, 345 + 494), "494", "345")


TEXAS = B | {"state": "TX"}


def reviews(case):
    return [reason["rule_id"] for reason in case.result.reasons if reason["rule_id"].endswith("-REVIEW")]


def test_another_state_goes_to_review_only_where_the_case_turns_on_its_practice(us):
    assert us.apply(TEXAS, "2026-04-10", "2026-09-30").result.outcome == "eligible"  # April has 30 days
    march = us.apply(TEXAS, "2026-03-10", "2026-09-30")
    assert (march.result.outcome, reviews(march)) == ("needs_review", ["SNAP-PRORATION-REVIEW"])
    approved = us.apply(TEXAS, "2026-03-10", "2026-09-30", verdict="approve")
    assert (approved.result.outcome, approved.paid) == ("eligible", march.paid)
    assert approved.amend("2026-06-01", us.change(TEXAS, "2026-06-01", wages=1700)).result.outcome == "eligible"

    case = us.apply(TEXAS, "2025-01-01", "2026-09-30")
    for as_of, on, asked in [
        ("2025-06-10", "2025-01-01", []),
        ("2026-06-10", "2025-01-01", ["SNAP-LOOK-BACK-REVIEW"]),
        ("2026-06-10", "2026-02-10", ["SNAP-FIRST-OVERPAID-REVIEW"]),
    ]:
        assert reviews(case.amend(as_of, us.change(TEXAS, on, as_of, "household_error", wages=1900))) == asked
    home = {"size": 1, "other": 1500, "rent": 400, "state": "TX"}
    small = us.apply(home, "2026-01-01", "2026-09-30").amend(
        "2026-05-06", us.change(home, "2026-01-01", "2026-05-06", "agency_error", other=2500)
    )
    assert reviews(small) == ["SNAP-THRESHOLD-REVIEW"]


def test_an_overlay_states_its_own_practice(tmp_path):
    rows = {"proration_practice": "TX | true", "claim_practice": "TX | 24 | 1 | 0"}
    body = "".join(
        f'<table name="{name}" overrides="true" citation="x"><row>{row}</row></table>' for name, row in rows.items()
    )
    texas = Pack("", in_snap_us, overlay(tmp_path, "snap-us", body))
    case = texas.apply(TEXAS, "2025-03-10", "2026-09-30")
    assert (case.result.outcome, case.paid["2025-03"]) == ("eligible", case.paid["2025-04"] * 22 // 31)
    found = case.amend("2026-06-10", texas.change(TEXAS, "2025-04-10", "2026-06-10", "household_error", wages=1900))
    assert (found.result.outcome, found.outputs["claim_from"]) == ("eligible", "2025-05-01")


def test_a_provisional_figure_holds_a_case_only_once_its_month_has_come(us):
    home = TEXAS | {"utility": "heating_cooling"}
    case = us.apply(home, "2026-06-01", "2027-12-31")
    assert (case.result.outcome, [w["code"] for w in case.result.warnings]) == ("eligible", ["FIGURES_PROJECTED"])
    assert case.paid["2027-12"] == case.paid["2027-09"]
    october = case.amend("2026-10-01")
    assert (october.result.outcome, october.result.warnings[0]["code"]) == ("needs_review", "PROVISIONAL_FIGURE")
    assert case.amend("2026-10-01", verdict="approve").amend("2026-10-20").result.outcome == "eligible"


def test_a_reviewer_who_denies_an_amendment_leaves_the_case_as_it_was(us):
    case = us.apply(TEXAS, "2026-01-01", "2026-09-30")
    missed = us.change(TEXAS, "2026-02-10", "2026-06-10", "household_error", wages=1900)
    with pytest.raises(Refused, match="waiting for a reviewer"):
        case.amend("2026-06-10", missed).amend("2026-07-01")
    denied = case.amend("2026-06-10", missed, verdict="deny")
    assert (denied.paid, denied.owed, denied.amend("2026-07-01").paid) == (case.paid, (0, 0), case.paid)
    assert denied.outputs["action"] == "none"
    application = us.apply(TEXAS, "2026-03-10", "2026-09-30", verdict="deny")
    assert set(application.paid.values()) == {0}
    with pytest.raises(Refused, match="denied by a reviewer"):
        application.amend("2026-07-01")


@pytest.mark.parametrize("seed", range(10))
def test_a_chain_of_amendments_ends_where_one_request_that_knew_everything_does(pack, seed):
    draw = random.Random(seed)
    home, first = draw.choice([A, B, C]), date(2025, 3, 1) + timedelta(draw.randrange(200))
    period, issue_day, day, changes = (str(first), "2026-09-30"), draw.randint(1, 31), first, []
    chain = start = pack.apply(home, *period, issue_day=issue_day)
    for _ in range(draw.randint(2, 5)):
        day += timedelta(draw.randrange(1, 70))
        on = max(first, day - timedelta(draw.choice([0, 5, 40, 150, 400])))
        name, value = draw.choice(
            [("wages", draw.randrange(1, 3800)), ("rent", draw.randrange(1, 1800)), ("size", draw.randint(4, 6))]
        )
        cause = draw.choice(["change", "change", "agency_error", "household_error", "violation"])
        changes.append(pack.change(home, str(on), str(day), cause, {"assets": 1}, **{name: value}))
        before, chain = chain, chain.amend(str(day), changes[-1])
        assert {a["month"]: int(a["now"]) for a in chain.result.adjustments} == dict(
            chain.paid.items() - before.paid.items()
        )
    at_once = pack.apply(home, *period, issue_day=issue_day, changes=changes)
    one_amendment = start.amend(str(day), *(each | {"acted": each["reported"]} for each in changes))
    assert chain.paid == at_once.paid == one_amendment.paid
    assert chain.result.periods == at_once.result.periods == one_amendment.result.periods
