"""The rows of `make bench` that need servers.

In each round every contender has a turn: it is started, measured for each row that concerns it, and stopped. So no
contender idles at another's cost.
"""

import statistics
import time
from collections import defaultdict

from benchmarks import rig
from benchmarks.figures import Figures, line, report

ROWS = ("throughput", "latency", "rate", "idle", "http", "guardrail", "peers", "growth")
LIMIT_MS = 310
HTTP_RATE = 50

_NO_RULES = "version = 1\n[defaults.guardrail]\nidentifiers = []\n"
_TURNS = {
    "throughput": {"release": ["throughput"], "staged": ["throughput"], "fused": ["throughput"]},
    "latency": {"release": ["throughput", "latency"], "staged": ["latency"], "fused": ["latency"]},
    "rate": {"staged": ["throughput", "rate"], "fused": ["throughput", "rate"]},
    "idle": {"release": ["idle"], "staged": ["idle"]},
    "http": {"staged": ["http"]},
    "guardrail": {"rules": ["guardrail"], "no rules": ["guardrail"]},
    "peers": {"staged": ["throughput", "latency"], "ceiling": ["throughput", "latency"], "faust": ["throughput"]},
}
"""For each row, what is measured of whom."""
_CONTENDERS = ("release", "staged", "fused", "ceiling", "faust", "rules", "no rules")
_MEASURES = ("throughput", "latency", "guardrail", "rate", "idle", "http")


class Contest:
    def __init__(self, stack, release, samples, options):
        self._stack, self._release, self._samples, self._options = stack, release, samples, options
        self._figures = defaultdict(Figures)
        self._half_peak = self._gentle_rate = None
        self._began = time.monotonic()

    def run(self):
        rows = self._options.rows
        wanted = {(who, what) for row in rows for who, all_of in _TURNS.get(row, {}).items() for what in all_of}
        if wanted:
            with self._running("ceiling") as warming:  # or the first contender would pay for the broker's compiler
                warming.throughput(2 * self._options.requests)
        for number in range(1, self._options.rounds + 1):
            for contender in _CONTENDERS:
                if measures := [measure for measure in _MEASURES if (contender, measure) in wanted]:
                    self._turn(number, contender, measures)
        found = {measure: figures.medians() for measure, figures in self._figures.items()}
        for row in (row for row in _TURNS if row in rows):
            self._report(row, found)
        if "growth" in rows:
            self._growth()

    def _turn(self, number, contender, measures):
        with self._running(contender) as running:
            for measure in measures:
                figures = getattr(self, f"_{measure}")(contender, running)
                self._figures[measure].add(contender, figures)
                elapsed = time.monotonic() - self._began
                print(f"[{elapsed:4.0f} s] round {number}, {contender}, {measure}: {line(figures)}", flush=True)

    def _running(self, contender):
        options = {"warm_up": self._options.warm_up // (4 if contender == "faust" else 1)}
        if contender == "release":
            options["source"] = self._release
        elif contender.endswith("rules"):
            tenants = rig.ROOT / "examples" / "tenants.toml"
            if contender == "no rules":
                (tenants := self._stack.home / "no-rules.toml").write_text(_NO_RULES)
            contender, options["environment"] = "staged", {"DECISIS_TENANTS_FILE": str(tenants)}
        return rig.running(self._stack, contender, self._samples, **options)

    def _throughput(self, contender, running):
        return running.throughput(int(self._options.requests * {"faust": 0.2, "ceiling": 4}.get(contender, 1)))

    def _latency(self, contender, running):
        """At half of the first peak that was measured: the release's, if it takes part."""
        self._half_peak = self._half_peak or round(self._peak(contender) / 2)
        return running.latency(self._half_peak, self._options.seconds)

    def _rate(self, contender, running):
        """Halves the range between nothing and the contender's peak. Gives the highest rate that passed."""
        low, high, best = 0, self._peak(contender), {"per_second": 0}
        for _ in range(self._options.steps):
            rate = (low + high) / 2
            if (p99 := running.latency(rate, self._options.seconds)["p99_ms"]) < LIMIT_MS:
                low, best = rate, {"per_second": rate, "p99_ms": p99}
            else:
                high = rate
        return best

    def _guardrail(self, contender, running):
        """The first turn finds the rate, by halving it until the cores are a third idle."""
        if self._gentle_rate is None:
            self._gentle_rate = 800
            while self._gentle_rate > 25 and running.latency(self._gentle_rate, 2)["idle_percent"] < 100 / 3:
                self._gentle_rate //= 2
        return running.latency(self._gentle_rate, self._options.seconds)

    def _idle(self, contender, running):
        return running.idle(self._options.seconds)

    def _http(self, contender, running):
        return running.http(HTTP_RATE, self._options.seconds, self._options.backlog)

    def _peak(self, contender):
        return self._figures["throughput"].medians()[contender]["per_second"]

    def _report(self, row, found):
        def compare(title, measure, figure, ours, peer, show=True, **target):
            shown = {name: found[measure][name] for name in (ours, peer)}
            ratio = shown[ours][figure] / shown[peer][figure]
            report(f"{title}, {ours} / {peer}", ratio, figures=shown if show else None, **target)

        per_cpu = "Decisions per CPU-second of our processes", "throughput", "per_cpu_second"
        p99 = f"p99 at {self._half_peak} a second", "latency", "p99_ms"
        if row == "throughput":
            compare(*per_cpu, "staged", "release", least=2)
            compare("The same, counting the servers", row, "with_servers", "staged", "release", show=False, least=1.7)
            compare(*per_cpu, "fused", "staged")
        elif row == "latency":
            compare(*p99, "staged", "release", most=0.25)
            compare(*p99, "fused", "release")
        elif row == "rate":
            for name, figures in found[row].items():
                report(f"The highest rate with a p99 under {LIMIT_MS} ms, {name}", figures["per_second"])
        elif row == "idle":
            report("Idle workers, percent of a core", found[row]["staged"]["percent"], most=5, figures=found[row])
        elif row == "http":
            ratio = found[row]["staged"]["backlog_p99_ms"] / found[row]["staged"]["p99_ms"]
            title = f"p99 of POST /v1/decisions at {HTTP_RATE} a second, a backlog of {self._options.backlog:,} / none"
            report(title, ratio, most=3, figures=found[row])
        elif row == "guardrail":
            compare(f"p95 at {self._gentle_rate} a second", row, "p95_ms", "rules", "no rules", most=1.15)
            report("The cores' idle share in that row, in percent", found[row]["rules"]["idle_percent"], least=30)
        else:
            compare(*per_cpu, "staged", "ceiling")
            compare(*per_cpu, "staged", "faust", least=4)
            compare(*p99, "staged", "ceiling")

    def _growth(self):
        """One run: its first tenth, beside the whole of it."""
        count, tenths = self._options.million, []
        with self._running("staged") as staged:
            for tenth in range(1, 11):
                tenths.append(staged.throughput(count // 10))
                print(f"{count // 10 * tenth:,}: {line(tenths[-1])}", flush=True)
            on_disk = staged.bytes_per_request()
        costs, memory = [1e6 / each["per_cpu_second"] for each in tenths], [each["worker_mb"] for each in tenths]
        measure = f"{count:,} requests / {count // 10:,}"
        report(f"CPU per request, {measure}", statistics.mean(costs) / costs[0], most=1.25)
        report(f"The largest worker's memory, {measure}", max(memory) / memory[0], most=1.25)
        report("The largest worker's memory, in MB", max(memory), most=300, figures={"bytes_on_disk": on_disk})
