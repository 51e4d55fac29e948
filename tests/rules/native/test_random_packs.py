"""Seeded packs of well-typed rules, on which the promises of the language must hold whatever the rules say."""

import random
from decimal import Decimal

import pytest

from rules import loader
from rules.native import engine
from schemas import jsonio
from schemas.errors import Refused
from tests.support.native import NOW, code, enum, pack, rule

DECLARED = f"""<condition name="n" type="INTEGER"/><condition name="p" type="BOOLEAN"/>
    <condition name="s" type="AMOUNT" sensitive="true"/><condition name="e" type="ENUM">{enum("x y z")}</condition>
    <condition name="d" type="DATE"/><condition name="l" type="LIST"><item type="AMOUNT"/></condition>
    <condition name="r" type="RECORD"><field name="v" type="AMOUNT"/><field name="q" type="BOOLEAN"/></condition>
    <table name="band"><key name="k" type="INTEGER" match="from"/><column name="v" type="AMOUNT"/>
      <period endDate="2025-12-31"><row>0 | 1.50</row><row>2 | 7</row></period>
      <period effectiveDate="2026-01-01"><row>-5 | 3</row><row provisional="Soon.">3 | 9</row></period></table>
    <table name="grid"><key name="k" type="ENUM"/><key name="f" type="BOOLEAN"/><column name="v" type="AMOUNT"/>
      <column name="w" type="DECIMAL"/><row>x | true | 1 | 0.5</row><row>x | false | 2 | 2</row>
      <row>y | true | 3 | 1.125</row><row>y | false | 4 | 0</row><row>z | true | 5 | 1</row></table>
    <table name="cap"><column name="v" type="AMOUNT"/><row>4.10</row></table>
    <function name="f"><param name="u" type="AMOUNT"/><body>t = u + cap() return max(t, u * 2)</body></function>
    <function name="g"><param name="u" type="BOOLEAN"/><body>t = u or p return t and a > 1</body></function>"""
AMOUNTS = [Decimal(each) for each in ("0", "1", "2.5", "-3.33", "4.10", "1234.56")]
VALUES = {
    **dict.fromkeys("abs", AMOUNTS),
    "n": [-1, 0, 2, 3],
    "p": [True, False],
    "e": ["x", "y", "z"],
    "d": ["2024-02-29", "2026-03-10"],
    "l": [[], [1, 2], [Decimal("0.5")]],
    "r": [{"v": 1, "q": True}, {"v": 0, "q": False}],
}
# A capital stands for an expression: of an amount, a boolean, an integer, a decimal, a text or a date (W).
FORMS = {
    "A": (
        "a|b|s|r.v|cap()|amount(2)|amount(0.125)",
        "A + A|A - A|A * D|A * I|A / 4|-A|abs(A)|min(A, A)|max(A, 0)|max(A, A, I)|if B then A else I|"
        "if B then A else A|round_up(A / 12)|round_half_even(A / (I + 0), 1)|round_down(A)|round_half_up(A, 2)|"
        "band(I)|grid(T, B).v|f(A)|sum(l)",
    ),
    "B": (
        "p|r.q|true|false|(a > 1)|(b <= a)|(n == 2)",
        'A <= A|A > I|I != I|D < D|W >= W|T == T|T in ["x", "y"]|B and B|B or B or B|not B|if B then B else B|g(B)|'
        "all([B, B, B])|any([B, B])|B == B|A in l",
    ),
    "I": ("n|2|0", "I + I|I * I|min(I, 3)|count(l)|round_down(D)|if B then I else I|day(W)"),
    "D": ("0.5|20%|1.0", "D + I|D * D|min(D, 2)|grid(T, B).w|if B then D else 1"),
    "T": ("e", 'if B then T else "y"'),
    "W": ("d|as_of|2025-01-31", "add_months(W, I)|max(W, W)|if B then W else W"),
}
LOOPS = {"A": "|sum(k + A for k in l if k > A)", "B": "|any(k > A for k in l)|all(k < A for k in l if B)"}


def random_pack(rng, loops):
    names = {kind: [] for kind in FORMS}

    def expression(kind, depth=3):
        leaves, forms = FORMS[kind]
        if not depth or rng.random() < 0.25:
            return rng.choice(leaves.split("|") + names[kind][-3:] * 2)
        form = rng.choice((forms + LOOPS.get(kind, "") * loops).split("|"))
        return f"({''.join(expression(c, depth - 1) if c in FORMS else c for c in form)})"

    parts = []
    for at, (event, trigger) in enumerate([("E", "F"), ("E", "G"), ("F", "G"), ("G", ""), ("G", "")]):
        inner = "".join(f'<dependsOn rule="R{each}"/>' for each in range(at))
        inner += code("when", expression("B", 1)) if rng.random() < 0.4 else ""
        kinds = rng.choices("AAABBIDTW", k=2)
        if rng.random() < 0.4:
            change = code("action", f"o{at}0 = {expression(kinds[0], 1)}")
            inner += f"<exception>{code('when', expression('B', 1))}{change}</exception>"
        action = " ".join(f"o{at}{n} = {expression(kind)}" for n, kind in enumerate(kinds))
        action += f" return {expression('B')}" if at in (0, 4) or rng.random() < 0.3 else ""
        parts += [rule(action, f"R{at}", at, event, f'eventTrigger="{trigger}"', inner), f'<output name="o{at}0"/>']
        for n, kind in enumerate(kinds):
            names[kind].append(f"(R{at}.o{at}{n} otherwise {expression(kind, 0)})")
    return pack(DECLARED, *parts)


def result_of(program, facts, as_of="2026-03-10"):
    try:
        return program.evaluate(program.validate(facts, now=NOW, as_of=as_of))
    except Refused as refusal:
        return refusal.message


def random_facts(rng):
    return {name: rng.choice(values) for name, values in VALUES.items()}


@pytest.mark.parametrize("seed", range(4))
def test_the_compiled_function_and_the_walk_write_the_same_bytes(seed, monkeypatch):
    rng, walks, tried = random.Random(seed), [], 0
    for _ in range(20):
        files = random_pack(rng, loops=False)
        cases = [(random_facts(rng), rng.choice(("2025-06-01", "2026-03-10"))) for _ in range(24)]
        cases += [(facts | {rng.choice([*VALUES]): None}, as_of) for facts, as_of in cases[:6]]
        with monkeypatch.context() as patch:
            patch.setattr(engine, "compile_plan", lambda *_: None)
            program = loader.load(files)
            walked = [jsonio.dumps(result_of(program, *case)) for case in cases]
        with monkeypatch.context() as patch:
            patch.setattr(engine, "Walk", lambda *args, walk=engine.Walk: walks.append(1) or walk(*args))
            program = loader.load(files)
            assert [jsonio.dumps(result_of(program, *case)) for case in cases] == walked
        tried += len(cases)
    assert len(walks) < tried * 0.7


@pytest.mark.parametrize("seed", range(4))
def test_no_missing_fact_could_have_changed_a_decision_and_the_listed_ones_settle_the_rest(seed):
    rng, seen = random.Random(seed), set()
    for _ in range(15):
        program = loader.load(random_pack(rng, loops=True))
        for _ in range(15):
            known = {name: value for name, value in random_facts(rng).items() if rng.random() < 0.75}
            if isinstance(early := result_of(program, known), str):
                continue
            seen.add(early.outcome)
            for _ in range(3):
                more = random_facts(rng)
                more = {name: more[name] for name in early.missing} if early.missing else more
                if isinstance(late := result_of(program, more | known), str):
                    continue
                assert late.outcome == early.outcome if not early.missing else late.outcome != "undetermined"
                assert early.outputs.items() <= late.outputs.items()
    assert seen == {"eligible", "ineligible", "undetermined"}
