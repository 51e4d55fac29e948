"""The engine alone, beside GoRules ZEN: facts as JSON bytes in, a traced decision as JSON bytes out.

    python -m benchmarks.engine [--rounds 15] [--json]

Both decide the 400 snap-ny cases, and their outputs are checked equal first. Rounds are interleaved, and each figure
is the median of decisions per CPU-second, over all threads. ZEN runs one expression node from a precompiled static
loader; it is timed singly and in batches, and the better counts. ZEN validates nothing and gives no reasons.
"""

import argparse
import json
import statistics
import time
from datetime import UTC, datetime
from decimal import Decimal

import zen

from rules import loader
from schemas import jsonio

TARGET = 2.5
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def limit(share, rounding="ceil"):
    return f"{rounding}($.yearly * {share} / 12) + $.beyond * {rounding}($.further * {share} / 12)"


# The logic of snap-ny. A list holds a figure for each of FY2024 to FY2027.
SNAP = {
    "y": "day >= 20261001 ? 3 : day >= 20251001 ? 2 : day >= 20241001 ? 1 : 0",
    "beyond": "max([household_size - 8, 0])",
    "further": "[5140, 5380, 5500, 5680][$.y]",
    "yearly": "[14580, 15060, 15650, 15960][$.y] + $.further * (household_size - $.beyond - 1)",
    "gross_income": "max([earned_income + unearned_income - child_support_paid, 0])",
    "earned_income_deduction": "earned_income * 0.2",
    "standard_deduction": """(household_size < 4 ? [198, 204, 209, 217] : household_size == 4 ? [208, 217, 223, 229]
        : household_size == 5 ? [244, 254, 261, 268] : [279, 291, 299, 308])[$.y]""",
    "medical_deduction": "elderly_or_disabled ? max([medical_cost - 35, 0]) : 0",
    "adjusted": """max([$.gross_income - $.earned_income_deduction - $.standard_deduction - dependent_care_cost
        - $.medical_deduction, 0])""",
    "utility_allowance": """utility_class == 'none' ? 0 : (utility_class == 'phone' ? [31, 31, 32, 33]
        : utility_class == 'limited'
        ? (region == 'nyc' ? [391, 408, 419, 434] : region == 'nassau_suffolk' ? [363, 378, 388, 402]
            : [332, 346, 355, 368])
        : (region == 'nyc' ? [992, 1034, 1062, 1100] : region == 'nassau_suffolk' ? [923, 962, 988, 1023]
            : [819, 854, 877, 908]))[$.y]""",
    "excess": "max([shelter_cost + $.utility_allowance - $.adjusted / 2, 0])",
    "shelter_deduction": "elderly_or_disabled ? $.excess : min([$.excess, [672, 712, 744, 769][$.y]])",
    "net_income": "round(round(max([$.adjusted - $.shelter_deduction, 0]), 2))",
    "limit": f"""elderly_or_disabled or dependent_care_cost > 0 ? {limit(2, "round")}
        : earned_income > 0 ? {limit(1.5)} : {limit(1.3)}""",
    "categorically_eligible": "$.gross_income <= $.limit",
    "passes_financial_tests": f"""$.categorically_eligible or ((elderly_or_disabled or $.gross_income <= {limit(1.3)})
        and $.net_income <= {limit(1)}
        and assets <= (elderly_or_disabled ? [4250, 4500, 4500, 4750] : [2750, 3000, 3000, 3000])[$.y])""",
    "full": """($.y == 0 ? [291, 535, 766, 973, 1155, 1386, 1532, 1751]
        : $.y == 1 ? [292, 536, 768, 975, 1158, 1390, 1536, 1756]
        : $.y == 2 ? [298, 546, 785, 994, 1183, 1421, 1571, 1789]
        : [306, 562, 808, 1023, 1217, 1463, 1616, 1841])[household_size - $.beyond - 1]
        + ($.beyond > 0 ? $.beyond * [219, 220, 218, 225][$.y] : 0)""",
    "max_allotment": "$.y < 2 ? $.full : min([$.full, $.y == 2 ? 3777 : 3887])",
    "monthly_benefit": """$.passes_financial_tests
        ? max([$.max_allotment - ceil($.net_income * 0.3), household_size <= 2 ? [23, 23, 24, 25][$.y] : 0]) : 0""",
    "eligible": "$.passes_financial_tests and $.monthly_benefit > 0",
}


def zen_engine():
    expressions = [{"id": key, "key": key, "value": " ".join(value.split())} for key, value in SNAP.items()]
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "snap", "name": "snap", "type": "expressionNode", "content": {"expressions": expressions}},
    ]
    graph = {"nodes": nodes, "edges": [{"id": "edge", "sourceId": "in", "targetId": "snap"}]}
    return zen.ZenEngine({"loader": {"type": "static", "content": {"snap": graph}}})


def snap():
    files = loader.read_pack(loader.SHIPPED / "snap-ny")
    return loader.load(files), [jsonio.loads(line) for line in files["cases.jsonl"].splitlines()]


def contenders():
    """Each decides every case once, and gives the traces as bytes."""
    (program, cases), engine = snap(), zen_engine()
    ours = [(jsonio.dumps_numbers(case["facts"]), case["as_of"]) for case in cases]
    theirs = [jsonio.dumps_numbers(case["facts"] | {"day": int(case["as_of"].replace("-", ""))}) for case in cases]
    batch = [{"key": "snap", "context": facts} for facts in theirs]
    traced = {"trace": True}

    def decide(facts, as_of):
        case = program.validate(jsonio.loads(facts), now=NOW, as_of=as_of)
        return jsonio.dumps((case, program.evaluate(case)))

    return {
        "decisis": lambda: [decide(facts, as_of) for facts, as_of in ours],
        "zen": lambda: [jsonio.dumps(engine.evaluate("snap", facts, traced)) for facts in theirs],
        "zen_batch": lambda: [jsonio.dumps(each["data"]) for each in engine.evaluate_batch(batch, traced)],
    }


def parts():
    """Our four steps, each on its own over every case."""
    program, cases = snap()
    sent = [jsonio.dumps_numbers(case["facts"]) for case in cases]

    def validate():
        return [program.validate(case["facts"], now=NOW, as_of=case["as_of"]) for case in cases]

    checked = validate()
    traces = [(case, program.evaluate(case)) for case in checked]
    return {
        "decode": lambda: list(map(jsonio.loads, sent)),
        "validate": validate,
        "evaluate": lambda: list(map(program.evaluate, checked)),
        "encode": lambda: list(map(jsonio.dumps, traces)),
    }


def check_equal(runs):
    for peer in ("zen", "zen_batch"):
        for ours, theirs in zip(runs["decisis"](), runs[peer](), strict=True):
            evaluation, answer = jsonio.loads(ours)[1], jsonio.loads(theirs)
            expected = evaluation["outputs"] | {"eligible": evaluation["outcome"] == "eligible"}
            differing = [name for name, value in expected.items() if Decimal(value) != answer["result"][name]]
            if differing or not answer["trace"]:
                raise SystemExit(f"{peer} differs on {differing or 'its trace'}: {ours.decode()}")


def median_rates(runs, rounds):
    rates = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            start = time.process_time()
            count = sum(len(run()) for _ in range(3))
            rates[name].append(count / (time.process_time() - start))
    return {name: round(statistics.median(each)) for name, each in rates.items()}


def measure(rounds=15):
    runs = contenders()
    check_equal(runs)
    medians = median_rates(runs, rounds)
    ratio = medians["decisis"] / max(medians["zen"], medians["zen_batch"])
    return {
        "per_cpu_second": medians,
        "ratio": round(ratio, 2),
        "target": TARGET,
        "met": ratio >= TARGET,
        "profile_us": {name: round(1e6 / rate, 1) for name, rate in median_rates(parts(), rounds).items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    result = measure(arguments.rounds)
    if arguments.json:
        print(json.dumps(result))
        return
    for name, rate in result["per_cpu_second"].items():
        print(f"{name:<10} {rate:>8,} decisions per CPU-second")
    print("Ours, in microseconds:", ", ".join(f"{name} {each}" for name, each in result["profile_us"].items()))
    print(f"{result['ratio']}x ZEN's better mode; the target of {TARGET}x is {'met' if result['met'] else 'MISSED'}")


if __name__ == "__main__":
    main()
