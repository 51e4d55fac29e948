-- Every table ends its key with a hash of the whole row, which a constraint checks. So a repeated insert collapses,
-- and an insert can never replace a row with a different one.

CREATE TABLE IF NOT EXISTS $db.trace_log $on_cluster
(
    version UInt8 COMMENT 'The format of the record',
    chain LowCardinality(String) COMMENT 'The hash chain: one for each partition of the registrar',
    seq UInt64 COMMENT 'The place in the chain, from 1, with no gaps' CODEC(Delta, ZSTD(1)),
    prev_hash String COMMENT 'The record_hash of the record before' CODEC(ZSTD(1)),
    kind LowCardinality(String) COMMENT 'decision, duplicate, dead_letter or action',
    recorded_ms Int64 COMMENT 'When the registrar chained it, in Unix milliseconds' CODEC(Delta, ZSTD(1)),
    trace_id String COMMENT 'Derived from the tenant and the request_id' CODEC(ZSTD(1)),
    request_id String COMMENT 'The id that the caller gave' CODEC(ZSTD(1)),
    request_hash String COMMENT 'The hash of the request, in canonical form' CODEC(ZSTD(1)),
    tenant LowCardinality(String) COMMENT 'The agency or customer',
    subject_id String COMMENT 'The person or case' CODEC(ZSTD(1)),
    program LowCardinality(String) COMMENT 'The program applied for',
    receipt String COMMENT 'The intake record: topic id, partition and offset' CODEC(ZSTD(1)),
    body String COMMENT 'The rest, as JSON' CODEC(ZSTD(3)),
    record_hash String COMMENT 'SHA-256 of all the other columns' CODEC(ZSTD(1)),

    INDEX by_trace_id trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_request_id request_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_request_hash request_hash TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_subject_id subject_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_receipt receipt TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_kind kind TYPE set(8) GRANULARITY 1,
    INDEX by_time recorded_ms TYPE minmax GRANULARITY 1,

    CONSTRAINT hash_matches CHECK record_hash = lower(hex(SHA256(concat(
        length(toString(version)), ':', version, length(chain), ':', chain, length(toString(seq)), ':', seq,
        length(prev_hash), ':', prev_hash, length(kind), ':', kind, length(toString(recorded_ms)), ':', recorded_ms,
        length(trace_id), ':', trace_id, length(request_id), ':', request_id, length(request_hash), ':', request_hash,
        length(tenant), ':', tenant, length(subject_id), ':', subject_id, length(program), ':', program,
        length(receipt), ':', receipt, length(body), ':', body))))
)
ENGINE = $engine
PARTITION BY toYYYYMM(toDateTime(intDiv(recorded_ms, 1000), 'UTC'))
ORDER BY (chain, seq, record_hash)
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'Every audit record, append-only. It can hold a record twice for a while; the views never show one twice.';

CREATE TABLE IF NOT EXISTS $db.ruleset_log $on_cluster
(
    hash String COMMENT 'The rule-set hash',
    name String COMMENT 'The program',
    version String COMMENT 'The version that the pack states',
    engine_version String COMMENT 'The release of Decisis that stored it',
    stored_ms Int64 COMMENT 'When, in Unix milliseconds',
    structure String COMMENT 'Its conditions, events, rules and tables, as JSON' CODEC(ZSTD(3)),
    files String COMMENT 'A JSON object: the bytes of each file in Base64, by path' CODEC(ZSTD(3)),
    row_hash String COMMENT 'SHA-256 of all the other columns',

    CONSTRAINT hash_matches CHECK row_hash = lower(hex(SHA256(concat(
        length(hash), ':', hash, length(name), ':', name, length(version), ':', version,
        length(engine_version), ':', engine_version, length(toString(stored_ms)), ':', stored_ms,
        length(structure), ':', structure, length(files), ':', files))))
)
ENGINE = $engine
ORDER BY (hash, stored_ms, row_hash)
SETTINGS index_granularity = 4, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'The source of every rule set, append-only. Read the view rulesets.';

CREATE TABLE IF NOT EXISTS $db.checkpoint_log $on_cluster
(
    payload String COMMENT 'What was signed, as JSON: the time, and the head of each chain' CODEC(ZSTD(3)),
    key_id String COMMENT 'Which key signed it',
    signature String COMMENT 'Ed25519, in hex'
)
ENGINE = $engine
ORDER BY (JSONExtractInt(payload, 'signed_ms'), SHA256(concat(length(payload), ':', payload, key_id, ':', signature)))
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'Signed heads of the hash chains, append-only.';
