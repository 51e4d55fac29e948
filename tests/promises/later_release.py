"""Run by an earlier release. Prints its packs, and what it stores and hands between stages for some of their cases."""

import sys
from datetime import UTC, datetime

from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from schemas.envelope import Envelope, Origin
from schemas.envelope_bytes import packed
from schemas.jsonio import dumps, dumps_numbers, loads
from schemas.results import decision, trace_of
from schemas.trace import GENESIS, Record
from schemas.version import ENGINE_VERSION
from stages.order import STAGES

ports = LocalPorts(["examples/cer-household"], assume=True)
programs = list(ports.catalog.live("default").values())
requests = [{"request_id": "q", "question": "How do I apply for SNAP?", "as_of": "2026-03-10"}]
for program in programs:
    cases = [loads(line) for line in program.files.get("cases.jsonl", b"").splitlines() if line.strip()]
    for case in cases[:: len(cases) // 12 + 1]:
        given = {name: case[name] for name in ("as_of", "event", "facts", "period", "changes") if name in case}
        requests.append({"request_id": f"r-{len(requests)}", "program": program.ref["name"], **given})
if ENGINE_VERSION != "0.2.0":
    year = {"from": "2026-03-10", "to": "2027-02-28"}
    requests += [
        each | {"request_id": f"p-{n}", "period": year, "as_of": year["from"]}
        for n, each in enumerate(requests)
        if each.get("program") == "snap-ny"
    ]
with open("examples/cer-household/request.json", "rb") as example:
    requests.append(loads(example.read()))

now = datetime(2026, 3, 10, tzinfo=UTC)
envelopes, hops = [Envelope(Origin(f"{0:032}:0:{n}", now, dumps_numbers(each))) for n, each in enumerate(requests)], []
for stage in STAGES:
    envelopes = StageRunner([stage], ports).run(envelopes)
    hops.append(list(map(packed, envelopes)))

decided = []
for number, envelope in enumerate(envelopes):
    if envelope.refusal is None:
        who, trace = envelope.identity, trace_of(envelope)
        whose = (who.trace_id, who.request_id, who.request_hash, who.tenant, who.subject_id, who.program)
        record = Record(1, "c:0", number + 1, GENESIS, "decision", 0, *whose, "", dumps(trace).decode())
        decided.append({"record": record, "message": decision(who, trace, 0), "hops": [hop[number] for hop in hops]})
stored = {"engine_version": ENGINE_VERSION, "stored_ms": 0}
packs = [
    each.ref | stored | {"structure": dumps(each.structure).decode(), "files": dumps(dict(each.files)).decode()}
    for each in programs
]
sys.stdout.buffer.write(dumps({"packs": packs, "decided": decided}))
