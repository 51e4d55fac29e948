"""What every shipped pack's replies and primary reasons must be, over its own households."""

import re

import pytest

from rules.replies.templates import phrasebook
from schemas.evaluation import Evaluation
from tests.support import case_life
from tests.support.readability import PACKS, ease, grade, households
from tests.support.replies import Replier, shipped, snap
from tests.support.snap import adult, household, income

ADULT = {"age": 58, "pregnant": False, "parent": False, "lives_with_parent": False, "household_size": 1}


@pytest.fixture(scope="module")
def trial():
    return Replier(assume=True)


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.exhaustive
def test_a_reply_is_easy_cites_nothing_and_says_nothing_twice(trial, pack):
    for locale in ("en", "es"):
        replies = [trial.attempt(request) for request in households(pack, locale, every=25)]
        for reply in filter(None, replies):
            sentences = re.split(r"(?<=[.?]) ", reply.text)
            assert len(set(sentences)) == len(sentences), reply.text
            assert not re.search(r"CFR|U\.S\.C|NYCRR|Source:|Fuente:|\$[\d,]+\.\d{3}|[a-z]_[a-z]", reply.text), (
                reply.text
            )
            assert grade(reply.text) < 9 if locale == "en" else ease(reply.text) > 55, reply.text
            primary, is_denial = reply.decision["primary_reason"], reply.decision["outcome"] == "ineligible"
            assert (primary is not None) == is_denial
            if is_denial and not reply.envelope.evaluated.evaluation.access_denied:
                assert primary.pop("code").islower() and primary in reply.decision["reasons"]
        assert sum(map(bool, replies)) >= 7


def in_texas(*members, **facts):
    return {"program": "snap-us", "as_of": "2026-03-10", "facts": household(*members, state="TX", **facts)}


def medicaid(**facts):
    return {"program": "medicaid-ny", "as_of": "2026-03-10", "facts": ADULT | facts}


@pytest.mark.parametrize(
    ("sent", "code", "first_reason"),
    [
        (snap(earned_income=3373, assets=9000), "gross_income", "$41 over New York's limit of $3,332"),
        (snap(elderly_or_disabled=True, earned_income=9000), "net_income", "over the federal limit of $2,221"),
        (snap(elderly_or_disabled=True, earned_income=4500, shelter_cost=4000, assets=4501), "assets", "$1 over"),
        (in_texas(adult(weekly_work_hours=40, income=income(wages=1900)), assets=5001), "assets", "$1 over your state"),
        (medicaid(monthly_magi=1400, medicare=True), "has_medicare", "You have Medicare"),
        (medicaid(monthly_magi=4100, pregnant=True, age=30), "income", "limit of $4,022 for pregnant"),
    ],
)
def test_the_primary_reason_is_the_test_to_pass_and_the_reply_leads_with_it(replier, sent, code, first_reason):
    reply = replier.reply(sent)
    assert reply.decision["primary_reason"]["code"] == code and first_reason in reply.segments[1]["text"]
    assert reply.text.count("limit of") <= 2


def test_a_period_states_each_amount_once(replier):
    text = replier.reply(snap(), period={"from": "2026-03-10", "to": "2027-02-28"}).text
    assert "$494. For March 2026, the amount is $345. From October 2026, the amount is $527 a month." in text
    assert text.count("$494") == 1 and "renew by February 15, 2027" in text


def said(evaluation, language="en"):
    program = shipped().live("default")["snap-ny"]
    clauses = phrasebook(program.files, program.structure, language).explain(evaluation, "2026-07-20")
    return " ".join(text for _, text in clauses)


def test_an_amendment_states_what_changes_and_what_is_owed():
    program = shipped().live("default")["snap-ny"]
    first = case_life.apply(program, snap()["facts"], "2026-03-10", "2026-09-30")
    late = first.amend(
        "2026-07-20", case_life.change("2026-04-12", {"earned_income": 3400}, "2026-07-20", "household_error")
    )
    assert int(late.result.overpaid) > 0
    assert "through September 2026, the amount changes from $494 to $0 a month." in said(late.result)
    assert f"In all, you were paid ${int(late.result.overpaid):,} too much." in said(late.result)
    assert "el monto cambia de $494 a $0 al mes" in said(late.result, "es")
    assert "Your payments stay the same." in said(first.amend("2026-07-20").result)
    assert "closed before, so you must apply again" in said(
        case_life.apply(program, snap(earned_income=3360)["facts"], "2026-03-10", "2027-02-28")
        .amend("2026-10-05")
        .result
    )


@pytest.mark.parametrize(
    ("amounts", "words"),
    [
        ("50 50 50", ""),
        ("0 50 0 0", "There is no payment for January 2026. From March 2026, there is no payment."),
        ("9 9 50", "From January 2026, the amount is $9 a month. For March 2026, the amount is $50."),
    ],
)
def test_months_that_are_alike_share_a_sentence(amounts, words):
    payments = [{"month": f"2026-0{at}", "amount": each} for at, each in enumerate(amounts.split(), 1)]
    text = said(Evaluation("eligible", {"monthly_benefit": "50"}, payments=payments))
    assert text.partition("benefit is $50.")[2].partition("Next,")[0].strip() == words
