"""Everything that the checker judges, gathered from the servers and from `decisis decide`."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.json import decode

from tests.chaos.expected import Deciding, files_of
from tests.chaos.registry import Registry
from tests.chaos.results import Result, gist, result
from tests.chaos.servers import Servers, Sighting
from tests.chaos.workload import Request


class Row(NamedTuple):
    """A distinct record of `trace_log`, or its stub. Identical copies are one row, as the table collapses them."""

    kind: str
    receipt: str
    trace_id: str
    reason_code: str = ""
    """For an action, its name. A stub has none."""
    seq: int = 0
    chain: str = ""
    recorded_ms: int = 0


class Letter(NamedTuple):
    receipt: str
    result: Result
    received_ms: int
    message: str


class FirstRelease(NamedTuple):
    environment: Mapping[str, str]
    """In which `decisis` is that release."""
    until_ms: int
    """When the upgrade began."""


@dataclass
class Evidence:
    sent: dict[str, Request]
    """Each acknowledged record, by receipt."""
    expected: dict[bytes | None, Result]
    """What `decisis decide` makes of each value by itself or, for an amendment, behind those that it stands on."""
    rows: list[Row]
    stubs: list[Row]
    viewed: list[Result]
    """`eligibility_traces`."""
    decisions: list[Result]
    rejections: list[Result]
    letters: list[Letter]
    """The `dlq` topic."""
    open_traces: list[str]
    aborted: list[Result]
    """What aborted transactions left on `decisions`."""
    expected_later: dict[bytes | None, Result]
    """For a request to the program that gets a new version, what `decisis decide` makes of it under that one."""
    unserved: set[bytes | None]
    """The requests about which the source failed to answer."""
    expected_first: dict[bytes | None, Result]
    """For an early request, what the first release's `decisis decide` makes of it."""
    upgraded_from_ms: int
    sightings: list[Sighting]
    erased: set[str]
    """The subjects whose erasure was ordered."""
    mentions: list[tuple[str, str]]
    """Each table that has one of those subjects anywhere in a row, with the subject."""


_ROWS = """
SELECT kind, receipt, trace_id, {reason} AS reason_code, toUInt32(seq) AS place, chain, toString(recorded_ms) AS at
FROM {table} WHERE {where} LIMIT 1 BY chain, seq, record_hash
"""
_REASON = "JSONExtractString(body, if(kind = 'action', 'action', 'reason_code'))"
_VIEWED = "SELECT trace_id, request_hash, outcome, outputs, segments FROM eligibility_traces"
_LASTING = """
local found, lasting = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 10000), {}
for _, key in ipairs(found[2]) do
  if redis.call('TTL', key) == -1 then table.insert(lasting, key) end
end
return {found[1], lasting}
"""


def gather(
    servers: Servers,
    acknowledged: Mapping[str, Request],
    folder: Path,
    registry: Registry | None = None,
    *,
    first: FirstRelease | None = None,
    erased: Collection[str] = (),
    ahead: Deciding | None = None,
    say: Callable[[str], object] = str,
) -> Evidence:
    """`folder` holds the files of `decisis decide` meanwhile. What `ahead` has is not decided again."""
    sent, today = dict(acknowledged), servers.environment
    sourced = [request for request in sent.values() if request.kind == "sourced"] if registry else []
    early = [request for request in sent.values() if request.early]
    rules, later_rules = (["--rules", registry.first], ["--rules", registry.second]) if registry else ([], [])

    def told(what, found):
        say(f"Read {len(found):,} {what}")
        return found

    with ExitStack() as held:
        by_first = Deciding(files_of(early), rules, first.environment if first else today, folder, held)
        by_later = Deciding(files_of(sourced), later_rules, today, folder, held)
        left = [request for request in sent.values() if not (ahead and request.value in ahead.values)]
        by_today = Deciding(files_of(left), rules, today, folder, held)
        committed: set[tuple[int, int]] = set()
        return Evidence(
            sent=sent,
            rows=told(
                "rows",
                _rows(servers, "trace_log", "''", "kind IN ('decision', 'duplicate')")
                + _rows(servers, "trace_log", _REASON, "kind NOT IN ('decision', 'duplicate')"),
            ),
            stubs=_rows(servers, "stub_log", "''", "1"),
            viewed=told("decisions in the view", [_viewed(**row) for row in servers.sql(_VIEWED)]),
            decisions=told("decisions on the topic", list(_unseen(servers.read("decisions"), committed))),
            aborted=told("aborted decisions", list(_unseen(servers.read("decisions", aborted=True), committed))),
            rejections=[result(decode(message.value())) for message in servers.read("rejections")],
            letters=[_letter(decode(message.value())) for message in servers.read("dlq")],
            open_traces=open_traces(servers),
            sightings=servers.sightings,
            erased=set(erased),
            mentions=list(_mentions(servers, sorted(erased))),
            unserved={each.value for each in sourced if decode(each.value)["facts"]["person"] in registry.unserved},
            upgraded_from_ms=first.until_ms if first else 0,
            expected_first=by_first.results(),
            expected_later=by_later.results(),
            expected=told("results of `decisis decide`", (ahead.results() if ahead else {}) | by_today.results()),
        )


def open_traces(servers: Servers) -> list[str]:
    """Those that the sweeper would see, and any entry that would never expire."""
    prefix, redis = f"{servers.namespace}:1:", servers.redis
    cursor, lasting = None, set()
    while cursor != "0":
        cursor, keys = redis.eval(_LASTING, 0, cursor or 0, f"{prefix}trace:*")
        lasting.update(key.rpartition(":")[2] for key in keys)
    listed = (*redis.zrange(f"{prefix}open", 0, -1), *redis.smembers(f"{prefix}abandoned"))
    return sorted(lasting | {member.rpartition(" ")[2] for member in listed})


def _rows(servers: Servers, table: str, reason: str, where: str) -> list[Row]:
    rows = (row.values() for row in servers.sql(_ROWS.format(table=table, reason=reason, where=where)))
    return [
        Row(sys.intern(kind), receipt, trace_id, code, seq, sys.intern(chain), int(at))
        for kind, receipt, trace_id, code, seq, chain, at in rows
    ]


def _viewed(trace_id: str, request_hash: str, outcome: str, outputs: dict, segments: list[str]) -> Result:
    return Result(trace_id, sys.intern(outcome), gist=gist(request_hash, outcome, outputs, segments))


def _unseen(messages: Iterator, seen: set[tuple[int, int]]) -> Iterator[Result]:
    for message in messages:
        if (place := (message.partition(), message.offset())) not in seen:
            seen.add(place)
            yield result(decode(message.value()))


def _letter(public: dict) -> Letter:
    received_ms = int(datetime.fromisoformat(public["received_at"]).timestamp() * 1000)
    return Letter(public["receipt"], result(public), received_ms, public["message"])


def _mentions(servers: Servers, subjects: list[str]) -> Iterator[tuple[str, str]]:
    for table in servers.tables() if subjects else ():
        text = "concat('', * APPLY toString)"
        named = f"arrayJoin(extractAll({text}, '{'|'.join(subjects)}'))"
        for row in servers.sql(
            f"SELECT DISTINCT {named} AS named FROM {table} WHERE multiSearchAny({text}, {subjects})"
        ):
            yield table, row["named"]
