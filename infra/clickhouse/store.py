"""The audit store: records, the stubs of erased ones, rule sets and checkpoints."""

import base64
import hashlib
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec

from infra.clickhouse.client import Client, Overloaded, Params, QueryError
from infra.clickhouse.stubs import STUB_COLUMNS, not_erased
from infra.settings import Secret, Settings, required
from schemas.erasure import Stub
from schemas.errors import UsageError
from schemas.jsonio import UNREADABLE, dumps
from schemas.parts import RulesetRef
from schemas.structure import FIRST_IS_DEFAULT, EventInfo, Structure
from schemas.trace import Record, Trace, length_prefixed
from schemas.version import ENGINE_VERSION

RECORD_COLUMNS = ", ".join(Record.__struct_fields__)
HASHED_PARTS = ", ".join(f"length(toString({name})), ':', {name}" for name in Record.__struct_fields__[:-1])
"""Joined by `concat`, the bytes that `Record.digest` hashes. They are cheaper to fetch than the fields."""

_KEYS_PER_QUERY = 1000
"""The server takes 128 KiB in one parameter."""

_ONE_THREAD = {"input_format_parallel_parsing": 0}
"""A batch is too small to repay the copying between threads."""

_QUORUM_SECONDS = 60
_QUORUM = {"insert_quorum": "auto", "insert_quorum_parallel": 0, "insert_quorum_timeout": _QUORUM_SECONDS * 1000}
"""Only inserts that take turns let a replica know that it is behind. The server gives up before the client does."""

decode_trace = msgspec.json.Decoder(Trace).decode


class _Place(msgspec.Struct):
    chain: str = ""
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] = 0
    record_hash: str = ""


_decode_place = msgspec.json.Decoder(_Place).decode


def before_body(line: bytes) -> bytes:
    """A record's JSON without its body, which is most of it, and without the hash that follows."""
    body_at = line.find(b',"body":"')
    return line if body_at < 0 else line[:body_at] + b"}"


def in_batches(keys: Iterable[str]) -> Iterator[Params]:
    """The parameter `keys`, for as many queries as the distinct ones need."""
    distinct = list(dict.fromkeys(keys))
    return ({"keys": distinct[start : start + _KEYS_PER_QUERY]} for start in range(0, len(distinct), _KEYS_PER_QUERY))


class _Entries(msgspec.Struct):
    """The part of a `Structure` that says whether a request had to name its event."""

    events: list[EventInfo] = []
    needs_event: bool = False


class StoredRuleset(msgspec.Struct):
    """A row of `ruleset_log`. Packs that differ only in layout share a hash, so a hash may have several."""

    hash: str
    name: str
    version: str
    engine_version: str
    stored_ms: int
    structure: str
    """`Structure`, as JSON."""
    files: str
    """A JSON object: each file's bytes in Base64, by path."""
    row_hash: str = ""

    def digest(self) -> str:
        """Computed as a record's is."""
        return hashlib.sha256(length_prefixed(msgspec.structs.astuple(self)[:-1])).hexdigest()

    def source(self) -> dict[str, bytes]:
        files = msgspec.json.decode(self.files, type=dict[str, bytes])
        entries = msgspec.json.decode(self.structure, type=_Entries)
        had_default = not entries.needs_event and sum(event.entry for event in entries.events) > 1
        return files | {FIRST_IS_DEFAULT: b""} if had_default else files


class Store(Client):
    def __init__(self, url: str, ca_file: Path | None = None, *, replicated: bool = False) -> None:
        super().__init__(url, ca_file)
        self._durable = _QUORUM if replicated else {}

    @classmethod
    def writer(cls, settings: Settings) -> Self:
        return cls._open(settings, settings.clickhouse_url, "DECISIS_CLICKHOUSE_URL")

    @classmethod
    def auditor(cls, settings: Settings) -> Self:
        """Reads as the auditor or, where only the writer's login is set, as the writer."""
        url = settings.clickhouse_auditor_url or settings.clickhouse_url
        return cls._open(settings, url, "DECISIS_CLICKHOUSE_AUDITOR_URL")

    @classmethod
    def _open(cls, settings: Settings, url: Secret | None, variable: str) -> Self:
        replicated = settings.clickhouse_cluster is not None
        return cls(required(url, variable).get_secret_value(), settings.clickhouse_ca_file, replicated=replicated)

    def insert(self, table: str, lines: Sequence[bytes], settings: Params | None = None) -> None:
        """On a cluster, it waits for its turn, and then for a majority of the replicas."""
        deadline = time.monotonic() + _QUORUM_SECONDS
        while True:
            try:
                return super().insert(table, lines, {**(settings or {}), **self._durable})
            except Overloaded as error:
                if error.name != "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE" or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0.01, 0.1))

    def insert_records(self, lines: Sequence[bytes]) -> None:
        """Store `Record`s, as JSON, on disk. Repeats collapse, and erased ones are passed over.

        A batch with a wrong `record_hash` is refused whole.
        """
        if erased := self._erased_around(lines):
            lines = [line for line in lines if _decode_place(line).record_hash not in erased]
        if lines:
            self._append("trace_log", lines)

    def insert_stubs(self, stubs: Sequence[Stub]) -> None:
        self._append("stub_log", [dumps(stub) for stub in stubs])

    def stubs(self, where: str, params: Params | None = None) -> Iterator[Stub]:
        """Those that meet a condition on the columns of `stub_log`, in the order of their places, repeats and all."""
        with self.table(f"SELECT {STUB_COLUMNS} FROM stub_log WHERE {where} ORDER BY chain, seq", params) as (_, rows):
            for row in rows:
                yield Stub(*row)

    def stubs_by(self, column: str, keys: Iterable[str]) -> list[Stub]:
        return [stub for some in in_batches(keys) for stub in self.stubs(f"{column} IN {{keys:Array(String)}}", some)]

    def records(self, where: str = "1", params: Params | None = None) -> Iterator[Record]:
        """Each record that meets a condition on the columns of `trace_log`, once, in no particular order."""
        sql = f"""SELECT {RECORD_COLUMNS} FROM trace_log FINAL WHERE ({where}) AND {not_erased(self.database)}
            SETTINGS max_block_size = 1024, use_skip_indexes_if_final_exact_mode = 0"""  # as the views do
        with self.table(sql, params) as (_, rows):
            for row in rows:
                yield Record(*row)

    def by_receipts(self, receipts: Iterable[str]) -> list[Record]:
        """Every record of these receipts, actions too, the oldest first."""
        return self._lookup("receipt IN {keys:Array(String)}", receipts)

    def decisions(self, trace_ids: Iterable[str]) -> list[Record]:
        return self._lookup("trace_id IN {keys:Array(String)} AND kind = 'decision'", trace_ids)

    def trace(self, trace_id: str) -> Trace | None:
        found = self.decisions([trace_id])
        return decode_trace(found[0].body) if found else None

    def put_ruleset(self, ref: RulesetRef, structure: Structure, files: Mapping[str, bytes]) -> None:
        """Keep a rule set's source and structure, unless its hash is already stored."""
        if self.rows("SELECT 1 FROM ruleset_log WHERE hash = {hash:String} LIMIT 1", {"hash": ref["hash"]}):
            return
        source = dumps({path: base64.b64encode(files[path]).decode() for path in sorted(files)}).decode()
        now = time.time_ns() // 1_000_000
        row = StoredRuleset(
            ref["hash"], ref["name"], ref["version"], ENGINE_VERSION, now, dumps(structure).decode(), source
        )
        row.row_hash = row.digest()
        self._append("ruleset_log", [dumps(row)])

    def rulesets(self, where: str = "1", params: Params | None = None) -> Iterator[StoredRuleset]:
        """Rows of `ruleset_log`, the oldest of each hash first."""
        columns = ", ".join(StoredRuleset.__struct_fields__)
        sql = f"SELECT {columns} FROM ruleset_log WHERE {where} ORDER BY hash, stored_ms, row_hash"
        with self.table(f"{sql} SETTINGS max_block_size = 8", params) as (_, rows):
            for row in rows:
                yield StoredRuleset(*row)

    def ruleset(self, ruleset_hash: str) -> StoredRuleset | None:
        found = list(self.rulesets("hash = {hash:String}", {"hash": ruleset_hash}))
        return found[0] if found else None

    def ruleset_files(self, ruleset_hash: str) -> dict[str, bytes] | None:
        stored = self.ruleset(ruleset_hash)
        return stored.source() if stored else None

    def insert_checkpoint(self, line: bytes) -> None:
        self._append("checkpoint_log", [line])

    def insert_tree(self, nodes: Sequence[bytes], head: bytes) -> None:
        """The nodes go first, so that no head lacks them."""
        if nodes:
            self._append("tree_nodes", nodes)
        self._append("tree_heads", [head])

    def _lookup(self, where: str, keys: Iterable[str]) -> list[Record]:
        found = [record for some in in_batches(keys) for record in self.records(where, some)]
        return sorted(found, key=lambda record: (record.recorded_ms, record.chain, record.seq))

    def _erased_around(self, lines: Sequence[bytes]) -> set[str]:
        """The hashes of the erased records in each stretch of a chain that these lines span."""
        places = defaultdict(list)
        for line in lines:
            with suppress(*UNREADABLE):  # the insert refuses it
                place = _decode_place(before_body(line))
                places[place.chain].append(place.seq)
        if not places:
            return set()
        params = {f"chain{n}": chain for n, chain in enumerate(places)}
        stretches = " OR ".join(
            f"(chain = {{chain{n}:String}} AND seq BETWEEN {min(seqs):d} AND {max(seqs):d})"
            for n, seqs in enumerate(places.values())
        )
        with self._inserting("trace_log"):
            return {
                row["record_hash"] for row in self.rows(f"SELECT record_hash FROM stub_log WHERE {stretches}", params)
            }

    def _append(self, table: str, lines: Sequence[bytes]) -> None:
        with self._inserting(table):
            self.insert(table, lines, _ONE_THREAD)

    @contextmanager
    def _inserting(self, table: str) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            # The server's own message quotes the row, and so an applicant's facts.
            advice = {
                "UNKNOWN_TABLE": " Run `decisis migrate`.",
                "UNKNOWN_DATABASE": " Run `decisis migrate`.",
                "VIOLATED_CONSTRAINT": " A row does not match its own hash.",
            }.get(error.name, "")
            raise UsageError(
                f"ClickHouse refused an insert into {table} by `{self.user}`: {error.name}.{advice}"
            ) from None
