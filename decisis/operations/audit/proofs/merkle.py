"""RFC 6962 Merkle trees. A node is named by the span of leaves below it, so `(0, 5)` is the root of five leaves.

A proof is the hashes of a list of spans. The same list serves to make it and to check it: with leaf 2 of five,

    inclusion(2, 5) == [(3, 4), (0, 2), (4, 5)]

and those three hashes, with the leaf's own, are enough for `hash_of((0, 5), ...)`.
"""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

Span = tuple[int, int]
"""The first leaf, counted from 0, and the one after the last."""


def leaf_hash(record_hash: str) -> bytes:
    return sha256(b"\0" + record_hash.encode()).digest()


def hash_of(span: Span, known: Mapping[Span, bytes]) -> bytes:
    """Raises `KeyError` for a leaf that no known node covers."""
    start, end = span
    if span in known or end - start == 1:
        return known[span]
    middle = _middle(start, end)
    return _parent(hash_of((start, middle), known), hash_of((middle, end), known))


def whole_subtrees(span: Span) -> list[Span]:
    """The fewest nodes, each over a power of two of leaves, that make up a node. No later leaf changes them."""
    start, end = span
    if start == end:
        return []
    middle = start + (1 << (end - start).bit_length() - 1)
    return [(start, middle), *whole_subtrees((middle, end))]


def append(edge: dict[Span, bytes], index: int, leaf: bytes) -> Iterator[tuple[Span, bytes]]:
    """Add a leaf to the whole subtrees of a tree. Gives each node above it that is now whole."""
    start, end = index, index + 1
    while (left := (2 * start - end, start)) in edge:
        start, leaf = left[0], _parent(edge.pop(left), leaf)
        yield (start, end), leaf
    edge[start, end] = leaf


def inclusion(index: int, size: int) -> list[Span]:
    """The spans that prove one leaf, from its sibling upwards."""
    return _siblings(index + 1, size, to_the_leaf=True)[1:]


def consistency(old: int, size: int) -> list[Span]:
    """The spans that prove a tree of `old` leaves to be the start of one of `size`."""
    return [span for span in _siblings(old, size, to_the_leaf=False) if span != (0, old)] if old else []


def is_included(leaf: bytes, index: int, proof: Sequence[bytes], size: int, root: bytes) -> bool:
    if not 0 <= index < size or len(spans := inclusion(index, size)) != len(proof):
        return False
    return hash_of((0, size), dict(zip(spans, proof, strict=True)) | {(index, index + 1): leaf}) == root


def is_consistent(old: int, old_root: bytes, proof: Sequence[bytes], size: int, root: bytes) -> bool:
    if not 0 < old <= size or len(spans := consistency(old, size)) != len(proof):
        return False
    known = dict(zip(spans, proof, strict=True))
    if old == size or old.bit_count() == 1:  # the old root is itself a node of the new tree
        known[0, old] = old_root
    return hash_of((0, old), known) == old_root and hash_of((0, size), known) == root


def _siblings(last: int, size: int, *, to_the_leaf: bool) -> list[Span]:
    """Goes down to a node that ends at `last`. Gives that node, and then what was passed, from the lowest."""
    start, end, passed = 0, size, []
    while end - start > 1 if to_the_leaf else end > last:
        middle = _middle(start, end)
        passed.append((middle, end) if last <= middle else (start, middle))
        start, end = (start, middle) if last <= middle else (middle, end)
    return [(start, end), *reversed(passed)]


def _middle(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()
