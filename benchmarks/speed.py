"""`make bench`: each speed target, measured beside its peer in one run, as medians of interleaved rounds.

    python -m benchmarks.speed [ROW ...] [--rounds 3] [--requests 20000] [--million 1000000]

The rows are engine, households, start, throughput, latency and growth. It starts its own stack, on an idle machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks import engine, households, rig
from infra.local.stack import LocalStack
from tests.support import population

ROWS = ("engine", "households", "start", "throughput", "latency", "growth")
EXAMPLES = Path(__file__).parents[1] / "examples"
NO_RULES = "version = 1\n[defaults.guardrail]\nidentifiers = []\n"
LATENCY_SECONDS = 8


def report(measure, ratio, met, target, **figures):
    print(f"\n{measure}: {ratio:.2f} (target {target}): {'met' if met else 'MISSED'}")
    for name, value in figures.items():
        print(f"  {name}: {json.dumps(value)}", flush=True)


def interleaved(rounds, runs):
    """`runs` gives, by name, a function that returns a dict of figures. Returns the median of each figure."""
    seen = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for name, run in runs.items():
            for figure, value in run().items():
                seen[name][figure].append(value)
    return {name: {k: round(statistics.median(v), 1) for k, v in figures.items()} for name, figures in seen.items()}


def start():
    def timed(*command):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return {"ms": (time.perf_counter() - began) * 1000}

    decisis = Path(sys.executable).with_name("decisis")
    found = interleaved(
        15,
        {
            "decide": lambda: timed(decisis, "decide", EXAMPLES / "application.json"),
            "import": lambda: timed(sys.executable, "-c", "import pydantic, lxml.etree"),
        },
    )
    ratio = found["decide"]["ms"] / found["import"]["ms"]
    report("`decide` on one request / importing pydantic and lxml", ratio, ratio <= 4, "4 or less", **found)


class Contest:
    """Contenders that take turns. Each is started once, and idles during the turns of the others."""

    def __init__(self, stack, samples, options):
        self._stack, self._samples, self._options = stack, samples, options
        self.peak = None

    def throughput(self):
        count = self._options.requests
        with ExitStack() as held:
            rigs = {name: self._start(held, name) for name in ("staged", "ceiling", "fused", "faust")}
            # Not the target's ceiling, but it shows how much of the gap is only the size of an envelope.
            envelopes = rigs["staged"].messages("evaluated")
            rigs["ceiling, passing envelopes"] = self._start(held, "ceiling", samples=envelopes)
            sizes = {"faust": count // 4, "ceiling": count * 4}
            runs = {name: lambda r=r, n=name: r.throughput(sizes.get(n, count)) for name, r in rigs.items()}
            found = interleaved(self._options.rounds, runs)
        self.peak = found["staged"]["per_second"]
        rate = {name: figures["per_cpu_second"] for name, figures in found.items()}
        for ours, peer, least in (("staged", "ceiling", 0.15), ("staged", "faust", 4), ("fused", "staged", 1.3)):
            ratio = rate[ours] / rate[peer]
            shown = {name: figures for name, figures in found.items() if name.startswith((ours, peer))}
            report(f"Decisions per CPU-second, {ours} / {peer}", ratio, ratio >= least, f"{least} or more", **shown)

    def latency(self):
        empty = self._stack.home / "no-rules.toml"
        empty.write_text(NO_RULES)
        with ExitStack() as held:
            rigs = {
                "staged": self._start(held, "staged", {"DECISIS_TENANTS_FILE": str(EXAMPLES / "tenants.toml")}),
                "ceiling": self._start(held, "ceiling"),
                "no rules": self._start(held, "staged", {"DECISIS_TENANTS_FILE": str(empty)}),
            }
            rate = round((self.peak or rigs["staged"].throughput(self._options.requests)["per_second"]) / 2)
            runs = {name: lambda r=r: r.latency(rate, LATENCY_SECONDS) for name, r in rigs.items()}
            found = interleaved(self._options.rounds, runs)
        ratio = found["staged"]["p99_ms"] / found["ceiling"]["p99_ms"]
        report(f"p99 at {rate} a second, staged / ceiling", ratio, ratio <= 2, "2 or less", **found)
        ratio = found["staged"]["p95_ms"] / found["no rules"]["p95_ms"]
        report("p95, the guardrail's rules / none", ratio, ratio <= 1.15, "1.15 or less")

    def growth(self):
        """One run: its first tenth, beside the whole of it."""
        count = self._options.million
        with ExitStack() as held:
            staged = self._start(held, "staged")
            tenths = []
            for tenth in range(1, 11):
                tenths.append(staged.throughput(count // 10))
                print(f"{count // 10 * tenth:,}:", {k: round(v) for k, v in tenths[-1].items()}, file=sys.stderr)
            on_disk = staged.bytes_per_request()
        costs = [1e6 / tenth["per_cpu_second"] for tenth in tenths]
        memory = [round(tenth["worker_mb"]) for tenth in tenths]
        ratio = statistics.mean(costs) / costs[0]
        measure = f"{count:,} requests / {count // 10:,}"
        report(f"CPU per request, {measure}", ratio, ratio <= 1.25, "1.25 or less", us_by_tenth=list(map(round, costs)))
        ratio = max(memory) / memory[0]
        met = ratio <= 1.25 and max(memory) < 300
        report(f"Worker memory, {measure}", ratio, met, "1.25 or less, under 300 MB", mb=memory, bytes_on_disk=on_disk)

    def _start(self, held, contender, environment=None, samples=None):
        return held.enter_context(rig.running(self._stack, contender, samples or self._samples, environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--million", type=int, default=1_000_000)
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    rows = options.rows or ROWS
    if unknown := set(rows) - set(ROWS):
        parser.error(f"no row is named {unknown.pop()}")
    if "engine" in rows:
        found = engine.measure()
        figures = {name: found[name] for name in ("per_cpu_second", "profile_us")}
        report("The engine alone / ZEN", found["ratio"], found["met"], "2.5 or more", **figures)
    if "households" in rows:
        found = households.measure()
        measure = f"The engine, a {found['households']} household in snap-us / a snap-ny request"
        report(measure, found["ratio"], found["met"], f"{households.TARGET} or less", profile_us=found["profile_us"])
    if "start" in rows:
        start()
    if on_services := [row for row in ROWS[3:] if row in rows]:
        with tempfile.TemporaryDirectory(prefix="decisis-bench-") as home:
            stack = LocalStack(Path(home))
            try:
                stack.start()
                contest = Contest(stack, list(population.requests(50_000, seed=1)), options)
                for row in on_services:
                    getattr(contest, row)()
            finally:
                stack.stop()


if __name__ == "__main__":
    main()
