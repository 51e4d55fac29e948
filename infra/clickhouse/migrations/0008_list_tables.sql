-- What lets a list find its page without reading the trail. ClickHouse fills both tables from each insert into
-- trace_log. They are no evidence: a list takes only places from them, and reads the records at those places.

CREATE TABLE IF NOT EXISTS $db.list_entries $on_cluster
(
    list LowCardinality(String) COMMENT 'decisions, reviews, resolutions, letters or holds. A record may be in several',
    recorded_ms Int64 COMMENT 'As in trace_log' CODEC(Delta, ZSTD(1)),
    chain LowCardinality(String) COMMENT 'As in trace_log',
    seq UInt64 COMMENT 'As in trace_log' CODEC(ZSTD(1)),
    tenant LowCardinality(String) COMMENT 'As in trace_log',
    program LowCardinality(String) COMMENT 'As in trace_log',
    event LowCardinality(String) COMMENT 'The outcome of a decision, the name of an action, or failed for a dead letter',
    ruleset_hash LowCardinality(String) COMMENT 'The rule set of a decision',
    ruleset_version LowCardinality(String) COMMENT 'Its version',
    rollout_id LowCardinality(String) COMMENT 'The rollout that compared a decision',
    agreement LowCardinality(String) COMMENT 'How its two sides compared: same, expected, differs or unknown',
    about String COMMENT 'In reviews and resolutions, the trace_id that asked for review. In letters, the receipt. In holds, the id of the hold' CODEC(ZSTD(1)),
    trace_id String COMMENT 'Of a dead letter' CODEC(ZSTD(1)),
    attempt UInt32 COMMENT 'Of a dead letter' CODEC(ZSTD(1)),
    stage LowCardinality(String) COMMENT 'Of a dead letter',
    reason_code LowCardinality(String) COMMENT 'Of a dead letter',
    field String COMMENT 'The field with which the message of a dead letter begins, such as members[].age' CODEC(ZSTD(1)),
    from_tool Bool COMMENT 'Whether a dead letter was a tool call',

    INDEX by_filters (tenant, program, event, ruleset_hash, ruleset_version, rollout_id, agreement) TYPE set(0) GRANULARITY 1
)
ENGINE = $engine
PARTITION BY toYYYYMM(toDateTime(intDiv(recorded_ms, 1000), 'UTC'))
ORDER BY (list, recorded_ms, chain, seq)
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
COMMENT 'The places of the records in each list, in the order of time. An erasure deletes them with their records.';

-- Each dead letter that is not closed asks here whether its request has been decided since. They are scattered, and
-- each costs a granule, so the granules are tiny.
CREATE TABLE IF NOT EXISTS $db.settled_keys $on_cluster
(
    key UInt64 COMMENT 'The sipHash64 of a trace_id that is decided, or of a receipt that was repeated or replayed with success'
)
ENGINE = $engine
ORDER BY key
SETTINGS index_granularity = 2, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, min_compressed_bytes_to_fsync_after_fetch = 1
COMMENT 'What closes a dead letter, as hashes of ids. It outlasts an erasure, as the stubs do.';

-- New records and those already stored both pass through this table, which keeps nothing.
CREATE TABLE IF NOT EXISTS $db.list_input $on_cluster
(
    chain LowCardinality(String), seq UInt64, kind LowCardinality(String), recorded_ms Int64, trace_id String,
    request_id String, tenant LowCardinality(String), program LowCardinality(String), receipt String, body String
)
ENGINE = Null
COMMENT 'The way from trace_log to list_entries and settled_keys. It keeps nothing.';

CREATE MATERIALIZED VIEW IF NOT EXISTS $db.fill_list_entries $on_cluster TO $db.list_entries AS
WITH
    JSONExtract(r.body, 'Tuple(
        validated Tuple(ruleset Tuple(hash String, version String)),
        evaluated Tuple(
            evaluation Tuple(outcome String),
            comparison Tuple(rollout_id String, baseline_outcome String, candidate_outcome String, matches Bool, expected Bool)),
        review Tuple(resolves String), metadata Map(String, String),
        action String, action_id String, details Tuple(hold_id String),
        attempt UInt32, stage String, reason_code String, message String)') AS b,
    b.evaluated.comparison AS c,
    r.kind = 'decision' AS decided,
    r.kind = 'dead_letter' AS failed
SELECT
    arrayJoin(arrayFilter((name, holds) -> holds,
        ['decisions', 'reviews', 'resolutions', 'letters', 'holds'],
        [decided, decided AND event = 'needs_review', decided AND b.review.resolves != '',
            failed OR (decided AND b.attempt > 0) OR b.action IN ('replay', 'park', 'discard'), b.action IN ('hold', 'release')])) AS list,
    r.recorded_ms AS recorded_ms,
    r.chain AS chain,
    r.seq AS seq,
    r.tenant AS tenant,
    r.program AS program,
    multiIf(decided, b.evaluated.evaluation.outcome, failed, 'failed', b.action) AS event,
    b.validated.ruleset.hash AS ruleset_hash,
    b.validated.ruleset.version AS ruleset_version,
    c.rollout_id AS rollout_id,
    multiIf(
        c.rollout_id = '', '', 'unknown' IN (c.baseline_outcome, c.candidate_outcome), 'unknown',
        c.matches, 'same', c.expected, 'expected', 'differs') AS agreement,
    multiIf(
        list = 'reviews', r.trace_id, list = 'resolutions', b.review.resolves, list = 'letters', r.receipt,
        b.action = 'hold', b.action_id, b.details.hold_id) AS about,
    if(failed, r.trace_id, '') AS trace_id,
    b.attempt AS attempt,
    b.stage AS stage,
    b.reason_code AS reason_code,
    if(match(b.message, '^(It|That|There|This) '), '',
        extract(replaceRegexpAll(b.message, '\\[[^\\]]*\\]', '[]'), '^([^\\s:"]{1,120})(?:: | is | must | has )')) AS field,
    failed AND mapContains(b.metadata, 'decisis.tool') AS from_tool
FROM $db.list_input AS r
WHERE r.kind != 'duplicate';

-- The dead letters of an amendment have the trace of its request_id, though its decision has another.
CREATE MATERIALIZED VIEW IF NOT EXISTS $db.fill_settled_keys $on_cluster TO $db.settled_keys AS
SELECT arrayJoin(arrayDistinct(arrayMap(id -> sipHash64(id), arrayConcat(
    if(kind = 'decision', [trace_id, lower(hex(substring(SHA256(concat('decisis-trace/1\n', tenant, '\n', request_id)), 1, 16)))], []),
    if(kind = 'duplicate' OR match(body, '"attempt":[1-9]'), [receipt], []))))) AS key
FROM $db.list_input
WHERE kind IN ('decision', 'duplicate');

CREATE MATERIALIZED VIEW IF NOT EXISTS $db.fill_list_input $on_cluster TO $db.list_input AS
SELECT chain, seq, kind, recorded_ms, trace_id, request_id, tenant, program, receipt, body FROM $db.trace_log;

INSERT INTO $db.list_input
SELECT chain, seq, kind, recorded_ms, trace_id, request_id, tenant, program, receipt, body FROM $db.trace_log
WHERE (chain, seq) NOT IN (SELECT chain, seq FROM $db.stub_log WHERE cause = 'erase')
SETTINGS max_block_size = 8192, max_threads = 2;
