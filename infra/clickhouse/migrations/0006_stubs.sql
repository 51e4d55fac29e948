-- An erased record leaves a stub in its place. The key ends with a hash of the rest of the row, so a repeated insert
-- collapses, and an insert can never replace a stub. One place may have several, if an erasure was begun twice.

CREATE TABLE IF NOT EXISTS $db.stub_log $on_cluster
(
    chain LowCardinality(String) COMMENT 'The hash chain of the erased record',
    seq UInt64 COMMENT 'Its place in the chain' CODEC(Delta, ZSTD(1)),
    prev_hash String COMMENT 'The record_hash of the record before' CODEC(ZSTD(1)),
    record_hash String COMMENT 'The hash that the record had' CODEC(ZSTD(1)),
    kind LowCardinality(String) COMMENT 'decision, duplicate, dead_letter or action',
    recorded_ms Int64 COMMENT 'When the registrar chained it, in Unix milliseconds' CODEC(Delta, ZSTD(1)),
    trace_id String COMMENT 'Derived from the tenant and the request_id' CODEC(ZSTD(1)),
    request_hash String COMMENT 'The hash of the request, in canonical form' CODEC(ZSTD(1)),
    receipt String COMMENT 'The intake record: topic id, partition and offset' CODEC(ZSTD(1)),
    attempt UInt32 COMMENT 'For a dead letter, the number of the attempt' CODEC(ZSTD(1)),
    action_id String COMMENT 'For an action, its id' CODEC(ZSTD(1)),
    tenant LowCardinality(String) COMMENT 'The agency or customer',
    program LowCardinality(String) COMMENT 'The program applied for',
    month LowCardinality(String) COMMENT 'For a decision, the month of its as_of, such as 2026-03',
    outcome LowCardinality(String) COMMENT 'For a decision, its outcome',
    cause LowCardinality(String) COMMENT 'erase or expire',
    erasure_id String COMMENT 'The action_id of the chained record that hashes this stub' CODEC(ZSTD(1)),
    erased_ms Int64 COMMENT 'The recorded_ms of that record' CODEC(Delta, ZSTD(1)),

    INDEX by_trace_id trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_request_hash request_hash TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_receipt receipt TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_erasure_id erasure_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_time recorded_ms TYPE minmax GRANULARITY 1
)
ENGINE = $engine
PARTITION BY (cause, toYYYYMM(toDateTime(intDiv(erased_ms, 1000), 'UTC')))
ORDER BY (chain, seq, SHA256(concatWithSeparator('\n',
    prev_hash, record_hash, kind, toString(recorded_ms), trace_id, request_hash, receipt, toString(attempt), action_id,
    tenant, program, month, outcome, erasure_id, toString(erased_ms))))
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'What is left of each erased record, append-only.';

-- ClickHouse keeps a replaced part for eight minutes, in case its successor has not reached the disk, and looks for
-- such parts less and less often. This table syncs every part that it writes, and an erasure waits for the old ones to go.

ALTER TABLE $db.trace_log $on_cluster
MODIFY SETTING old_parts_lifetime = 1, cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0;

-- Otherwise the new periods would begin only after the present one.
SYSTEM START CLEANUP $on_cluster $db.trace_log;
