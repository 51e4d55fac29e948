"""Everything that the checker judges, gathered from the servers and from `decisis decide`."""

import hashlib
import json
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.chaos.registry import Registry
from tests.chaos.servers import DECISIS, Servers
from tests.chaos.workload import NOT_TEXT, Request


class Result(NamedTuple):
    """A decision or a refusal, cut down so that 100,000 of them fit in memory."""

    trace_id: str
    outcome: str
    """For a refusal, its reason code."""
    refused: bool = False
    whole: str = ""
    """A digest of every field but the time."""
    gist: str = ""
    """A digest of what ClickHouse's view shows too: the request's hash, the outcome, the outputs and the reply."""


class Row(NamedTuple):
    """A distinct record of `trace_log`. Identical copies are one row, as the table collapses them."""

    kind: str
    receipt: str
    trace_id: str
    reason_code: str = ""
    """For an action, its name."""
    seq: int = 0


@dataclass
class Evidence:
    sent: dict[str, bytes | None]
    """The value of each acknowledged record, by receipt."""
    expected: dict[bytes | None, Result]
    """What `decisis decide` makes of each value by itself."""
    rows: list[Row]
    viewed: list[Result]
    """`eligibility_traces`."""
    decisions: list[Result]
    rejections: list[Result]
    letters: list[tuple[str, Result]]
    """The `dlq` topic, with each letter's receipt."""
    open_traces: list[str]
    uncommitted: list[Result]
    """`decisions`, with what aborted transactions left there."""
    expected_later: dict[bytes | None, Result]
    """For a request to the program that gets a new version, what `decisis decide` makes of it under that one."""
    unserved: set[bytes | None]
    """The requests about which the source failed to answer."""


_ROWS = """
SELECT kind, receipt, trace_id, any(multiIf(
    kind = 'dead_letter', JSONExtractString(body, 'reason_code'), kind = 'action', JSONExtractString(body, 'action'), ''
)) AS reason_code, toUInt32(any(seq)) AS seq
FROM trace_log GROUP BY kind, receipt, trace_id, record_hash
"""
_VIEWED = "SELECT trace_id, request_hash, outcome, outputs, segments FROM eligibility_traces"


def gather(
    servers: Servers, acknowledged: Mapping[str, Request], folder: Path, registry: Registry | None = None
) -> Evidence:
    """`folder` receives the file that `decisis decide` reads."""
    sent = {receipt: request.value for receipt, request in acknowledged.items()}
    sourced = [request.value for request in acknowledged.values() if request.kind == "sourced"]
    file, rules = folder / "requests.jsonl", ["--rules", registry.first] if registry else []
    letters = (json.loads(message.value()) for message in servers.read("dlq"))
    return Evidence(
        sent=sent,
        letters=[(letter["receipt"], result(letter)) for letter in letters],
        expected=_decided(sent.values(), file, rules, servers.environment),
        rows=[Row(**row) for row in servers.sql(_ROWS)],
        viewed=[Result(row["trace_id"], row["outcome"], gist=_gist(**row)) for row in servers.sql(_VIEWED)],
        decisions=[result(json.loads(message.value())) for message in servers.read("decisions")],
        rejections=[result(json.loads(message.value())) for message in servers.read("rejections")],
        open_traces=open_traces(servers),
        uncommitted=[result(json.loads(message.value())) for message in servers.read("decisions", aborted=True)],
        expected_later=_decided(sourced, file, ["--rules", registry.second], servers.environment) if registry else {},
        unserved={value for value in sourced if registry and json.loads(value)["facts"]["person"] in registry.unserved},
    )


def result(public: dict) -> Result:
    if public["outcome"] == "rejected":
        return Result(public["trace_id"], public["reason_code"], True, _digest([public["stage"], public["message"]]))
    gist = _gist(**public | {"segments": [segment["text"] for segment in public["segments"]]})
    return Result(
        public["trace_id"], public["outcome"], False, _digest(public | {"decided_at": None, "record": None}), gist
    )


def open_traces(servers: Servers) -> list[str]:
    """Those that the sweeper would see, and any entry that would never expire."""
    prefix, redis = f"{servers.namespace}:1:", servers.redis
    keys = list(redis.scan_iter(f"{prefix}trace:*", count=10_000))
    with redis.pipeline(transaction=False) as commands:
        for key in keys:
            commands.ttl(key)
        lasting = {key.rpartition(":")[2] for key, ttl in zip(keys, commands.execute(), strict=True) if ttl == -1}
    listed = (*redis.zrange(f"{prefix}open", 0, -1), *redis.smembers(f"{prefix}abandoned"))
    return sorted(lasting | {member.rpartition(" ")[2] for member in listed})


def _decided(
    values: Iterable[bytes | None], file: Path, rules: list, environment: Mapping
) -> dict[bytes | None, Result]:
    lines = [value for value in dict.fromkeys(values) if value not in NOT_TEXT]
    file.write_bytes(b"".join(line + b"\n" for line in lines))
    with subprocess.Popen([*DECISIS, "decide", file, *rules], stdout=subprocess.PIPE, env=environment) as process:
        decided = {line: result(json.loads(answer)) for line, answer in zip(lines, process.stdout, strict=True)}
    return decided | {value: Result("", code, refused=True) for value, code in NOT_TEXT.items()}


def _gist(request_hash, outcome, outputs, segments, **_) -> str:
    as_text = {name: value if isinstance(value, str) else json.dumps(value) for name, value in outputs.items()}
    return _digest([request_hash, outcome, as_text, segments])


def _digest(value) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
