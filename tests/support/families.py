"""Families for `medicaid-magi` and `screening`, drawn from a seed."""

from rules import loader
from tests.support.native import NOW

STATES = ("NY", "NY", "TX", "OH", "CA", "AK", "HI", "FL", "MA", "WI", "SC", "CO")


def evaluate(program, facts, as_of="2026-03-10", verdict=None):
    return program.evaluate(program.validate(facts, now=NOW, as_of=as_of), verdict=verdict)


def load(folder):
    return loader.load(loader.read_pack(folder))


def relatives(rng, size):
    """Ages, homes, marriages, parents and tax returns: tangled, but never impossible. The eldest is first."""
    ages = sorted((rng.choice([rng.randrange(22), rng.randrange(17, 75)]) for _ in range(size)), reverse=True)
    people = [
        {"id": f"p{number}", "age": age, "home_id": "away" if number > 1 and rng.random() < 0.15 else "home"}
        | {"spouse_id": "none", "caretaker_id": "none", "claimed_by_id": "none", "files_jointly": False}
        | {"files_taxes": age > 15 and rng.random() < 0.6, "must_file": rng.random() < 0.5}
        | {"medicare": rng.random() < 0.15, "insured": rng.random() < 0.3}
        | {"former_foster_youth": age >= 18 and rng.random() < 0.15}
        | {"expected_children": rng.choice([1, 2]) if 15 < age < 45 and rng.random() < 0.15 else 0}
        for number, age in enumerate(ages, 1)
    ]
    for one, other in zip(people[::2], people[1::2], strict=False):
        if other["age"] >= 18 and one["age"] - other["age"] < 15 and rng.random() < 0.7:
            joint = {"files_taxes": True, "files_jointly": True} if rng.random() < 0.6 else {}
            one |= joint | {"spouse_id": other["id"]}
            other |= joint | {"spouse_id": one["id"]}
    filers = []
    for person in people:
        elders = [each for each in people if each["age"] >= person["age"] + 15]
        person["parent_ids"] = [each["id"] for each in rng.sample(elders, min(len(elders), rng.choice([0, 1, 2, 2])))]
        at_home = [each["id"] for each in elders if each["home_id"] == person["home_id"]]
        if person["age"] < 18 and at_home and rng.random() < 0.15:
            person["caretaker_id"] = rng.choice(at_home)
        if filers and not person["files_jointly"] and rng.random() < 0.55:
            person["claimed_by_id"] = rng.choice(filers)
        elif person["files_taxes"]:
            filers.append(person["id"])
    return people


def magi_family(rng, size):
    people = relatives(rng, size)
    for person in people:
        person["monthly_income"] = rng.choice([0, rng.randrange(3500)]) if person["age"] > 13 else rng.choice([0, 400])
        person["full_time_student"] = rng.random() < 0.5
    return {"state": rng.choice(STATES), "people": people}
