"""Sends requests through real servers and workers while it breaks them, then checks each. See docs/faults.md."""

import argparse
import gc
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from schemas.errors import Unavailable, UsageError
from tests.chaos.checker import KINDS
from tests.chaos.crew import Broken
from tests.chaos.run import Report, run
from tests.chaos.schedule import schedule


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000, help="send at least this many (default: 100,000)")
    parser.add_argument("--seed", type=int, default=1, help="fixes the requests and the faults (default: 1)")
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1, help="with 3, each is killed in turn")
    parser.add_argument("--short", action="store_true", help="fewer faults, though some of every kind")
    parser.add_argument("--keep", action="store_true", help="keep the data and logs of a run that passes, too")
    options = parser.parse_args()
    if options.requests < 1:
        parser.error("--requests must be 1 or more")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Leave by stopping what has been started.
        signal.signal(number, lambda received, _: sys.exit(128 + received))

    gc.set_threshold(200_000, 50, 100)  # Nearly all that a run makes stays to its end.
    home, started, ok = Path(tempfile.mkdtemp(prefix="decisis-chaos-")), time.monotonic(), False

    def say(line: str) -> None:
        print(f"{time.monotonic() - started:5.0f} s  {line}", flush=True)

    faults = schedule(options.requests, options.seed, brokers=options.brokers, short=options.short)
    say(f"Seed {options.seed}: {options.requests:,} requests and {len(faults)} faults, in {home}")
    try:
        report = run(home, options.requests, options.seed, faults, options.brokers, say)
        ok = report.ok
        print(summary(report))
    except (Broken, Unavailable, UsageError) as error:
        print(error, file=sys.stderr)
    say("PASSED" if ok else f"FAILED. To look into it: DECISIS_HOME={home} decisis up --no-workers")
    if ok and not options.keep:
        shutil.rmtree(home)
    return 0 if ok else 1


def summary(report: Report) -> str:
    def tally(counts):
        return f"{counts.total():,}: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())

    found = Counter(finding.kind for finding in report.findings)
    lines = ["", f"Acknowledged {tally(report.sent)}", f"Stored {tally(report.stored)}"]
    lines += [f"Dead letters {tally(report.letters)}", f"Erased {tally(report.erased)}"]
    lines += [f"Sent before the upgrade had ended: {report.early:,}"]
    lines += [f"Repeats that the registrar passed over: {report.repeats:,}", ""]
    for kind, meaning in KINDS.items():
        lines.append(f"{found[kind]:>7,} {kind:<16}{meaning}")
        lines += [f"{'':>10}{f.where}: {f.what}" for f in report.findings if f.kind == kind][:10]
    lines.append("")
    for proof, printed in report.proofs.items():
        figures = ", ".join(f"{name} {value:,}" for name, value in printed.items() if type(value) is int)
        lines.append(f"decisis {proof}: {figures}")
    return "\n".join([*lines, *report.problems, ""])


if __name__ == "__main__":
    sys.exit(main())
