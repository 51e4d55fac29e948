"""What the worst long text costs in each place of a request, beside prose. Run: python -m benchmarks.linear_work"""

import time
from itertools import count

from decisis.cli.output import print_table
from decisis.runtime.pipeline import InProcess
from schemas.jsonio import dumps
from tests.support.long_text import PLACES, RUNS, prose
from tests.support.replies import Replier, snap

SIZE = 60_000
_tries = count()


def main() -> None:
    pipeline = InProcess(Replier().ports)

    def cost(request) -> float:
        value, started = dumps({"request_id": "r1"} | request), time.process_time()
        list(pipeline.results([value]))
        return (time.process_time() - started) * 1000

    def least(place, make, size) -> float:
        """Each try has a text of its own, so that no cache answers."""
        return min(cost(place(f"{chr(97 + next(_tries) % 26)}{next(_tries)}{make(size)}")) for _ in range(3))

    rows = []
    for name, place in PLACES.items():
        ordinary = least(place, prose, SIZE)
        worst, run = max((least(place, make, SIZE), run) for run, make in RUNS.items())
        growth = worst / least(place, RUNS[run], SIZE // 4)
        rows.append([name, f"{ordinary:.1f}", run, f"{worst:.1f}", f"{worst / ordinary:.1f}", f"{growth:.1f}"])
    print_table((f"{SIZE} bytes in", "prose, ms", "worst run", "ms", "beside prose", "beside a quarter"), rows)
    print(f"A short application takes {min(cost(snap()) for _ in range(3)):.1f} ms.")


if __name__ == "__main__":
    main()
