"""Each shipped notice says every item that its regulation requires. The amounts are worked examples."""

import json
import random
import re
from datetime import date, timedelta
from decimal import Decimal
from functools import cache

import pytest
from msgspec.structs import replace

from rules.loader import SHIPPED
from schemas.decided import Evaluated
from schemas.notices import NoticeRefused
from schemas.parsed import Resolution
from schemas.results import trace_of
from stages.common.resolution import resume
from tests.support.case_life import change, in_snap_ny, in_snap_us
from tests.support.notices import (
    EXAMPLES,
    application,
    decided,
    decided_all,
    entries,
    grade,
    ports,
    rows,
    text_of,
    written,
)

A = {"size": 3, "wages": 2400, "rent": 1300, "utility": "heating_cooling", "assets": 500, "region": "nyc"}
B = {"size": 2, "wages": 1500, "rent": 600, "utility": "phone", "assets": 300}
C = {"size": 1, "other": 1300, "rent": 500, "utility": "limited", "assets": 900, "old": True}
SNAP = {"snap-ny": in_snap_ny, "snap-us": in_snap_us}

CONTACT_BLOCK = {
    "the right to a hearing": "You have the right to a fair hearing",
    "how to ask": "call 1-800-555-0120",
    "where to write": "write to Office of Fair Hearings, PO Box 200, Exampleton, NY 12000",
    "a free telephone number": "Call us at 1-800-555-0100. The call is free",
    "a person to ask": "Ask for the Benefits Help Desk",
    "free legal help": "For free legal help, contact Example Legal Aid, 1-800-555-0150",
}
OTHER_BASES = {
    "the other bases": "65 or older, blind or disabled",
    "what they cover": "such as a nursing home or care at home",
    "how to ask for them": "To ask us to check those rules, call 1-800-555-0100",
}
REPAY = "If you lose the hearing, you must pay back the extra benefits"


def by_reviewer(envelope, note):
    """The trace of a reviewer's denial, made on the day of the decision."""
    trace, program = trace_of(envelope), ports().catalog.pinned(envelope.validated.ruleset["hash"])
    return replace(
        trace,
        received_at=trace.received_at.replace(2026, 3, 20, 17),
        review=Resolution("reviewer", "deny", "0" * 32, note),
        validated=replace(trace.validated, verdict="deny"),
        evaluated=Evaluated(program.evaluate(trace.validated.case, verdict="deny")),
        guarded=replace(trace.guarded, denial_reason=note),
    )


@cache
def case(program, name):
    """The envelope and the trace."""

    def apply(household, first, last=None, **more):
        return application(program, SNAP[program](**household), first, last, **more)

    def amend(as_of, household, edit, on, reported=None, cause=None):
        before, after = SNAP[program](**household), SNAP[program](**household | edit)
        facts = {fact: value for fact, value in after.items() if value != before[fact]}
        return {"as_of": as_of, "changes": [change(on, facts, reported, cause)]}

    fast = {"size": 2, "wages": 900, "rent": 700, "utility": "heating_cooling", "assets": 250}
    year_of_a, year_of_b = apply(A, "2026-03-10", "2027-02-28"), apply(B, "2026-01-16", "2026-12-31")
    unknown = "shelter_cost" if program == "snap-ny" else "expenses"
    proof = {"proof_owed": "two pay stubs", "proof_due": "March 19, 2026"}
    requests = {
        "approval": [year_of_a],
        "under-ten": [apply({"size": 1, "other": 1500, "rent": 400, "assets": 900}, "2026-05-20", "2027-04-30")],
        "expedited": [apply(fast, "2025-09-22", "2026-08-31", metadata={"proof_owed": "two pay stubs"})],
        "denial": [apply(A | {"wages": 3500}, "2026-03-10")],
        "delay": [apply(A, "2026-03-10", metadata=proof)],
        "pending": [year_of_a | {"facts": year_of_a["facts"] | {unknown: None}, "metadata": proof}],
        "closing": [year_of_a, amend("2026-06-16", A, {"wages": 3500}, "2026-06-15")],
        "cut": [year_of_a, amend("2026-06-22", A, {"wages": 2800}, "2026-06-15")],
        "rise": [
            year_of_b | {"period": year_of_b["period"] | {"issue_day": 3}},
            amend("2026-05-28", B, {"wages": 1200}, "2026-05-28"),
        ],
        "mass": [apply(A, "2025-03-01", "2026-02-28"), {"as_of": "2025-10-01"}],
        "claim": [year_of_b, amend("2026-04-06", B, {"wages": 1900}, "2026-01-16", "2026-04-06", "household_error")],
        "closed-claim": [
            apply(A, "2026-01-01", "2026-12-31"),
            amend("2026-06-10", A, {"wages": 3500}, "2026-02-10", "2026-06-10", "violation"),
        ],
        "restoration": [
            apply(C, "2025-01-01", "2026-12-31"),
            amend("2026-04-14", C, {"medical": 235}, "2025-01-01", "2026-04-14", "agency_error"),
        ],
    }[name]
    if name == "restoration":
        requests[1]["changes"][0]["facts"]["unpaid_claim"] = 150
    envelope = decided(*requests)
    return envelope, by_reviewer(envelope, "You missed your interview.") if name == "delay" else None


@cache
def medicaid_case(program, name):
    if program == "medicaid-magi":
        lines = (EXAMPLES / "notices/applications.jsonl").read_text().splitlines()
        request = next(each for each in map(json.loads, lines) if each["program"] == program)
    else:
        income = 1000 if name == "approval" else 2700
        facts = {"age": 34, "pregnant": False, "parent": True, "household_size": 2, "monthly_magi": income}
        request = application(program, facts, "2026-03-10")
    envelope = decided(request)
    return envelope, by_reviewer(envelope, "You live in another state.") if name == "reviewer" else None


@cache
def notice(program, name, kind, language="en"):
    envelope, trace = (case if program in SNAP else medicaid_case)(program, name)
    (found,) = (each for each in written(envelope, language, trace=trace) if each.kind == kind)
    return found


SNAP_CHECKLISTS = {
    ("approval", "approval"): {
        "the amount": "Your benefit for a full month is $494.",
        "the dates of certification": "from March 1, 2026 through February 28, 2027",
        "a variation: the first month": "March 2026 $345 April 2026 to September 2026 $494",
        "why the first month is less": "We pay only from the day you applied",
        "a variation: October": "October 2026 to February 2027 $",
        "the last day to ask for a hearing": "within 90 days, which is by June 8, 2026",
        **CONTACT_BLOCK,
    },
    ("under-ten", "approval"): {
        "a first month of nothing": "May 2026 $0 June 2026 to September 2026 $24",
        "that is no denial": "less than $10. You are still approved",
    },
    ("expedited", "approval"): {
        "the first issue covers two months": "Your first payment is $706. It covers your first two months",
        "the monthly amount afterwards": "October 2025 to August 2026 $546",
        "the day of the first issue": "by September 29, 2025",
        "the proof that is owed": "You still need to give us this proof: two pay stubs",
        "what happens without it": "no more benefits after your first payment until we have it",
        "the conditions of the longer period": "we will make the change with no advance notice",
    },
    ("denial", "denial"): {
        "the action": "We denied your application",
        "the basis": "Your gross income is $3,500 a month. That is over the state's limit of $3,332",
        "its regulation": "(7 CFR 273.2(j)(2)",
        "to tell of cash assistance or SSI": "Tell us if you are approved for cash assistance or SSI",
        **CONTACT_BLOCK,
    },
    ("delay", "denial"): {
        "the basis": "The reason: You missed your interview.",
        "the day of the review, not of the application": "Date: March 20, 2026",
        "what to do": "Call us to set up the interview, or send the proof",
        "acting within 30 days reopens it": "If you do this by April 19, 2026, we will reopen your case",
        "afterwards, to apply again": "After that day, you must apply again",
        "the day that proof is due": "The proof was due by March 19, 2026",
    },
    ("pending", "pending"): {
        "it is not complete, and is being processed": "Your application is not complete yet. We are still working",
        "what to do": "What we need from you --------------------- * ",
        "it is denied after 60 days": "If we do not have it by May 9, 2026, we will deny your application",
        "the day that proof is due": "The proof is due by March 19, 2026",
    },
    ("closing", "adverse-action"): {
        "the action, the amounts and the date": "will stop. It will go from $494 a month to $0 on July 1, 2026",
        "the reason": "Your gross income is $3,500 a month. That is over the state's limit of $3,332",
        "benefits can continue": "Ask for a hearing by June 26, 2026 to keep your old benefit",
        "they must be repaid": REPAY,
        **CONTACT_BLOCK,
    },
    ("cut", "adverse-action"): {
        "the action, the amounts and the date": "go down from $494 to $398 a month. This starts on August 1, 2026",
        "the day of the change": "as of June 15, 2026",
        "the reason": "Pay from work, before tax $2,400.00 $2,800.00",
        "benefits can continue": "Ask for a hearing by July 2, 2026",
    },
    ("rise", "change"): {
        "the amounts and the date": "go up from $289 to $397 a month. This starts on June 1, 2026",
        "the supplement": "an extra $108 by June 10, 2026",
    },
    ("mass", "mass-change"): {
        "its nature": "changing for all households",
        "examples of its effect": "For example, if the most that SNAP pays goes up by $10",
        "its effect here": "from $466 to $494 a month on October 1, 2025",
        "the figure that changed": "Minus standard deduction $204.00 $209.00",
        "the month it starts": "starting in October 2025",
        "when benefits continue": "only if you say that we made a math error or applied the law wrongly",
        "they must be repaid": REPAY,
        **CONTACT_BLOCK,
    },
    ("claim", "claim"): {
        "the amount": "You must pay back $563.",
        "all adults owe it": "Each adult who was in your household at that time owes this debt",
        "its kind": "This is a household error claim",
        "the reason": "Some facts were not given to us correctly, or not on time",
        "the period": "from January 2026 through April 2026",
        "how it was calculated": "January 2026 $144 $64 $80 February 2026 $289 $128 $161",
        "the total": "adds up to $563",
        "the earnings that got no deduction": "Minus earned income deduction $300.00",
        "a telephone number": "to ask about this claim, call 1-800-555-0100",
        "collection agencies": "We will send the debt to collection agencies",
        "federal collection": "send it to the federal government to collect",
        "the records": "You can see and copy our records",
        "a hearing within 90 days": "within 90 days, which is by July 5, 2026",
        "unless a hearing set it": "unless a hearing has already set the amount",
        "a written agreement": "a written plan to repay before we send the debt to the federal government",
        "charges for lateness": "If you pay late, more charges may be added",
        "it may be reduced": "We may lower the claim if we find that you cannot pay it",
        "the time allowed if benefits stop": "If your benefits stop, you have 30 days",
        "the recoupment and its start": "Starting May 1, 2026, we will take $15 from your benefit each month",
        "its percentage": "10% of your benefit or $10, whichever is more",
    },
    ("closed-claim", "claim"): {
        "the amount": "You must pay back $1,482.",
        "its kind": "an intentional program violation",
        "the reason": "For April 2026 to June 2026, your income or savings were over the limit",
        "a day to pay, 30 days on": "set up a payment plan, by July 10, 2026",
    },
    ("restoration", "restoration"): {
        "the entitlement and the amount": "You have a right to $1,170 in back benefits",
        "the months that it reaches": "We owe ------",
        "the first of them": "-- April 2025 $52 $142 $90",
        "the offset": "We must use $150 of your back benefits",
        "how it is paid": "We will add $1,020 to your EBT card",
        **CONTACT_BLOCK,
    },
}
APPROVAL = {
    "changes to report": "* Your income or your job",
    "how to report them": "Call 1-800-555-0100 or write to us as soon as",
    "any spend-down": "There is no spend-down",
    "the level of benefits": "Medicaid pays for doctor visits",
    "premiums and cost sharing": "There is no monthly premium. Some services have a small copay",
    "how to learn more": "To learn more about benefits and costs, call 1-800-555-0100",
    "the appeal of the status or the level": "You can appeal this decision, or the level of your benefits",
    "help with language or disability": "We can help in your language, or send this letter in another format",
    **OTHER_BASES,
    **CONTACT_BLOCK,
}
DENIAL = {
    "when coverage continues": "If you ask for a hearing before it ends, you can keep it",
    **OTHER_BASES,
    **CONTACT_BLOCK,
}
CHECKLISTS = {
    **{(program, *key): items for program in SNAP for key, items in SNAP_CHECKLISTS.items()},
    ("medicaid-ny", "approval", "approval"): {
        "the basis and the date": "for parents and caretaker relatives. Your coverage starts on March 1, 2026",
        "the budget": "People in your household 2 Household income, before tax $1,000.00",
        "the limit": "within the limit of $2,489",
        **APPROVAL,
    },
    ("medicaid-ny", "denial", "denial"): {
        "the action and its date": "We denied your application. This takes effect on March 10, 2026",
        "the reason and its regulation": "over the limit of $2,489 for parents and caretakers. (42 CFR 435.110;",
        "the days to ask for a hearing": "within 60 days, which is by May 9, 2026",
        **DENIAL,
    },
    ("medicaid-ny", "reviewer", "denial"): {"the reason": "You live in another state.", "a rule": "42 CFR 435.911"},
    ("medicaid-magi", "family", "approval"): {
        "the basis and the date": "Daughter qualifies for Medicaid for children. Coverage starts on March 10, 2026",
        "the budget": "Household size 2 Household income, before tax $2,700.00 Income limit $2,778.00",
        **APPROVAL,
    },
    ("medicaid-magi", "family", "denial"): {
        "the action and its date": "We denied Medicaid and CHIP for Mother. This takes effect on March 10, 2026",
        "the reason and its regulation": "over the limit of $2,489 for a household of 2. (42 CFR 435.603(d)",
        "the days to ask for a hearing": "within 90 days of the date of this letter",
        **DENIAL,
    },
    ("medicaid-magi", "reviewer", "family-denial"): {"the reason": "You live in another state.", **DENIAL},
}


def name_of(key):
    return "/".join(key)


@pytest.mark.parametrize("key", CHECKLISTS, ids=name_of)
@pytest.mark.exhaustive
def test_a_notice_says_each_item_of_its_checklist(key):
    text = text_of(notice(*key))
    assert [item for item, words in CHECKLISTS[key].items() if words not in text] == []


@pytest.mark.parametrize("key", CHECKLISTS, ids=name_of)
def test_the_spanish_has_the_same_lines_and_figures_in_other_words(key):
    english, spanish = entries(notice(*key)), entries(notice(*key, "es"))

    def figures(entry):
        return entry.line, sorted(re.findall(r"\d+", " ".join(entry.cells)))

    assert [*map(figures, spanish)] == [*map(figures, english)]
    assert [one.line for one, other in zip(english, spanish, strict=True) if one.cells == other.cells] == []


@pytest.mark.parametrize("key", CHECKLISTS, ids=name_of)
def test_the_english_reads_at_grade_eight_or_below(key):
    assert 0 < grade(notice(*key)) <= 8


@pytest.mark.parametrize("program", SNAP)
def test_a_decision_gets_just_the_notices_that_are_due(program):
    due = {name: [each.kind for each in written(case(program, name)[0])] for name in ("cut", "mass", "claim", "rise")}
    assert due == {
        "cut": ["adverse-action"],
        "mass": ["mass-change"],
        "claim": ["adverse-action", "claim"],
        "rise": ["change"],
    }


@pytest.mark.parametrize("program", SNAP)
def test_an_approval_with_no_period_is_refused_for_want_of_its_dates(program):
    with pytest.raises(NoticeRefused, match=r"would lack certified_from, certified_to.*with a `period`"):
        written(case(program, "delay")[0])


def test_an_approval_for_only_some_months_gives_the_reason_for_the_others():
    raise_ends = [change("2026-04-01", {"earned_income": 1000}, "2026-03-10")]
    request = application("snap-ny", in_snap_ny(**A | {"wages": 4000}), "2026-03-10", "2026-09-30", changes=raise_ends)

    text = text_of(*written(decided(request)))

    assert "approved from April 1, 2026" in text and "first month" not in text
    assert "You get no benefit for March 2026. * Your gross income is $4,000 a month" in text


def test_a_change_that_falls_after_the_period_states_no_new_amount():
    late = {"as_of": "2026-09-25", "changes": [change("2026-09-25", {"earned_income": 5000})]}
    (letter,) = written(decided(application("snap-ny", in_snap_ny(**A), "2026-03-10", "2026-09-30"), late))
    assert "too late to affect the benefits" in text_of(letter) and "$0" not in text_of(letter)


@pytest.mark.parametrize(
    ("received", "approved", "dated", "effective"),
    [
        ((6, 16), (6, 16), "June 16", "July 1"),
        ((6, 16), (6, 20), "June 20", "July 1"),
        ((6, 16), (6, 25), "June 25", "August 1"),
        ((6, 1), (6, 10), "June 16", "July 1"),
        ((11, 2), (11, 2), "June 16", "July 1"),
    ],
)
def test_a_review_that_holds_a_cut_back_never_shortens_the_households_days(received, approved, dated, effective):
    envelope = decided(
        application("snap-us", in_snap_us(**B, state="TX"), "2026-01-01", "2026-09-30"),
        {
            "as_of": "2026-06-16",
            "changes": [
                change("2026-02-10", {"members": in_snap_us(2, wages=1900)["members"]}, "2026-06-16", "household_error")
            ],
        },
    )
    held, program = trace_of(envelope), ports().catalog.pinned(envelope.validated.ruleset["hash"])
    held = replace(held, received_at=held.received_at.replace(2026, *received, 17))
    review, now = Resolution("reviewer", "approve", "0" * 32), held.received_at.replace(2026, *approved)
    validated = resume(program, held, review, now)
    evaluated = Evaluated(program.evaluate(validated.case, verdict="approve"))
    trace = replace(held, review=review, received_at=now, validated=validated, evaluated=evaluated)
    letter = text_of(*written(envelope, trace=trace, kind="adverse-action"))
    assert f"Date: {dated}, 2026" in letter and f"This starts on {effective}, 2026" in letter


@pytest.mark.parametrize(
    ("wages", "said", "unsaid"),
    [
        (2100, "You were paid \\$663 too much. .* You still owe \\$438.* we will take \\$11", "You must pay back"),
        (1650, "You still owe \\$0", "we will take|Pay in full"),
    ],
)
def test_a_claim_asks_only_for_what_restored_benefits_have_not_paid(wages, said, unsaid):
    rent = change("2026-01-01", {"shelter_cost": 750}, "2026-08-05", "agency_error")
    raised = change("2026-04-10", {"earned_income": wages}, "2026-08-05", "household_error")
    start = application("snap-ny", in_snap_ny(**B), "2026-01-01", "2026-12-31")
    letter = text_of(*written(decided(start, {"as_of": "2026-08-05", "changes": [rent, raised]}), kind="claim"))
    assert re.search(said, letter) and not re.search(unsaid, letter)


def test_a_denial_that_is_put_right_gives_the_dates_of_certification():
    denied = application("snap-ny", in_snap_ny(**A | {"wages": 3500}), "2026-03-10", "2028-02-29")
    mended = change("2026-03-10", {"earned_income": 2400}, "2026-06-05", "agency_error")
    letter = text_of(*written(decided(denied, {"as_of": "2026-06-05", "changes": [mended]}), kind="change"))
    assert "approved from March 1, 2026 through February 28, 2027" in letter and "by February 15, 2027" in letter
    assert "You are approved" not in text_of(*written(case("snap-ny", "rise")[0]))


def households(program, count):
    lines = (SHIPPED / program / "cases.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines[:: len(lines) // count]]


@pytest.mark.parametrize("program", SNAP)
@pytest.mark.exhaustive
def test_each_budget_adds_up_line_by_line_to_the_benefit_and_each_denial_has_its_basis(program):
    seen = []
    for each in households(program, 25):
        first = each["as_of"][:8] + "01"
        (letter,) = written(decided(application(program, each["facts"], first, first[:8] + "28")))
        seen.append(letter.kind)
        if letter.kind == "pending" or "why.nobody" in [entry.line for entry in entries(letter)]:
            continue
        shown = rows(letter, letter.sections[-1].name)
        row = {name: money(cells[0]) for name, cells in shown.items()}
        income = row["earned"] + row["unearned"] + row.get("tanf", 0) - row.get("support-excluded", 0)
        deductions = ("earned-deduction", "standard", "care", "support-deducted", "medical")
        assert row["gross"] == max(income, 0)
        assert abs(row["adjusted"] - max(row["gross"] - sum(row.get(name, 0) for name in deductions), 0)) <= 0.01
        assert abs(row["net"] - max(row["adjusted"] - row["shelter-deduction"], 0)) <= 0.51
        if letter.kind == "approval":
            assert row["benefit"] == row["maximum"] - row["share"] or row["size"] <= 2
        else:
            reasons = [entry.line for entry in entries(letter) if entry.line.startswith("why.")]
            assert reasons and "why.other" not in reasons and row["benefit"] == 0
    assert min(seen.count("approval"), seen.count("denial")) > 3


@pytest.mark.parametrize("program", ["medicaid-magi", "medicaid-ny"])
def test_each_person_gets_a_notice_of_their_own_result_and_each_denial_cites_a_regulation(program):
    for each in households(program, 12):
        envelope = decided(application(program, each["facts"], each["as_of"]))
        if envelope.evaluated.evaluation.outcome == "needs_review":
            assert [letter.kind for letter in written(envelope)] == ["pending"]
            continue
        people = each["expected"].get("people") or [each["expected"] | {"id": ""}]
        letters = written(envelope)
        expected = {person["id"]: "approval" if person["eligible"] else "denial" for person in people}
        assert {letter.person: letter.kind for letter in letters} == expected
        for letter in (letter for letter in letters if letter.kind == "denial"):
            reasons = [entry for entry in entries(letter) if entry.line.startswith("why.")]
            assert reasons and all("42 CFR" in one.cells[0] and one.line != "why.other" for one in reasons)


def money(cell):
    return Decimal(re.sub("[$,]", "", cell))


@pytest.mark.parametrize("program", SNAP)
@pytest.mark.parametrize("seeds", [2, pytest.param(250, marks=pytest.mark.slow)])
def test_whatever_the_changes_each_notice_is_written_and_its_tables_agree_with_the_decision(program, seeds):
    kinds = set()
    for seed in range(seeds):
        chance, household = random.Random(seed), (A, B, C)[seed % 3]
        day = date(2025, 6, chance.randint(1, 28))
        requests = [application(program, SNAP[program](**household), str(day), "2026-05-31")]
        for _ in range(3):
            household = household | chance.choice(
                [{"wages": chance.choice([0, 900, 2000, 3600])}, {"rent": chance.choice([0, 1500])}, {"size": 4}]
            )
            on = min(day + timedelta(chance.randint(0, 100)), date(2026, 5, 31))
            day = max(day, on) + timedelta(chance.choice([0, 5, 70]))
            cause = chance.choice(["change", "agency_error", "household_error", "violation"])
            requests.append(
                {"as_of": str(day), "changes": [change(str(on), SNAP[program](**household), str(day), cause)]}
            )
        for envelope in decided_all(*requests):
            result = envelope.evaluated.evaluation
            for letter in written(envelope):
                kinds.add(letter.kind)
                tables = [block.entries for part in letter.sections for block in part.blocks if block.kind == "table"]
                benefits = {
                    money(cell)
                    for table in tables
                    if table[-1].line == "budget.benefit"
                    for cell in table[-1].cells[1:]
                }
                if letter.kind in ("claim", "restoration"):
                    months = tables[0][1:]
                    total = result.overpaid if letter.kind == "claim" else result.underpaid
                    assert sum(money(row.cells[3]) for row in months) == Decimal(total), seed
                    whole = {money(row.cells[2]) for row in months if row.cells[0] != "June 2025"}
                    assert whole <= benefits | {0}, seed
                elif letter.kind != "approval":
                    assert Decimal(result.outputs["new_benefit"]) in benefits | {0}, seed
    assert len(kinds) >= (3 if seeds < 10 else 5)
