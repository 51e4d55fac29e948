"""Households for `snap-us`, in a line."""

from functools import cache

from rules import loader
from tests.support.native import NOW


@cache
def shipped(name):
    return loader.load(loader.read_pack(loader.SHIPPED / name))


def given(facts):
    """`...` leaves a fact out."""
    return {name: value for name, value in facts.items() if value is not ...}


def income(**kinds):
    return [{"kind": kind, "amount": amount} for kind, amount in kinds.items()]


def adult(**facts):
    usual = {"age": 35, "disabled": False, "student": "none", "immigration_status": "citizen"}
    return given(usual | {"weekly_work_hours": 0, "countable_months": 0, "income": []} | facts)


def child(age, **facts):
    return adult(**{"age": age, "parents": ["p1"], "countable_months": ...} | facts)


def household(*members, expenses=None, **facts):
    """In Texas, with nothing to spend or to spare. The members are p1, p2 and so on."""
    people = [{"id": f"p{number}"} | member for number, member in enumerate(members, 1)]
    costs = given({"shelter": 0, "utilities": []} | (expenses or {}))
    return given({"state": "TX", "tanf": 0, "assets": 0, "expenses": costs, "members": people} | facts)


def evaluate(program, facts, as_of):
    return program.evaluate(program.validate(facts, now=NOW, as_of=as_of))


def decide(*members, as_of="2026-03-10", program=None, **facts):
    return evaluate(program or shipped("snap-us"), household(*members, **facts), as_of)


def standings(result):
    return [member["reason"] for member in result.outputs["members"]]
