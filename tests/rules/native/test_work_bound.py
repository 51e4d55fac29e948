"""Work that grows faster than the request is paid for in steps, so that it ends in a quick refusal."""

import pytest

from rules import loader
from rules.native import engine
from schemas.errors import Refused
from tests.support.native import NOW, decide, interpreted, pack, rule

PEOPLE = """<condition name="people" type="LIST" key="id"><item type="RECORD">
  <field name="id" type="STRING"/><field name="age" type="INTEGER"/></item></condition>"""
ROWS = "".join(f"<row>{n} | {n}</row>" for n in range(300))
TABLE = f'<table name="t" match="first"><key name="k" type="INTEGER"/><column name="v" type="INTEGER"/>{ROWS}</table>'


def later(action):
    return rule(action, "EACH", 2, more='for="p in people"', inner='<dependsOn rule="R"/>')


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(engine, "EVALUATION_STEPS", 20_000)


@pytest.mark.parametrize(
    ("parts", "person"),
    [
        ((rule("all = [p for p in people] return true"), later("copy = all")), {}),
        ((rule("one = {all: people} many = [one for p in people] return true"),), {}),
        ((rule("ok = all(p.age > 0 for p in people) return true"), later("ok")), {"age": 1}),
        ((rule("ages = sum(p.age for p in people) return true"), later("ages > 1")), {}),
        ((rule("ages = sum(p.age for p in people) return true"), later(f"x = {'a + ' * 20}ages{' + b' * 20}")), {}),
        ((TABLE, rule("sum(t(p.age) for p in people) > 0")), {"age": 299}),
    ],
    ids=["a list for each", "lists in records", "reasons", "missing facts", "joined doubts", "a long table"],
)
def test_work_that_no_loop_spells_out_is_counted(parts, person):
    files, people = pack(PEOPLE, *parts), [{"id": f"p{n}", **person} for n in range(300)]
    assert decide(files, {"people": people[:5]}).outcome == "eligible"
    for program in (loader.load(files), interpreted(files)):
        with pytest.raises(Refused, match="steps for one decision"):
            program.evaluate(program.validate({"people": people}, now=NOW))


def test_runs_at_the_ends_of_figures_count_a_quarter():
    figures = [f'<constant name="c{n}" type="AMOUNT" provisional="Soon.">5 (4 to 6)</constant>' for n in range(4)]
    files = pack(PEOPLE, *figures, rule("all(p.age < c0 + c1 + c2 + c3 for p in people)"))
    people = [{"id": f"p{n}", "age": 1} for n in range(900)]
    assert decide(files, {"people": people[:200]}).outcome == "eligible"
    with pytest.raises(Refused, match="steps for one decision"):
        decide(files, {"people": people})
