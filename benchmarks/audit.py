"""The audit trail at scale: bytes on disk, rows read by a look-up or a list, and the memory of `audit verify`.

    python -m benchmarks.audit [--traces 1000000] [--households 10000]

It starts a ClickHouse server of its own. Random households are decided by the real stages, and their traces are then
stored again and again under new ids. ClickHouse compresses 1 MiB at a time, some 250 traces, so it never sees a repeat.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial
from hashlib import sha256
from itertools import count, cycle, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.lists import measure_lists, with_staff_work
from decisis.operations.access import local_actor
from decisis.operations.audit.checkpoints import sign_heads
from decisis.operations.audit.erasure.person import Person, find
from decisis.operations.audit.erasure.removal import finish
from decisis.operations.audit.keys import KeyFiles
from decisis.operations.audit.proofs.growth import grow_trees
from decisis.operations.audit.proofs.inclusion import prove
from decisis.operations.audit.selection import Selection
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from infra.clickhouse.eraser import Eraser
from infra.clickhouse.migrations import migrate
from infra.clickhouse.store import Store
from infra.kafka.docket import Head
from infra.local.stack import LocalStack
from infra.settings import Settings
from schemas.erasure import stubs_hash
from schemas.identity import trace_id
from schemas.jsonio import dumps
from schemas.results import trace_of
from schemas.trace import GENESIS, RECORD_VERSION, Action, Record

CHAINS, BATCH = 4, 10_000
TOPIC = sha256(b"topic").hexdigest()[:32]
LOOKUPS = [
    ("eligibility_traces", "trace_id"),
    ("eligibility_traces", "request_hash"),
    ("eligibility_traces", "subject_id"),
    ("rule_steps", "trace_id"),
]
COVERED = "SELECT sum(size) AS n FROM (SELECT max(size) AS size FROM tree_heads GROUP BY chain)"
MEASURED_VERIFY = """import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from decisis.cli.main import main
main()"""
"""The peak that `getrusage` gives for a child starts at its parent's."""


def households(number: int, chance: random.Random) -> Iterator[bytes]:
    def money(share: float, most: int) -> str:
        return f"{chance.randrange(most * 100) / 100:.2f}" if chance.random() < share else "0"

    for _ in range(number):
        facts = {
            "household_size": chance.choice((1, 1, 1, 2, 2, 3, 3, 4, 5, 7)),
            "earned_income": money(0.6, 4500),
            "unearned_income": money(0.5, 1800),
            "elderly_or_disabled": chance.random() < 0.35,
            "shelter_cost": money(0.9, 2500),
            "utility_class": chance.choice(("heating_cooling", "heating_cooling", "none")),
            "region": chance.choice(("nyc", "nyc", "nassau_suffolk")),
            "dependent_care_cost": money(0.15, 900),
            "medical_cost": money(0.2, 500),
            "child_support_paid": money(0.1, 600),
            "assets": money(0.7, 9000),
        }
        as_of = date(2024, 1, 1) + timedelta(chance.randrange(1000))
        yield dumps({"request_id": "<id>", "subject_id": "<who>", "program": "snap-ny", "as_of": as_of, "facts": facts})


def decided(number: int, store: Store, chance: random.Random) -> list[tuple[str, str]]:
    """Each trace as JSON, with its trace_id."""
    ports = LocalPorts()
    program = ports.catalog.live("default")["snap-ny"]
    store.put_ruleset(program.ref, program.structure, program.files)
    envelopes = InProcess(ports).envelopes(households(number, chance))
    return [(dumps(trace_of(each)).decode(), each.identity.trace_id) for each in envelopes if each.identity]


def renamed(traces: list[tuple[str, str]], people: int, chance: random.Random) -> Iterator[Record]:
    """Without end, and not yet chained."""
    for number, (body, old_id) in zip(count(), cycle(traces)):
        request, subject = f"app-{chance.getrandbits(48):012x}", f"case-{chance.randrange(people)}"
        trace = trace_id("default", request)
        body = body.replace("<id>", request).replace("<who>", subject).replace(old_id[:8], trace[:8])
        who = (trace, request, f"sha256:{sha256(request.encode()).hexdigest()}", "default", subject, "snap-ny")
        yield Record(RECORD_VERSION, "", 0, "", "decision", 0, *who, f"{TOPIC}:{number % CHAINS}:{number}", body)


def chained(records: Iterator[Record], heads: dict[int, Head]) -> Iterator[Record]:
    started = time.time_ns() // 1_000_000
    for number, unchained in enumerate(records):
        part, now = int(unchained.trace_id, 16) % CHAINS, started + number // 10
        head = heads.get(part) or Head(f"{TOPIC}:{part}", 0, GENESIS, 0, CHAINS)
        record = replace(unchained, chain=head.chain, seq=head.seq + 1, prev_hash=head.record_hash, recorded_ms=now)
        record.record_hash = record.digest()
        heads[part] = Head(head.chain, record.seq, record.record_hash, now, CHAINS)
        yield record


def verify(environment: dict[str, str], expected: int) -> float:
    """Runs the command, and returns its peak memory in MB."""
    command = [sys.executable, "-c", MEASURED_VERIFY, "audit", "verify", "--strict", "--json"]
    before = os.times()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    spent = sum(os.times()[2:4]) - sum(before[2:4])
    assert json.loads(done.stdout)["records"] == expected, done.stdout
    peak = int(done.stderr.split()[-1]) * 1024 / 1e6
    print(f"verify of {expected:,}: peak {peak:.0f} MB, {expected / spent:,.0f} records per CPU-second", flush=True)
    return peak


def rows_read(store: Store, view: str, column: str, value: str) -> int:
    with store._driver() as driver:
        query = f"SELECT * FROM {view} WHERE {column} = {{value:String}}"
        result = driver.query(query, {"value": value}, settings={"wait_end_of_query": 1})
        assert result.result_rows
        return int(result.summary["read_rows"])


def selected_rows(admin: Store) -> int:
    """By the whole server, since it started."""
    return int(admin.rows("SELECT value FROM system.events WHERE event = 'SelectedRows'")[0]["value"])


def measure_proofs(settings: Settings, admin: Store, picked: list[Record], total: int, trace_bytes: float) -> bool:
    shares, sizes = [], []
    for record in picked:
        before = selected_rows(admin)
        sizes.append(sum(map(len, prove(local_actor(), settings, Selection(key=record.trace_id)).values())))
        shares.append((selected_rows(admin) - before) / total)
    parts = "FROM system.parts WHERE active AND database = currentDatabase() AND table LIKE 'tree_%'"
    added = admin.rows(f"SELECT sum(bytes_on_disk) AS bytes {parts}")[0]["bytes"] / total / trace_bytes
    print(f"a proof: at most {max(sizes):,} bytes, and {max(shares):.2%} of the rows read (target: under 1%)")
    print(f"the trees add {added:.2%} to the disk (target: under 10%)", flush=True)
    return bool(max(shares) < 0.01 and added < 0.1)


def files_of_parts(admin: Store) -> dict[str, tuple[int, int]]:
    """The inode and size of each part's largest file. A part that a deletion passes over keeps its files, as links."""
    query = "SELECT name, path FROM system.parts WHERE active AND database = currentDatabase() AND table = 'trace_log'"
    found = {row["name"]: [file.stat() for file in Path(row["path"]).iterdir()] for row in admin.rows(query)}
    return {name: max((file.st_size, file.st_ino) for file in files)[::-1] for name, files in found.items()}


def measure_erasure(settings: Settings, admin: Store, heads: dict[int, Head], subject_id: str) -> bool:
    """As `decisis erase` does it, but that this stands in for Kafka."""
    writer, started = Store.writer(settings), time.monotonic()
    stubs = [replace(row.stub, cause="erase") for row in find(writer, Person("default", subject_id)).rows]
    finding, digest, head = time.monotonic() - started, stubs_hash(stubs), heads[0]
    body = dumps(Action(digest[:32], "erase", "officer", datetime.now(UTC), details={"stubs_sha256": digest})).decode()
    place, who = (head.chain, head.seq + 1, head.record_hash), (digest[:32], "", "", "default", "", "")
    order = Record(RECORD_VERSION, *place, "action", head.recorded_ms, *who, "", body)
    order.record_hash = order.digest()
    heads[0] = Head(head.chain, order.seq, order.record_hash, order.recorded_ms, CHAINS)
    writer.insert_records([dumps(order)])
    sign_heads(writer, KeyFiles.of(settings.home), heads.values)
    writer.insert_stubs([replace(stub, erasure_id=order.trace_id, erased_ms=order.recorded_ms) for stub in stubs])

    admin.command("ALTER TABLE trace_log MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0")  # no more merges
    while admin.rows("SELECT 1 FROM system.merges WHERE table = 'trace_log'"):
        time.sleep(0.5)
    theirs = ("SELECT DISTINCT _part FROM trace_log WHERE subject_id = {id:String}", {"id": subject_id})
    holding, before, started = {row["_part"] for row in admin.rows(*theirs)}, files_of_parts(admin), time.monotonic()
    finish(settings, Eraser.of(settings), "default", 3600, [order.trace_id])
    deleting, after = time.monotonic() - started, set(files_of_parts(admin).values())
    rewritten = {name for name, file in before.items() if file not in after}
    share = sum(before[name][1] for name in rewritten) / sum(size for _, size in before.values())
    print(
        f"erasing one person, of {len(stubs)} records in {len(holding)} of {len(before)} parts: {len(rewritten)} parts "
        f"rewritten, {share:.0%} of the bytes (target: only those parts)"
    )
    print(f"it took {finding:.1f} s to find the records, and {deleting:.1f} s to get them off the disk", flush=True)
    return rewritten == holding and not admin.rows(*theirs)


def measure(settings: Settings, environment: dict[str, str], total: int, distinct: int) -> bool:
    migrate(settings)
    writer, admin = Store.writer(settings), Store(environment["DECISIS_CLICKHOUSE_ADMIN_URL"])
    chance, heads = random.Random(5), dict[int, Head]()
    records = chained(with_staff_work(renamed(decided(distinct, writer, chance), total // 3, chance), chance), heads)
    samples, peaks, stored, grown, size = [], [], 0, 0, 0
    for goal in (total // 10, total):
        while batch := list(islice(records, min(BATCH, goal - stored))):
            lines = [dumps(record) for record in batch]
            writer.insert_records(lines)
            samples.append(chance.choice([record for record in batch if record.kind == "decision"]))
            stored, size = stored + len(batch), size + sum(len(record.body) for record in batch)
        sign_heads(writer, KeyFiles.of(settings.home), heads.values)
        started = time.process_time()
        while writer.rows(COVERED)[0]["n"] < goal:
            assert not grow_trees(writer, KeyFiles.of(settings.home))
        print(f"the trees: {(goal - grown) / (time.process_time() - started):,.0f} records per CPU-second", flush=True)
        grown = goal
        peaks.append(verify(environment, goal))

    tables = "table IN ('trace_log', 'list_entries', 'settled_keys')"
    parts = f"FROM system.parts WHERE active AND database = currentDatabase() AND {tables}"
    each = admin.rows(f"SELECT sum(bytes_on_disk) AS bytes {parts}")[0]["bytes"] / total
    print(f"on disk, with indexes: {each:.0f} bytes a trace, from {size / total:.0f} as JSON (target: under 1,000)")
    shares, auditor = [], Store.auditor(settings)
    for view, column in LOOKUPS:
        picked = chance.sample(samples, min(30, len(samples)))
        shares.append(max(rows_read(auditor, view, column, getattr(record, column)) for record in picked) / total)
        print(f"{view} by {column}: at most {shares[-1]:.2%} of the rows read (target: under 5%)", flush=True)
    print(f"verify's memory for ten times the records: {peaks[1] / peaks[0]:.2f} times (target: under 1.25)")
    proofs = measure_proofs(settings, admin, chance.sample(samples, min(30, len(samples))), total, each)
    lists = measure_lists(settings, partial(selected_rows, admin), total, chance.choice(samples).subject_id)
    erasure = measure_erasure(settings, admin, heads, chance.choice(samples).subject_id)
    return bool(proofs and lists and erasure and each < 1000 and max(shares) < 0.05 and peaks[1] < 1.25 * peaks[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--households", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="decisis-audit-") as home:
        server = LocalStack(Path(home)).clickhouse
        server.start()
        try:
            environment = server.environment() | {"DECISIS_HOME": home}
            os.environ.update(environment)
            met = measure(Settings.load(), environment, options.traces, options.households)
        finally:
            server.stop()
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
