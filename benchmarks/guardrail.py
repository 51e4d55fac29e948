"""CPU for one reply in the guardrail, in segment and in a decision's look-up. Run: python -m benchmarks.guardrail"""

import statistics
import time
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

from decisis.cli.output import print_table
from decisis.runtime.packs import Packs
from decisis.runtime.tenants import Tenants, load_tenants
from schemas.enriched import Enriched
from schemas.envelope import Envelope, Origin
from schemas.knowledge import Query
from schemas.parsed import Identity, Parsed
from schemas.tenant import GuardrailSettings
from stages import guardrail, segment
from stages.common.knowledge import KnowledgeBase

ROUNDS, CALLS = 15, 2000


def main() -> None:
    example = load_tenants(Path(__file__).parents[1] / "examples" / "tenants.toml")
    empty = Tenants(replace(example.defaults, guardrail=GuardrailSettings(identifiers=())))
    packs = Packs()
    base = KnowledgeBase(packs, example)
    rules = ("SNAP-BENEFIT", "SNAP-CATEGORICAL", "SNAP-SHELTER")

    def query(language):
        return Query("", "albany", language, date(2026, 3, 10), "snap-ny", rules, packs["snap-ny"].ref["hash"])

    def replies(language, more=""):
        text = " ".join(hit.passage.text for hit in base.search(query(language)))
        origin, identity = Origin("t:0:0", datetime.now(UTC), b""), Identity("0" * 32, tenant="albany")
        drafts = (f"You get ${number}.{more} {text}".ljust(600)[:600] for number in range(CALLS))
        return [Envelope(origin, identity, Parsed(locale=language), enriched=Enriched(draft)) for draft in drafts]

    ports = SimpleNamespace(tenants=example)
    check = guardrail.build(ports)
    work = {
        "guardrail, no rules": (guardrail.build(SimpleNamespace(tenants=empty)), replies("en")),
        "guardrail, English": (check, replies("en")),
        "guardrail, Spanish": (check, replies("es")),
        "guardrail, curly quotes": (check, replies("en", " It\u2019s yours.")),
        "guardrail, Chinese": (check, replies("en", "您的申请已经通过。" * 70)),
        "guardrail, one mask": (check, replies("en", " Number 123-45-6789.")),
        "segment": (segment.build(ports), [check(reply) for reply in replies("en")]),
        "look-up by rule ids": (base.cached, [query("en")] * CALLS),
    }
    costs = {name: [] for name in work}
    for _ in range(ROUNDS):
        for name, (function, inputs) in work.items():
            start = time.thread_time()
            for one in inputs:
                function(one)
            costs[name].append((time.thread_time() - start) / CALLS * 1e6)
    floor = statistics.median(costs["guardrail, no rules"])
    medians = ((name, statistics.median(values)) for name, values in costs.items())
    rows = ([name, f"{cost:.1f}", f"{cost / floor:.2f}"] for name, cost in medians)
    print_table(("600 characters", "CPU us", "beside no rules"), rows)


if __name__ == "__main__":
    main()
