"""Cases over time, from requests as they are sent, through the code that the stages use."""

from types import SimpleNamespace

from msgspec.structs import replace

from schemas.decided import Evaluated, Validated
from schemas.jsonio import dumps
from schemas.strict_json import read_canonical
from stages.common.fields import read_request
from stages.common.over_time import inherit
from stages.common.rollout.pin import case_of
from tests.support.native import NOW
from tests.support.snap import adult, child, household, income


class Decided:
    def __init__(self, program, request, parent=None, verdict=None):
        sent = read_canonical(dumps({"request_id": "b" if parent else "a", "program": "p"} | request))[0]
        parsed = read_request(sent, "", "intake")[1]
        if parent:
            trace = SimpleNamespace(validated=parent.validated, evaluated=Evaluated(parent.result))
            parsed = replace(parsed, inherited=inherit(trace, "0" * 32, "a"))
        self.program, self.case = program, case_of(program, parsed, NOW)
        self.validated = Validated(program.ref, self.case, verdict=verdict)
        self.result = program.evaluate(self.case, verdict=verdict)
        self.outputs = self.result.outputs
        self.paid = {payment["month"]: int(payment["amount"]) for payment in self.result.payments}

    def amend(self, as_of, *changes, program=None, verdict=None, **more):
        request = {"as_of": as_of, "amends": "a", "changes": changes} | more
        return Decided(program or self.program, request, self, verdict)

    def months(self, *months):
        return [self.paid[month] for month in months]

    def gives(self, *names):
        return [self.outputs.get(name) for name in names]

    @property
    def owed(self):
        return int(self.result.overpaid), int(self.result.underpaid)


def apply(program, facts, first, last, issue_day=None, verdict=None, **more):
    period = {"from": first, "to": last} | ({"issue_day": issue_day} if issue_day else {})
    return Decided(program, {"as_of": first, "period": period, "facts": facts} | more, verdict=verdict)


def change(on, facts, reported=None, cause=None, **more):
    return {"on": on, "facts": facts, "reported": reported, "cause": cause} | more


def in_snap_ny(size, wages=0, other=0, rent=0, utility="none", assets=0, region="rest_of_state", old=False, medical=0):
    return {
        "household_size": size,
        "earned_income": wages,
        "unearned_income": other,
        "shelter_cost": rent,
        "utility_class": utility,
        "assets": assets,
        "region": region,
        "elderly_or_disabled": old,
        "medical_cost": medical,
        "dependent_care_cost": 0,
        "child_support_paid": 0,
    }


def in_snap_us(
    size, wages=0, other=0, rent=0, utility="none", assets=0, region="rest_of_state", old=False, medical=0, state="NY"
):
    """The same household, person by person."""
    head = adult(age=70 if old else 35, weekly_work_hours=30, income=income(wages=wages, pension=other))
    members = [head | {"medical_expenses": medical}, *(child(5) for _ in range(size - 1))]
    utilities = {"none": [], "limited": ["electricity", "water"]}.get(utility, [utility])
    expenses = {"shelter": rent, "utilities": utilities}
    return household(
        *members, expenses=expenses, state=state, assets=assets, utility_area=region if state == "NY" else ...
    )
