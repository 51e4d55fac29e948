"""Extending each chain's tree, and signing its new head.

A tree grows only to a head that a checkpoint took from Kafka. Every record on the way is hashed again and must name the
one before it, so ClickHouse cannot have a leaf of its own signed. An erased record's hashes come from Kafka too.
"""

import re
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import cache, partial
from hashlib import sha256
from itertools import groupby
from operator import itemgetter

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from decisis.operations.audit.checkpoints import Checkpoint, last_stored
from decisis.operations.audit.keys import KeyFiles, PublicKeys
from decisis.operations.audit.proofs import merkle
from decisis.operations.audit.proofs.notes import TreeHead
from decisis.operations.audit.proofs.trees import TILE, StoredTree
from infra.clickhouse.store import HASHED_PARTS, Store
from infra.settings import Settings
from schemas.erasure import Stub
from schemas.jsonio import dumps

_TURN_SECONDS = 10
"""A long history is taken in turns, each to the next checkpoint after this long, so that other chores can run."""

_CHECKPOINTS = """SELECT payload, key_id, signature FROM checkpoint_log
WHERE JSONExtractInt(payload, 'signed_ms') >= {since:Int64}
    AND JSONExtractUInt(payload, 'heads', {chain:String}, 'seq') BETWEEN {first:UInt64} AND {last:UInt64}
ORDER BY JSONExtractInt(payload, 'signed_ms') LIMIT 2000"""
_RECORDS = f"""SELECT seq, concat({HASHED_PARTS}) FROM trace_log
WHERE chain = {{chain:String}} AND seq BETWEEN {{first:UInt64}} AND {{last:UInt64}}
ORDER BY chain, seq SETTINGS max_block_size = 1024"""

_LENGTH = re.compile(rb"([0-9]{1,9}):").match

_Erased = Callable[[], Iterable[Stub]]


def grow_and_store(settings: Settings) -> dict[str, int]:
    from infra.kafka.erasures import erased_stubs

    return grow_trees(Store.writer(settings), KeyFiles.of(settings.home), partial(erased_stubs, settings))


def grow_trees(store: Store, files: KeyFiles, erased: _Erased = tuple) -> dict[str, int]:
    """Gives each chain whose tree cannot grow, with the `seq` from which it is not as it was signed."""
    key, keys = files.signing_key(), files.public_keys()
    stuck = {chain: _grow(store, chain, last, key, keys, erased) for chain, last in last_stored(store).items()}
    return {chain: seq for chain, seq in stuck.items() if seq is not None}


def _grow(store: Store, chain: str, last: int, key: Ed25519PrivateKey, keys: PublicKeys, erased: _Erased) -> int | None:
    tree = StoredTree(store, chain)
    head, since = tree.latest(keys) or (None, 0)
    first = head.size + 1 if head else 1
    if first > last or not (signed := _signed_heads(store, chain, first, last, since, keys)):
        return None
    if (edge := tree.edge(head) if head else {}) is None:
        return 1
    nodes: list[bytes] = []
    reached, deadline, is_whole = None, time.monotonic() + _TURN_SECONDS, False
    with closing(_linked_hashes(store, chain, first, max(signed), erased)) as hashes:
        for seq, record_hash in enumerate(hashes, first):
            for (start, end), node in merkle.append(edge, seq - 1, merkle.leaf_hash(record_hash)):
                if end - start >= TILE:
                    nodes.append(dumps({"chain": chain, "start": start, "end": end, "hash": node.hex()}))
            if seq in signed:
                if signed[seq][0] != record_hash:
                    break
                reached = seq, merkle.hash_of((0, seq), edge), len(nodes)
                if is_whole := seq == max(signed) or time.monotonic() > deadline:
                    break
    if reached is not None:
        size, root, proved = reached
        note = TreeHead.sign(chain, size, root, key).note
        store.insert_tree(
            nodes[:proved], dumps({"chain": chain, "size": size, "signed_ms": signed[size][1], "note": note})
        )
    return None if is_whole else reached[0] + 1 if reached else first


def _signed_heads(
    store: Store, chain: str, first: int, last: int, since: int, keys: PublicKeys
) -> dict[int, tuple[str, int]]:
    """By `seq`: the `record_hash` that Kafka had there, and when that was signed."""
    found = {}
    for row in store.rows(_CHECKPOINTS, {"chain": chain, "first": first, "last": last, "since": since}):
        checkpoint = Checkpoint(**row)
        if checkpoint.is_signed_by(keys) and (statement := checkpoint.statement()) and chain in statement.heads:
            found[statement.heads[chain].seq] = statement.heads[chain].record_hash, statement.signed_ms
    return found


def _linked_hashes(store: Store, chain: str, first: int, last: int, erased: _Erased) -> Generator[str, None, None]:
    """The hash of each record from `first`, for as long as there is one that follows the one before."""

    @cache
    def stubs() -> dict[int, tuple[str, str]]:
        own = (stub for stub in erased() if stub.chain == chain and first <= stub.seq <= last)
        return {stub.seq: (stub.prev_hash, stub.record_hash) for stub in own}

    with store.bulk(_RECORDS, {"chain": chain, "first": first, "last": last}, as_bytes=True) as rows:
        places = groupby(rows, key=itemgetter(0))
        (stored, records), before = next(places, (0, iter(()))), None
        for seq in range(first, last + 1):
            if seq == stored:
                links = {link for _, hashed in records if (link := _link(hashed))}
                stored, records = next(places, (0, iter(())))
            else:
                links = {stubs()[seq]} if seq in stubs() else set()
            following = [own for previous, own in links if before in (None, previous)]
            if len(following) != 1:
                return
            yield (before := following[0])


def _link(hashed: bytes) -> tuple[str, str] | None:
    """A record's `prev_hash`, which is its fourth field, and its own hash. Both come from the same bytes."""
    start = end = 0
    for _ in range(4):
        if (length := _LENGTH(hashed, end)) is None:
            return None
        start = length.end()
        end = start + int(length[1])
    return hashed[start:end].decode(errors="replace"), sha256(hashed).hexdigest()
