-- Both tables can be worked out again from the records and the checkpoints. Nothing in them is trusted unchecked.

CREATE TABLE IF NOT EXISTS $db.tree_heads $on_cluster
(
    chain LowCardinality(String) COMMENT 'The hash chain, whose record seq is the leaf seq - 1',
    size UInt64 COMMENT 'How many records the tree covers' CODEC(Delta, ZSTD(1)),
    signed_ms Int64 COMMENT 'The signed_ms of the checkpoint on which it rests' CODEC(Delta, ZSTD(1)),
    note String COMMENT 'The size and the root hash, signed, in the C2SP format tlog-checkpoint' CODEC(ZSTD(3))
)
ENGINE = $engine
ORDER BY (chain, size, SHA256(note))
SETTINGS index_granularity = 64
COMMENT 'Signed heads of the Merkle trees, append-only.';

CREATE TABLE IF NOT EXISTS $db.tree_nodes $on_cluster
(
    chain LowCardinality(String) COMMENT 'The hash chain',
    start UInt64 COMMENT 'The first leaf below the node, from 0' CODEC(ZSTD(1)),
    end UInt64 COMMENT 'The leaf after the last' CODEC(Delta, ZSTD(1)),
    hash String COMMENT 'The RFC 6962 hash of the node, in hex' CODEC(ZSTD(1))
)
ENGINE = $engine
ORDER BY (chain, end, start, hash)
SETTINGS index_granularity = 32, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'The nodes of the Merkle trees that are over 256 leaves or more, append-only.';
