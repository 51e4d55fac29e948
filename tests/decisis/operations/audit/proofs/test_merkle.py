from hashlib import sha256

import pytest

from decisis.operations.audit.proofs import merkle

LEAVES = [merkle.leaf_hash(f"{number:064x}") for number in range(34)]
KNOWN = {(number, number + 1): leaf for number, leaf in enumerate(LEAVES)}


def root(size):
    """Level by level, which shares nothing with the code under test."""
    level = LEAVES[:size]
    while len(level) > 1:
        pairs = [level[at : at + 2] for at in range(0, len(level), 2)]
        level = [sha256(b"\1" + b"".join(pair)).digest() if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]


def hashes(spans):
    return [merkle.hash_of(span, KNOWN) for span in spans]


def spoilt(proof):
    yield [*proof, LEAVES[0]]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]


def test_appending_leaves_gives_each_root():
    edge = {}
    for index, leaf in enumerate(LEAVES):
        assert all(node == merkle.hash_of(span, KNOWN) for span, node in list(merkle.append(edge, index, leaf)))
        assert sorted(edge) == merkle.whole_subtrees((0, index + 1))
        assert merkle.hash_of((0, index + 1), edge) == root(index + 1)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 13, 32, 33])
def test_only_the_true_proofs_hold(size):
    for index in range(size):
        proof, whole = hashes(merkle.inclusion(index, size)), root(size)
        assert merkle.is_included(LEAVES[index], index, proof, size, whole)
        assert not merkle.is_included(LEAVES[index + 1], index, proof, size, whole)
        assert not merkle.is_included(LEAVES[index], index + 1, proof, size, whole)
        assert not any(merkle.is_included(LEAVES[index], index, bad, size, whole) for bad in spoilt(proof))

        old = index + 1
        proof = hashes(merkle.consistency(old, size))
        assert merkle.is_consistent(old, root(old), proof, size, whole)
        assert not merkle.is_consistent(old, bytes(32), proof, size, whole)
        assert not merkle.is_consistent(old, root(old), proof, size, bytes(32))
        assert not any(merkle.is_consistent(old, root(old), bad, size, whole) for bad in spoilt(proof))
