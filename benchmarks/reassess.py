"""A mass change beside the pipeline's plain rate, in one run.

    python -m benchmarks.reassess [--cases 100000] [--fused]

It starts its own stack, and needs an idle machine. The plain rate is that at which cases are first decided, each with
its period of twelve months. Both runs are as long, since ClickHouse's merges cost more as one goes on. During the mass
change, one live request is sent every five seconds, to show its wait.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.figures import report
from benchmarks.rig import running
from decisis.operations import submit
from infra.local.stack import LocalStack
from tests.support import population
from tests.support.cases import AFTER, BEFORE, OCTOBER, PERIOD
from tests.support.native import NOW
from tests.support.snap import shipped

TARGET = 0.7
WARM_UP = 500


def cases(number):
    """Eligible households, so that every one is open."""
    program, chosen = shipped("snap-ny"), []
    for request in population.applications(4 * min(number, 5000), seed=1):
        case = program.validate(request["facts"], now=NOW, as_of=PERIOD["from"])
        if program.evaluate(case).outcome == "eligible":
            chosen.append(request | {"program": "snap-county", "as_of": PERIOD["from"], "period": PERIOD})
    for place in range(number):
        request = chosen[place % len(chosen)] | {"subject_id": f"case-{place}", "event": "ApplicationSubmitted"}
        yield population.encode(request)


def decisis(rig, *arguments):
    if rig.start("decisis", *map(str, arguments)).wait():
        raise SystemExit((rig.settings.home / "log").read_text()[-3000:])


def reassess(rig, *options):
    """Its figures, with the largest memory of the command and of any worker in each half of the run."""
    before, started, memory = rig.cpu(), time.monotonic(), []
    process = rig.start("decisis", *OCTOBER, "--json", *options, stdout=subprocess.PIPE)
    while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        memory.append((process.memory_info().rss, max(each.memory_info().rss for each in rig.processes.values())))
        time.sleep(0.2)
    seconds, totals = time.monotonic() - started, json.loads(process.stdout.read())["totals"]
    spent, number = rig.cpu(before) | {"reassess": ended[2].ru_utime + ended[2].ru_stime}, totals["cases"]
    if set(totals["results"]) - {"gains", "loses", "unchanged"}:
        raise SystemExit(f"Not every case was reassessed: {totals}")
    halves = (memory[: len(memory) // 2], memory[len(memory) // 2 :])
    return {
        "cases": number,
        "per_second": number / seconds,
        "with_servers": number / sum(spent.values()),
        **{f"command_mb:{n}": max(own for own, _ in half) / 2**20 for n, half in enumerate(halves, 1)},
        **{f"worker_mb:{n}": max(worker for _, worker in half) / 2**20 for n, half in enumerate(halves, 1)},
        **{f"us:{name}": cpu / number * 1e6 for name, cpu in spent.items()},
    }


def time_live_requests(settings, stop, waits):
    (request,) = population.applications(1, seed=2)
    for number in count():
        started = time.monotonic()
        list(submit.wait(settings, submit.send(settings, [population.encode(request | {"request_id": f"l{number}"})])))
        waits.append(time.monotonic() - started)
        if stop.wait(5):
            return


def measure(stack, number, contender):
    with running(stack, contender, list(population.requests(500, seed=3)), warm_up=WARM_UP) as rig:
        decisis(rig, "rules", "publish", BEFORE)
        one_day = rig.throughput(min(number, 10_000))
        rig.use(cases(number))
        rig.throughput(WARM_UP)
        plain = rig.throughput(number - WARM_UP)
        decisis(rig, "rules", "publish", AFTER)
        decisis(rig, "rollout", "start", "snap-county", "--all-tenants")
        decisis(rig, "rollout", "promote", "snap-county", "--all-tenants", "--full", "--force", "--reason", "October")
        dry = reassess(rig, "--dry-run")
        stop, waits = threading.Event(), []
        live = threading.Thread(target=time_live_requests, args=(rig.settings, stop, waits))
        live.start()
        try:
            real = reassess(rig, "--rate", "1000000")
        finally:
            stop.set()
            live.join()
    stored = {"median": median(waits), "longest": max(waits)}
    figures = {"plain": plain, "dry_run": dry, "reassess": real, "seconds_until_a_live_request_is_stored": stored}
    report(
        "Cases reassessed / first decided, a second",
        real["per_second"] / plain["per_second"],
        least=TARGET,
        figures=figures,
    )
    report(
        "The same / requests with no period", real["per_second"] / one_day["per_second"], figures={"one day": one_day}
    )
    report("Cases reassessed / first decided, for each CPU-second", real["with_servers"] / plain["with_servers"])
    for name in ("command_mb", "worker_mb"):
        report(f"{name}, second half / first", real[f"{name}:2"] / real[f"{name}:1"], most=1.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--fused", action="store_true")
    options = parser.parse_args()
    if options.cases < 2 * WARM_UP:
        parser.error(f"--cases is from {2 * WARM_UP} up")
    with tempfile.TemporaryDirectory(prefix="decisis-bench-") as folder:
        stack = LocalStack(Path(folder, "stack"))
        try:
            stack.start()
            measure(stack, options.cases, "fused" if options.fused else "staged")
        finally:
            stack.stop()


if __name__ == "__main__":
    main()
