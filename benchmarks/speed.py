"""`make bench`: each speed target, measured beside its peer in one run, as medians of interleaved rounds.

    python -m benchmarks.speed [ROW ...]

    engine, households   the rule engine alone, beside ZEN; a household of people beside one of totals
    start                `decisis decide` on one request, beside the first release's
    throughput           decisions per CPU-second, staged and fused, beside the first release
    latency              p99 at half of the first release's peak
    rate                 the highest rate at which the p99 stays under 310 ms
    idle                 CPU with nothing to do
    http                 p99 of POST /v1/decisions, with and without a backlog on intake
    guardrail            p95 with the guardrail's rules and with none
    peers                the ceiling and Faust
    growth               CPU and memory over a million requests

It starts its own stack, and needs an idle machine and the repository's history.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import engine, households
from benchmarks.contest import ROWS as ON_SERVICES
from benchmarks.contest import Contest
from benchmarks.figures import Figures, report
from benchmarks.rig import ROOT
from infra.local.stack import LocalStack
from tests.promises.installation import first_release
from tests.support import population

ROWS = ("engine", "households", "start", *ON_SERVICES)


def start(release, rounds):
    def timed(source, *arguments):
        began, variables = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=source, env=variables)
        return {"ms": (time.perf_counter() - began) * 1000}

    decide, figures = ("-m", "decisis", "decide", "examples/application.json"), Figures()
    for _ in range(rounds):
        figures.add("decide", timed(ROOT, *decide))
        figures.add("release", timed(release, *decide))
        figures.add("import", timed(ROOT, "-c", "import pydantic, lxml.etree"))
    found = figures.medians()
    report(
        "`decide` on one request / the release's", found["decide"]["ms"] / found["release"]["ms"], most=1, figures=found
    )
    report("The same / importing pydantic and lxml", found["decide"]["ms"] / found["import"]["ms"], most=4)


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    for name, default, meaning in (
        ("--rounds", 3, "turns for each contender"),
        ("--requests", 20_000, "in one measure of throughput"),
        ("--warm-up", 2000, "requests before each turn"),
        ("--seconds", 8, "of one measure of latency or of idling"),
        ("--steps", 4, "of the search for the highest rate"),
        ("--backlog", 100_000, "requests on intake, for the row http"),
        ("--million", 1_000_000, "requests, for the row growth"),
    ):
        parser.add_argument(name, type=int, default=default, help=f"{meaning} ({default:,})")
    options = parser.parse_args()
    options.rows = options.rows or ROWS
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {unknown.pop()}")
    return options


def main():
    options = read_options()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    if "engine" in options.rows:
        found = engine.measure(5 * options.rounds)
        figures = {name: found[name] for name in ("per_cpu_second", "profile_us")}
        report("The engine alone / ZEN", found["ratio"], least=engine.TARGET, figures=figures)
    if "households" in options.rows:
        found = households.measure()
        measure = f"The engine, a {found['households']} household in snap-us / a snap-ny request"
        report(measure, found["ratio"], most=households.TARGET, figures=found["profile_us"])
    if not {"start", *ON_SERVICES}.intersection(options.rows):
        return
    with tempfile.TemporaryDirectory(prefix="decisis-bench-") as folder:
        release = first_release(Path(folder, "release"))
        if "start" in options.rows:
            start(release, 5 * options.rounds)
        if set(ON_SERVICES).intersection(options.rows):
            stack = LocalStack(Path(folder, "stack"))
            try:
                stack.start()
                Contest(stack, release, list(population.requests(50_000, seed=1)), options).run()
            finally:
                stack.stop()


if __name__ == "__main__":
    main()
