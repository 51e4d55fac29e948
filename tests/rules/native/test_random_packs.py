"""Seeded packs of well-typed rules, on which the promises of the language must hold whatever the rules say."""

import random
from decimal import Decimal

import pytest

from rules import loader
from rules.native.arithmetic import Incomputable
from rules.native.run import Unknown
from rules.native.walk import Walk
from schemas import jsonio
from schemas.errors import Refused
from schemas.outside import Answer, Need
from tests.support.native import NOW, code, enum, interpreted, pack, rule

DECLARED = f"""<condition name="n" type="INTEGER"/><condition name="p" type="BOOLEAN"/>
    <condition name="s" type="AMOUNT" sensitive="true"/><condition name="e" type="ENUM">{enum("x y z")}</condition>
    <condition name="d" type="DATE"/><condition name="l" type="LIST"><item type="AMOUNT"/></condition>
    <condition name="r" type="RECORD"><field name="v" type="AMOUNT"/><field name="q" type="BOOLEAN"/></condition>
    <table name="band"><key name="k" type="INTEGER" match="from"/><column name="v" type="AMOUNT"/>
      <period endDate="2025-12-31"><row>0 | 1.50</row><row>2 | 7</row></period>
      <period effectiveDate="2026-01-01"><row>-5 | 3</row>
        <row provisional="Soon.">3 | 9 (8 to 9.50)</row></period></table>
    <table name="grid"><key name="k" type="ENUM"/><key name="f" type="BOOLEAN"/><column name="v" type="AMOUNT"/>
      <column name="w" type="DECIMAL"/><row>x | true | 1 | 0.5</row><row>x | false | 2 | 2</row>
      <row>y | true | 3 | 1.125</row><row>y | false | 4 | 0</row><row>z | true | 5 | 1</row></table>
    <table name="cap"><column name="v" type="AMOUNT"/><row>4.10</row></table>
    <function name="f"><param name="u" type="AMOUNT"/><body>t = u + cap() return max(t, u * 2)</body></function>
    <function name="g"><param name="u" type="BOOLEAN"/><body>t = u or p return t and a > 1</body></function>
    <condition name="o" type="AMOUNT" optional="true" absent="none"/>
    <condition name="u2" type="AMOUNT">
      <source name="bank"><param name="id">n</param><notFound>1</notFound></source></condition>
    <condition name="kin" type="LIST" key="id"><item type="RECORD"><field name="id" type="STRING"/>
      <field name="age" type="INTEGER"/><field name="ill" type="BOOLEAN" sensitive="true" absent="false"/>
      <field name="mate" type="STRING" refersTo="kin" optional="true"/>
      <field name="ups" type="LIST" absent="[]"><item type="STRING" refersTo="kin"/></field>
      <field name="pay" type="LIST"><item type="RECORD"><field name="v" type="AMOUNT" absent="2"/></item></field>
    </item></condition>
    <table name="top"><key name="k" type="ENUM" fallback="any"/><column name="v" type="AMOUNT" unlimited="true"/>
      <row>x | no limit</row><row>any | 2</row></table>
    <function name="h" citation="Act 2" endDate="2025-12-31"><param name="w" type="RECORD" of="kin"/>
      <body>w.age > n</body></function>
    <function name="h" citation="Act 3" effectiveDate="2026-01-01"><param name="w" type="RECORD" of="kin"/>
      <body>w.ill or w.age > 5</body></function>
    <refuse for="m in kin" fact="mate" when="m.mate == m and n == 3">Nobody is their own mate.</refuse>"""
ANN = {"id": 'a"n', "age": 1, "mate": "bo", "pay": [{"v": 3}, {}]}
BO = {"id": "bo", "age": 7, "ill": True, "mate": "none", "ups": ['a"n'], "pay": []}
STATUSES = ("ok", "ok", "ok", "not_found", "timeout")
AMOUNTS = [Decimal(each) for each in ("0", "1", "2.5", "-3.33", "4.10", "1234.56")]
VALUES = {
    **dict.fromkeys("abs", AMOUNTS),
    "n": [-1, 0, 2, 3],
    "p": [True, False],
    "e": ["x", "y", "z"],
    "d": ["2024-02-29", "2026-03-10"],
    "l": [[], [1, 2], [Decimal("0.5")]],
    "o": ["none", 3, " "],
    "kin": [[], [ANN, BO], [BO, ANN | {"mate": 'a"n'}], [ANN, BO, BO | {"id": "cy", "ups": ["bo"], "ill": False}]],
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
LISTS = {
    "A": "sum(k + A for k in l if k > A)|o otherwise A|min(A, top(T))|first(k for k in l if B) otherwise A|u2|"
    "sum(i.v for m in kin if M for i in m.pay if i.v > A)|{x: A, y: B}.x|sum(l + [A])",
    "B": "any(k > A for k in l)|all(k < A for k in l if B)|any(M for m in kin)|all(M for m in kin if M)|o == none|"
    "A <= top(T)|all(M for q in kin for m in q.ups)|o == A",
    "I": "count(m for m in kin if M)|first(m for m in kin if M).age otherwise I|count(unique(take(l, I) + l))",
}
# M is a boolean about the person m, and K a list of records.
FORMS["M"] = (
    "m.ill|(m.age > 2)|h(m)|(m.mate == none)|(m.mate.age == 7)|(m.mate.ill otherwise p)",
    "M and B|M or M|not M|if M then B else M|any(m in q.ups and q.age > I for q in kin)|m.mate in m.ups",
)
FORMS["K"] = ("[{id: m, v: m.age} for m in kin]", "[{id: m, v: I} for m in kin if M]")


def random_pack(rng, firm=False):
    names = {kind: [] for kind in FORMS}

    def expression(kind, depth=3):
        leaves, forms = FORMS[kind]
        if not depth or rng.random() < 0.25:
            return rng.choice(leaves.split("|") + names[kind][-3:] * 2)
        form = rng.choice((LISTS.get(kind, forms) if rng.random() < 0.3 else forms).split("|"))
        return f"({''.join(expression(c, depth - 1) if c in FORMS else c for c in form)})"

    parts = []
    for at, (event, trigger) in enumerate(
        [("E", "F"), ("E", ""), ("E", "G"), ("F", "G"), ("F", ""), ("G", ""), ("G", "")]
    ):
        each = at in (1, 4)
        test = "M" if each else "B"
        inner = "".join(f'<dependsOn rule="R{earlier}"/>' for earlier in range(at))
        inner += code("when", expression(test, 1)) if rng.random() < 0.4 else ""
        kinds = ["M", "A"] if each else rng.choices("AAABBIDTWK", k=2)
        if rng.random() < 0.4:
            change = code("action", f"o{at}0 = {expression(kinds[0], 1)}")
            inner += f"<exception>{code('when', expression(test, 1))}{change}</exception>"
        action = " ".join(f"o{at}{n} = {expression(kind)}" for n, kind in enumerate(kinds))
        action += f" return {expression(test)}" if at in (0, 6) or rng.random() < 0.3 else ""
        more = 'for="m in kin"' if each else f'eventTrigger="{trigger}"'
        more += f' restricted="true" shows="o{at}1"' * (rng.random() < 0.2)
        parts.append(rule(action, f"R{at}", at, event, more, inner))
        if each:
            names["M"].append(f"(m.o{at}0 otherwise true)")
            continue
        parts.append(f'<output name="o{at}0" restricted="true"/>')
        for n, kind in enumerate(kinds):
            names[kind].append(f"(R{at}.o{at}{n} otherwise {expression(kind, 0)})")
    policy = rng.choice(("review", "skip", "dead-letter"))
    review = f'<review showOutputs="true">Look.{code("when", "a > 2 and (p or s > 1)")}</review>' * (
        not firm and rng.random() < 0.3
    )
    parts += [f'<event name="{name}" onFailure="{policy}">{review * (name == "F")}</event>' for name in "EFG"]
    return pack(DECLARED.replace(' provisional="Soon.">3 | 9 (8 to 9.50)', ">3 | 9") if firm else DECLARED, *parts)


def result_of(program, facts, as_of="2026-03-10", status="ok", verdict=None):
    answers = []
    try:
        case = program.validate(facts, now=NOW, as_of=as_of)
        while isinstance(result := program.evaluate(case, answers, verdict), Need):
            answers += [Answer(call, status, NOW, fields={"u2": 4}) for call in result.calls]
    except Refused as refusal:
        return refusal.message
    return result


def random_facts(rng):
    return {name: rng.choice(values) for name, values in VALUES.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.exhaustive
def test_the_compiled_function_and_the_walk_write_the_same_bytes(seed, monkeypatch):
    """And the walk takes over only where it then meets a missing fact or a failed computation."""
    rng, events, compiled = random.Random(seed), [], 0
    for owner, event in ((Walk, "walk"), (Unknown, "trouble"), (Incomputable, "trouble")):
        monkeypatch.setattr(owner, "__init__", noting(owner.__init__, events, event))
    for _ in range(15):
        files = random_pack(rng)
        program, slow = loader.load(files), interpreted(files)
        for number in range(24):
            facts = random_facts(rng) | ({rng.choice([*VALUES]): None} if number > 18 else {})
            case = facts, rng.choice(("2025-06-01", "2026-03-10")), rng.choice(STATUSES), rng.choice((None, "approve"))
            events.clear()
            result = result_of(program, *case)
            if "walk" in events:
                assert "trouble" in events or isinstance(result, str) or case[2] == "timeout"
            compiled += "walk" not in events
            assert jsonio.dumps(result) == jsonio.dumps(result_of(slow, *case))
    assert compiled > 15 * 24 * 0.3


def noting(init, events, event):
    def noted(self, *args):
        events.append(event)
        init(self, *args)

    return noted


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.exhaustive
def test_no_missing_fact_could_have_changed_a_decision_and_the_listed_ones_settle_the_rest(seed):
    rng, seen = random.Random(seed), set()
    for _ in range(15):
        program = loader.load(random_pack(rng, firm=True))
        for _ in range(15):
            known = {name: value for name, value in random_facts(rng).items() if rng.random() < 0.75 or name == "o"}
            if isinstance(early := result_of(program, known), str):
                continue
            seen.add(early.outcome)
            for _ in range(3):
                more = random_facts(rng)
                more = {name: more[name] for name in early.missing} if early.missing else more
                if isinstance(late := result_of(program, more | known), str):
                    continue
                assert late.outcome == early.outcome if not early.missing else late.outcome != "undetermined"
                assert all(late.outputs[k] == v for k, v in early.outputs.items() if type(v) is not list)
    assert seen == {"eligible", "ineligible", "undetermined"}
