"""The example project's policy. The expected results are model-labelled: worked out from its law, not from a run.

The household is an adult (role 20) and a child of 11 (role 21). Its income is $1,860 a month, and its limit $2,200.
The allowance is 40% of a heating cost of $190.
"""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from rules import loader
from rules.curam import plugins
from tests.support.curam import EXAMPLE

HEATING = EXAMPLE.with_name("curam-heating")
SETTINGS = b"""name = "heating"
version = "1"
entry = "HeatingCase"
outcome = "isEligibleTimeline"
display = ["Summary", "Award"]
outputs = {income = "monthlyIncome", allowance = "monthlyAllowance", grant = "crisisGrant"}
java = {"org.example.util.DateUtil.ageTimeline" = "decisis.Dates.ageTimeline"}
"""


@pytest.fixture(scope="module")
def program():
    share = plugins.Method(
        "", lambda context, income: context.bracket("HeatingShare", "Income", "Share", income), "a 1"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plugins, "plug_ins", lambda: ({"org.example.heating.Statics.shareOfCost": share}, []))
        return loader.load({**loader.read_pack(HEATING / "project"), "cer.toml": SETTINGS})


def asset(kind, worth, debt=0, percent=100):
    return "Asset", {"owner": 20, "assetType": kind, "marketValue": worth, "debt": debt, "percentOwned": percent}


def expense(kind, amount, reimbursed=0):
    return "Expense", {"payer": 20, "expenseType": kind, "monthlyAmount": amount, "reimbursed": reimbursed}


def benefit(kind, amount):
    return "OtherBenefit", {"recipient": 20, "benefitType": kind, "monthlyAmount": amount}


def arrears(owed, plan=False):
    return "Arrears", {"debtor": 20, "amountOwed": owed, "disconnectionNotice": True, "hasPaymentPlan": plan}


@pytest.mark.parametrize(
    ("evidence", "outcome", "figures", "said"),
    [
        ([("Absence", {"absentee": 21, "reason": "AR1"})], "eligible", (1860, 76, 0), "for 2 people"),
        ([("Absence", {"absentee": 21, "reason": "AR4"})], "ineligible", (1860, 0, 0), "$1,725.00 for 1 person"),
        ([asset("AT1", 11000, percent=50), asset("AT4", 90000)], "eligible", (1860, 76, 0), "We pay 40%"),
        ([asset("AT2", 18000, debt=2499)], "ineligible", (1860, 0, 0), "assets of $5,501.00"),
        ([asset("AT1", 9000), benefit("OB1", 0)], "eligible", (1860, 76, 0), "social assistance"),
        ([expense("ET1", 600), expense("ET3", 150, 50)], "eligible", (1335, 76, 0), "took $525.00"),
        ([expense("ET2", 300)], "eligible", (1860, 76, 0), "income of $1,860.00"),
        ([benefit("OB2", 30)], "eligible", (1860, 46, 0), "subsidy of $30.00"),
        ([benefit("OB2", 100)], "eligible", (1860, 0, 0), "subsidy of $100.00"),
        ([arrears(400), arrears(300)], "eligible", (1860, 76, 550), "$550.00, once"),
        ([arrears(400, plan=True)], "eligible", (1860, 76, 0), "We pay 40%"),
    ],
)
def test_each_kind_of_evidence_changes_the_award_as_its_rule_says(evidence, outcome, figures, said, program):
    facts = json.loads((HEATING / "household.json").read_text())["facts"] | {"AssetDataRuleSet.Asset": []}
    for name, record in evidence:
        facts[f"{name}DataRuleSet.{name}"].append({"caseID": 2009, "startDate": "2025-10-01", "endDate": None} | record)
    result = program.evaluate(program.validate(facts, now=datetime(2026, 1, 15, tzinfo=UTC)))
    assert (result.outcome, result.warnings) == (outcome, [])
    assert tuple(Decimal(result.outputs[name]) for name in ("income", "allowance", "grant")) == figures
    assert said in " ".join(reason.get("text", "") for reason in result.reasons)
