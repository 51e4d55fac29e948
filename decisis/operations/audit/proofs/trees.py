"""A chain's tree as ClickHouse holds it. Whatever is read here is checked against a signed root before it is used."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from decisis.operations.audit.keys import PublicKeys
from decisis.operations.audit.proofs import merkle
from decisis.operations.audit.proofs.merkle import Span
from decisis.operations.audit.proofs.notes import ConsistencyProof, InclusionProof, TreeHead
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES

TILE = 256
"""A node over fewer leaves than this is not stored, but worked out from the records' own hashes."""

_HEADS = "SELECT note, signed_ms FROM tree_heads WHERE chain = {chain:String} ORDER BY chain DESC, size DESC LIMIT 16"
_NODES = """SELECT start, end, hash FROM tree_nodes
WHERE chain = {chain:String} AND end IN {ends:Array(UInt64)} AND match(hash, '^[0-9a-f]+$') AND length(hash) = 64"""
_LEAVES = f"SELECT seq, record_hash FROM {PLACES} WHERE chain = {{chain:String}} AND seq IN {{places:Array(UInt64)}}"


class StoredTree:
    def __init__(self, store: Store, chain: str) -> None:
        self._store = store
        self._chain = chain

    def latest(self, keys: PublicKeys) -> tuple[TreeHead, int] | None:
        """The largest genuine head, with the time of the checkpoint on which it rests."""
        for row in self._store.rows(_HEADS, {"chain": self._chain}):
            with suppress(ValueError):
                if (head := TreeHead.read(row["note"])).chain == self._chain and head.signer(keys.values()):
                    return head, row["signed_ms"]
        return None

    def edge(self, head: TreeHead) -> dict[Span, bytes] | None:
        """The whole subtrees, to which more leaves can be added. These three give `None` if the tree was changed."""
        spans = merkle.whole_subtrees((0, head.size))
        if (hashes := self._hashes(spans)) is None:
            return None
        edge = dict(zip(spans, hashes, strict=True))
        return edge if merkle.hash_of((0, head.size), edge) == head.root else None

    def inclusion(self, head: TreeHead, seq: int, record_hash: str) -> InclusionProof | None:
        hashes, leaf = self._hashes(merkle.inclusion(seq - 1, head.size)), merkle.leaf_hash(record_hash)
        if hashes is None or not merkle.is_included(leaf, seq - 1, hashes, head.size, head.root):
            return None
        return InclusionProof(seq - 1, hashes, head)

    def consistency(self, old: TreeHead, head: TreeHead) -> ConsistencyProof | None:
        hashes = self._hashes(merkle.consistency(old.size, head.size))
        if hashes is None or not merkle.is_consistent(old.size, old.root, hashes, head.size, head.root):
            return None
        return ConsistencyProof(old.size, hashes, head)

    def reaches(self, head: TreeHead) -> bool:
        """Whether the last record under this head is still stored."""
        return any(self.inclusion(head, head.size, each) for each in self._leaves([head.size]).values())

    def _hashes(self, spans: Sequence[Span]) -> list[bytes] | None:
        parts = [part for span in spans for part in merkle.whole_subtrees(span)]
        places = [leaf + 1 for start, end in parts if end - start < TILE for leaf in range(start, end)]
        known = {(seq - 1, seq): merkle.leaf_hash(each) for seq, each in self._leaves(places).items()}
        if ends := [end for start, end in parts if end - start >= TILE]:
            nodes = self._store.rows(_NODES, {"chain": self._chain, "ends": ends})
            stored = {(node["start"], node["end"]): bytes.fromhex(node["hash"]) for node in nodes}
            known |= {part: stored[part] for part in parts if part in stored}
        try:
            return [merkle.hash_of(span, known) for span in spans]
        except KeyError:
            return None

    def _leaves(self, places: Iterable[int]) -> dict[int, str]:
        rows = self._store.rows(_LEAVES, {"chain": self._chain, "places": list(places)})
        return {row["seq"]: row["record_hash"] for row in rows}


def chains(store: Store) -> list[str]:
    """Those that have a tree."""
    return [row["chain"] for row in store.rows("SELECT DISTINCT chain FROM tree_heads ORDER BY chain")]
