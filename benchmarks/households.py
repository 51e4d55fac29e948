"""What a household costs the engine in snap-us, person by person, beside a request to snap-ny, which has only totals.

    python -m benchmarks.households [--rounds 15]

Each goes from facts as JSON bytes to a traced decision as JSON bytes. The households are USDA's real ones, from
../shared/cases/snap-qc.jsonl. Without that file they are the pack's own cases, which are larger and harder.
"""

import argparse
import json
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path

from rules import loader
from schemas import jsonio

TARGET = 4
NOW = datetime(2026, 1, 1, tzinfo=UTC)
REAL = Path(__file__).parents[2] / "shared/cases/snap-qc.jsonl"


def steps(name, lines=None):
    """The whole, and each of its four parts, as a function that does it once for every case."""
    files = loader.read_pack(loader.SHIPPED / name)
    program, cases = loader.load(files), [jsonio.loads(line) for line in (lines or files["cases.jsonl"]).splitlines()]
    sent = [(jsonio.dumps_numbers(case["facts"]), case["as_of"]) for case in cases]

    def decide(facts, as_of):
        case = program.validate(jsonio.loads(facts), now=NOW, as_of=as_of)
        return jsonio.dumps((case, program.evaluate(case)))

    def validate():
        return [program.validate(case["facts"], now=NOW, as_of=case["as_of"]) for case in cases]

    checked = validate()
    traces = [(case, program.evaluate(case)) for case in checked]
    return {
        "whole": lambda: [decide(*each) for each in sent],
        "decode": lambda: [jsonio.loads(facts) for facts, _ in sent],
        "validate": validate,
        "evaluate": lambda: list(map(program.evaluate, checked)),
        "encode": lambda: list(map(jsonio.dumps, traces)),
    }


def median_microseconds(runs, rounds):
    """Of CPU for each case, in interleaved rounds."""
    costs = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            start = time.process_time()
            count = sum(len(run()) for _ in range(3))
            costs[name].append(1e6 * (time.process_time() - start) / count)
    return {name: round(statistics.median(each), 1) for name, each in costs.items()}


def measure(rounds=15):
    packs = {"snap-us": steps("snap-us", REAL.read_bytes() if REAL.exists() else None), "snap-ny": steps("snap-ny")}
    costs = median_microseconds({(pack, part): run for pack in packs for part, run in packs[pack].items()}, rounds)
    ratio = costs["snap-us", "whole"] / costs["snap-ny", "whole"]
    return {
        "households": "real" if REAL.exists() else "synthetic",
        "ratio": round(ratio, 2),
        "met": ratio <= TARGET,
        "profile_us": {pack: {part: costs[pack, part] for part in packs[pack]} for pack in packs},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15)
    print(json.dumps(measure(parser.parse_args().rounds), indent=2))


if __name__ == "__main__":
    main()
