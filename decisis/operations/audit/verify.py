"""Verification of all that ClickHouse holds, with the auditor's login and the public keys."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby
from pathlib import Path

import msgspec

from decisis.operations import Progress
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.chain import ChainCheck, Link, Signed
from decisis.operations.audit.checkpoints import Checkpoint, stored_checkpoints, trusted
from decisis.operations.audit.findings import Finding, Verification
from decisis.operations.audit.keys import PublicKeys
from decisis.operations.audit.selection import trail
from decisis.operations.audit.vouching import Claims
from infra.clickhouse.client import Params
from infra.clickhouse.schema import alterations, damage
from infra.clickhouse.store import RECORD_COLUMNS, Store, StoredRuleset
from infra.clickhouse.stubs import PLACES
from infra.settings import Settings
from rules.loader import load
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.trace import Record
from schemas.version import ENGINE_VERSION

MAX_LAG = timedelta(minutes=60)

_SIZE = "SELECT sum(total_rows) AS n FROM system.tables WHERE database = currentDatabase() AND name = 'trace_log'"
_STRETCH = 8192
_TOGETHER_MS = 10 * 60_000
"""How far apart the clocks of two processes may be that store one rule set at once."""


@dataclass
class Evidence:
    """What the genuine checkpoints say."""

    chains: defaultdict[str, Signed]
    rulesets: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def verify_trail(
    actor: Actor,
    settings: Settings,
    public_key: Path | None,
    exported: Sequence[Path],
    max_lag: timedelta,
    strict: bool,
    progress: Progress,
) -> Verification:
    """With `strict`, a record that is not yet signed or stored fails too."""
    authorize(actor, Permission.AUDIT)
    store, (keys, checkpoints) = trail(settings), trusted(settings, public_key, exported)
    with progress("Verifying", store.rows(_SIZE)[0]["n"] or 0) as advance:
        result = verify(store, keys, checkpoints, max_lag, advance)
    result.ok = result.ok and not (strict and (result.unsigned or result.pending or result.erasing))
    return result


def verify(
    store: Store,
    keys: PublicKeys,
    exported: Sequence[Checkpoint] = (),
    max_lag: timedelta = MAX_LAG,
    advance: Callable[[int], None] = lambda _: None,
) -> Verification:
    result, unreadable = Verification(), list(damage(store))
    for fault in unreadable:
        result.add(Finding("schema", f"{fault} No record was checked."))
    if not unreadable:
        for fault in alterations(store):
            result.add(Finding("schema", fault))
        verify_rows(store, keys, exported, max_lag, result, advance)
    return result


def verify_rows(
    store: Store,
    keys: PublicKeys,
    exported: Sequence[Checkpoint],
    max_lag: timedelta,
    result: Verification,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Safe while workers run: checkpoints are read before records, so they can only be behind."""
    evidence = gather(store, keys, exported, max_lag, result)

    claims, agreed = Claims(), dict[str, int]()
    for name, rows in groupby(_links(store, "1", {}, claims, advance), key=lambda row: row[0]):
        check = ChainCheck(name, evidence.chains[name], result)
        check.walk(link for _, link in rows)
        check.finish()
        result.chains += 1
        agreed[name] = check.agreed
    for name in sorted(evidence.chains.keys() - agreed.keys()):
        ChainCheck(name, evidence.chains[name], result).finish()

    if forged := claims.unproved(store, lambda record: record.seq <= agreed.get(record.chain, 0)):
        forged -= genuine_erasures(store, keys, forged, exported)  # those that were made while this was reading
    _report_erasures(claims, forged, max_lag, result)

    used = "SELECT DISTINCT JSONExtractString(body, 'validated', 'ruleset', 'hash') AS hash FROM trace_log"
    hashes = {row["hash"] for row in store.stream(f"{used} UNION ALL SELECT hash FROM ruleset_log")}
    for ruleset_hash in sorted((hashes | evidence.rulesets.keys()) - {""}):
        check_ruleset(store, ruleset_hash, evidence, result)


def verify_record(store: Store, record: Record, evidence: Evidence) -> Verification:
    """Follow the chain from one record to the first signed hash at or after it, or else to its end."""
    result, claims = Verification(chains=1), Claims()
    _follow(store, record, evidence, claims, result)
    _report_erasures(claims, claims.keys() - _genuine(store, evidence, claims), MAX_LAG, result)
    return result


def genuine_erasures(
    store: Store, keys: PublicKeys, erasure_ids: Iterable[str], exported: Sequence[Checkpoint] = ()
) -> set[str]:
    """Those of them that the checkpoints stored by now vouch for."""
    return _genuine(store, gather(store, keys, exported, MAX_LAG, Verification()), erasure_ids)


def _genuine(store: Store, evidence: Evidence, erasure_ids: Iterable[str]) -> set[str]:
    """The way from an erasure's record to a signed hash may lead through other stubs, which must be genuine too.

    That cannot go round in a circle, since each such record would have to hold its own hash.
    """
    rests_on: dict[str, set[str]] = {}
    asked, forged = set(erasure_ids), set[str]()

    def is_signed(record: Record) -> bool:
        met, found = Claims(), Verification()
        agreed = _follow(store, record, evidence, met, found)
        rests_on[record.trace_id] |= met.keys()
        return found.ok and agreed >= record.seq

    while waiting := asked.union(*rests_on.values()) - rests_on.keys():
        for erasure_id in waiting:
            rests_on[erasure_id], claims = set(), Claims()
            claims.see(store.stubs_by("erasure_id", [erasure_id]))
            if not claims or claims.unproved(store, is_signed):
                forged.add(erasure_id)
    while tainted := {each for each, others in rests_on.items() if others & forged} - forged:
        forged |= tainted
    return asked - forged


def _follow(store: Store, record: Record, evidence: Evidence, claims: Claims, result: Verification) -> int:
    """Returns the place at which the chain met a signed hash, or else the one before the record."""
    signed = evidence.chains[record.chain]
    end = min((seq for seq in signed.pins if seq >= record.seq), default=2**64 - 1)
    where = "chain = {chain:String} AND seq BETWEEN {start:UInt64} AND {end:UInt64}"
    check = ChainCheck(record.chain, signed, result, start=record.seq)
    links = _links(store, where, {"chain": record.chain, "start": record.seq, "end": end}, claims)
    check.walk(link for _, link in links)
    check.finish(end)
    return check.agreed


def _report_erasures(claims: Claims, forged: set[str], max_lag: timedelta, result: Verification) -> None:
    result.erased, result.erasures = claims.places, len(claims) - len(forged)
    due_ms = (time.time() - max_lag.total_seconds()) * 1000
    for erasure_id, claim in claims.items():
        first = claim.first
        where = (first.chain, first.seq, first.seq, first.trace_id)
        if erasure_id in forged:
            message = f"No signed erasure vouches for the stubs of {erasure_id[:64]!r}, of which this is the first."
            result.add(Finding("forged_erasure", message, *where))
        elif claim.on_disk and first.erased_ms < due_ms:
            message = f"Rows of the erasure {erasure_id} are still on disk: {claim.on_disk}."
            result.add(Finding("not_erased", f"{message} Run `decisis {first.cause}` again.", *where))
        else:
            result.erasing += claim.on_disk


def gather(
    store: Store, keys: PublicKeys, exported: Sequence[Checkpoint], max_lag: timedelta, result: Verification
) -> Evidence:
    due_ms = (time.time() - max_lag.total_seconds()) * 1000
    evidence = Evidence(defaultdict(lambda: Signed(due_ms)))
    strangers: set[str] = set()

    def take(checkpoint: Checkpoint, origin: str) -> None:
        if not keys:
            raise UsageError(
                "There are checkpoints, but no public key to check them with. Give --public-key FILE, or set "
                "DECISIS_PUBLIC_KEY_FILE. `decisis audit key` prints the keys where the signing key is kept."
            )
        statement = checkpoint.statement()
        if statement is not None and checkpoint.is_signed_by(keys):
            result.checkpoints += 1
            for name, head in statement.heads.items():
                evidence.chains[name].add(head, statement.signed_ms)
            for ruleset_hash, row_hash in statement.rulesets.items():
                evidence.rulesets[ruleset_hash].add(row_hash)
        elif checkpoint.key_id in keys:
            when = f" of {statement.signed_at}" if statement else ""
            result.add(Finding("checkpoint", f"The {origin} checkpoint{when} does not match its signature."))
        elif checkpoint.key_id not in strangers:
            strangers.add(checkpoint.key_id)
            message = f"Some {origin} checkpoints name the key {checkpoint.key_id[:64]}, which is not among yours."
            result.add(Finding("checkpoint", f"{message} They are forged, or the key was rotated."))

    for checkpoint in stored_checkpoints(store):
        take(checkpoint, "stored")
        for signed in evidence.chains.values():
            signed.thin()
    for checkpoint in exported:
        take(checkpoint, "exported")
    return evidence


def check_ruleset(store: Store, ruleset_hash: str, evidence: Evidence, result: Verification) -> None:
    rows = list(store.rulesets("hash = {hash:String}", {"hash": ruleset_hash}))
    result.rulesets += bool(rows)
    name = f"{rows[0].name} {rows[0].version} ({ruleset_hash})" if rows else ruleset_hash
    if fault := next(_ruleset_faults(rows, evidence.rulesets.get(ruleset_hash, ())), None):
        result.add(Finding("ruleset", f"The rule set {name} {fault}."))


def _ruleset_faults(rows: list[StoredRuleset], signed: Iterable[str]) -> Iterator[str]:
    if not rows:
        yield "is not stored"
        return
    for row in rows:
        if row.digest() != row.row_hash:
            yield "was edited: its row does not match its hash"
        try:
            program = load(row.source())
        except (UsageError, msgspec.DecodeError):
            yield "has a source that does not load"
            continue
        if program.ref != {"name": row.name, "version": row.version, "hash": row.hash}:
            yield "has the source of another rule set"
        # Another release may describe the same rules in other words. The signed rows, below, cover that case.
        if row.engine_version == ENGINE_VERSION and dumps(program.structure).decode() != row.structure:
            yield "has a structure that is not that of its source"
    if not set(signed) <= {row.row_hash for row in rows if _is_twin(rows[0], row)}:
        yield "is not the one that a checkpoint signed"


def _is_twin(shown: StoredRuleset, other: StoredRuleset) -> bool:
    """Processes that start together may each store a rule set. The views show the oldest row."""
    alike = msgspec.structs.replace(other, stored_ms=shown.stored_ms, row_hash=shown.row_hash) == shown
    return alike and other.stored_ms - shown.stored_ms <= _TOGETHER_MS


def _links(
    store: Store, where: str, params: Params, claims: Claims, advance: Callable[[int], None] = lambda _: None
) -> Iterator[tuple[str, Link]]:
    """Every row and, where its row is gone, every stub, a stretch at a time. `claims` is shown all the stubs."""
    stretches = f"SELECT DISTINCT hex(chain) AS name, intDiv(seq, {_STRETCH}) AS n FROM {PLACES} WHERE {where}"
    within = f"({where}) AND chain = unhex({{name:String}}) AND seq BETWEEN {{first:UInt64}} AND {{last:UInt64}}"
    for each in store.rows(f"{stretches} ORDER BY name, n", params):
        bounds = {**params, "name": each["name"], "first": each["n"] * _STRETCH, "last": (each["n"] + 1) * _STRETCH - 1}
        links = list(_stored_links(store, within, bounds))
        advance(len(links))
        stubs = list(store.stubs(within, bounds))  # second, since a stub is stored before its row goes
        stored = {link.record_hash for _, link in links}
        claims.see(stubs, stored)
        links += [(stub.chain, Link.of_stub(stub)) for stub in stubs if stub.record_hash not in stored]
        yield from sorted(links, key=lambda pair: pair[1].seq)


def _stored_links(store: Store, where: str, params: Params) -> Iterator[tuple[str, Link]]:
    """Every physical row, without FINAL, which could hide one. The driver gives bytes that are not text as hex."""
    sql = f"""SELECT {RECORD_COLUMNS}, isValidUTF8(concatWithSeparator(' ', {RECORD_COLUMNS}))
        FROM trace_log WHERE {where} ORDER BY chain, seq SETTINGS max_block_size = 1024"""
    with store.table(sql, params) as (_, rows):
        for row in rows:
            record = Record(*row[:-1])
            yield record.chain, Link.of(record, bool(row[-1]))
