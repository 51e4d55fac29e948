CREATE OR REPLACE VIEW $db.dead_letters $on_cluster AS
SELECT
    l.receipt AS receipt, -- The intake record, and so the id of the letter
    l.latest.1 AS trace_id, -- Derived from the tenant and the request_id, or from the receipt if they were unreadable
    l.latest.2 AS request_id, -- The id that the caller gave, if it could be read
    l.latest.3 AS request_hash, -- The hash of the request, if it could be read
    l.latest.4 AS tenant, -- The agency or customer, if it could be read
    l.latest.5 AS subject_id, -- The person or case
    l.latest.6 AS program, -- The program applied for
    JSONExtractString(l.latest.7, 'stage') AS stage, -- The stage that refused the latest attempt
    JSONExtractString(l.latest.7, 'reason_code') AS reason_code, -- Why
    JSONExtractString(l.latest.7, 'message') AS message, -- The field, the cause and the fix
    multiIf(
        l.settled OR l.receipt IN (
            SELECT receipt FROM $db.stub_log WHERE cause = 'erase' AND kind IN ('decision', 'duplicate')
        ), 'resolved',
        reason_code NOT IN ('REQUEST_ID_CONFLICT', 'REVIEW_NOT_ALLOWED') AND trace_id IN (
            -- The trace of each decision's request_id. An amendment's letters have that, though its decision has another.
            SELECT lower(hex(substring(SHA256(concat('decisis-trace/1\n', tenant, '\n', request_id)), 1, 16))) FROM $db.trace_log
            WHERE kind = 'decision' AND request_id IN (SELECT request_id FROM $db.trace_log WHERE kind = 'dead_letter')
            UNION ALL
            SELECT trace_id FROM $db.trace_log
            WHERE kind = 'decision' AND trace_id IN (SELECT trace_id FROM $db.trace_log WHERE kind = 'dead_letter')
            UNION ALL
            SELECT trace_id FROM $db.stub_log WHERE cause = 'erase' AND kind = 'decision'
        ), 'superseded',
        l.discarded, 'discarded',
        l.parked, 'parked',
        JSONHas(l.latest.7, 'metadata', 'decisis.tool') AND reason_code IN (
            'INVALID_FACT', 'UNKNOWN_FACT', 'AMBIGUOUS_VALUE', 'DUPLICATE_KEY', 'LIMIT_EXCEEDED', 'INVALID_REQUEST', 'MALFORMED_INPUT'
        ), 'returned',
        'open') AS status, -- open, parked, discarded, returned (to the model whose mistake it was), superseded (by a corrected request) or resolved (by a replay)
    l.failures AS attempts, -- How many times it has failed
    JSONExtractUInt(l.latest.7, 'attempt') AS last_attempt, -- The number of the latest attempt: 0 is the first delivery
    parseDateTime64BestEffortOrZero(JSONExtractString(l.earliest, 'received_at'), 3, 'UTC') AS received_at, -- When the broker took the request
    fromUnixTimestamp64Milli(l.first_ms, 'UTC') AS first_failed_at, -- When it first failed
    fromUnixTimestamp64Milli(l.last_ms, 'UTC') AS last_failed_at, -- When it last failed
    JSONExtractString(l.earliest, 'channel') AS channel, -- The topic on which it arrived
    tryBase64Decode(ifNull(original_base64, '')) AS original, -- The bytes as first received, which need not be text
    coalesce(
        JSONExtract(l.earliest, 'framing', 'value_base64', 'Nullable(String)'),
        JSONExtract(l.earliest, 'value_base64', 'Nullable(String)')) AS original_base64, -- The same in Base64, or NULL for a record with no value
    JSONExtract(l.earliest, 'key_base64', 'Nullable(String)') AS key_base64, -- The key of the record in Base64, or NULL
    toBool(JSONExtractBool(l.earliest, 'cut')) AS cut, -- Whether the original was too long to keep whole
    JSONExtract(l.latest.7, 'metadata', 'Map(String, String)') AS metadata, -- The data that the caller attached
    if(match(message, '^(It|That|There|This) '), '',
        extract(replaceRegexpAll(message, '\\[[^\\]]*\\]', '[]'), '^([^\\s:"]{1,120})(?:: | is | must | has )')) AS field, -- The field with which the message begins, such as members[].age
    multiIf(
        reason_code = 'UNKNOWN_PROGRAM', program,
        reason_code = 'UNKNOWN_TENANT', tenant,
        reason_code = 'UNKNOWN_EVENT', extract(message, ' has no entry event "(.*?)"[.] '),
        field = '', '',
        arrayStringConcat(extractGroups(message,
            '^(?:[^\\s:"\\[]|\\[[^\\]]*\\])+: (?:"(.*?)"|(-?[0-9][^ ]*|true|false)) (?:is|has|does|can|cannot|could|looks|holds|may|was) '))
    ) AS value -- The value that the message quotes for that field. It never quotes a sensitive fact
FROM
(
    WITH
        kind = 'dead_letter' AS failed,
        (JSONExtractUInt(body, 'attempt'), recorded_ms, seq) AS place,
        if(kind = 'action', JSONExtractString(body, 'action'), '') AS action
    SELECT
        receipt,
        argMaxIf((trace_id, request_id, request_hash, toString(tenant), subject_id, toString(program), body), place, failed) AS latest,
        argMinIf(body, place, failed) AS earliest,
        countIf(failed) AS failures,
        minIf(recorded_ms, failed) AS first_ms,
        maxIf(recorded_ms, failed) AS last_ms,
        max(kind IN ('decision', 'duplicate')) AS settled,
        max(action = 'discard') AS discarded,
        max(action = 'park') AS parked
    FROM $db.trace_log FINAL
    WHERE receipt IN (SELECT receipt FROM $db.trace_log WHERE kind = 'dead_letter') AND $not_erased
    GROUP BY receipt
    HAVING failures > 0
) AS l
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

-- A re-drive that loses the race to its own first delivery is recorded as a duplicate, but its receipt was decided.
CREATE OR REPLACE VIEW $db.duplicates $on_cluster AS
SELECT
    t.receipt AS receipt, -- The intake record that repeated a decided request
    t.trace_id AS trace_id, -- The decision that stands
    t.request_id AS request_id, -- The id that the caller gave
    t.request_hash AS request_hash, -- The hash of the request, the same for both
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    min(JSONExtractString(t.body, 'first_receipt')) AS first_receipt, -- The intake record that was decided
    min(parseDateTime64BestEffortOrZero(JSONExtractString(t.body, 'received_at'), 3, 'UTC')) AS received_at, -- When the broker took the repeat
    fromUnixTimestamp64Milli(min(t.recorded_ms), 'UTC') AS recorded_at, -- When it was found to be one
    min(JSONExtractRaw(t.body, 'record')) AS record -- The topic, partition, offset, key and chosen headers of the repeat, as JSON
FROM $db.trace_log AS t
WHERE t.kind = 'duplicate' AND JSONExtractString(t.body, 'first_receipt') != t.receipt AND $not_erased
GROUP BY t.receipt, t.trace_id, t.request_id, t.request_hash, t.tenant, t.subject_id, t.program;

-- Releases up to 0.3.0 noted a correction only in its action, so such a one is a single row about the whole request.
CREATE OR REPLACE VIEW $db.operator_edits $on_cluster AS
WITH arrayJoin(emptyArrayToSingle(JSONExtractArrayRaw(edit, 'changes'))) AS change
SELECT
    d.trace_id AS trace_id, -- The decision that was made on the corrected request
    d.request_id AS request_id, -- The id that it has there
    d.tenant AS tenant, -- The agency or customer
    d.subject_id AS subject_id, -- The person or case
    d.program AS program, -- The program applied for
    d.receipt AS receipt, -- Joins with dead_letters, which has the original
    JSONExtractUInt(edit, 'attempt') AS attempt, -- The replay that first carried the correction
    parseDateTime64BestEffortOrZero(JSONExtractString(edit, 'at'), 3, 'UTC') AS at, -- When it was made
    JSONExtractString(edit, 'operator') AS operator, -- Who made it
    if(JSONExtractString(edit, 'identity') = 'verified', 'verified', 'asserted') AS identity, -- verified if the operator had signed in, or else asserted
    JSONExtractString(edit, 'approved_by') AS approved_by, -- The second person, if one was needed
    JSONExtractString(edit, 'reason') AS reason, -- Why
    JSONExtractString(change, 'path') AS path, -- The field, as a JSON Pointer such as /facts/region. Empty for the whole request
    JSONExtract(change, 'was', 'Nullable(String)') AS was, -- Its value before, as JSON, or NULL if it had none
    JSONExtract(change, 'now', 'Nullable(String)') AS now -- Its value after, as JSON, or NULL if it was removed
FROM
(
    SELECT trace_id, request_id, tenant, subject_id, program, receipt, request_hash, JSONExtractArrayRaw(body, 'edits') AS marked
    FROM $db.trace_log FINAL
    WHERE kind = 'decision' AND $not_erased AND receipt IN (SELECT receipt FROM $db.trace_log WHERE kind = 'dead_letter')
) AS d
LEFT JOIN
(
    SELECT
        receipt,
        groupUniqArrayIf(request_hash, kind = 'dead_letter') AS tried,
        groupUniqArrayIf(body, kind = 'action' AND JSONHas(body, 'details', 'payload_hash')) AS noted
    FROM $db.trace_log
    WHERE kind IN ('dead_letter', 'action') AND receipt != '' AND $not_erased
    GROUP BY receipt
) AS a ON d.receipt = a.receipt
ARRAY JOIN arrayConcat(d.marked, arrayMap(
    x -> concat('{"attempt":', JSONExtractRaw(x, 'details', 'attempt'), ',', substring(x, 2)),
    arrayFilter(
        x -> has(arrayPushBack(a.tried, d.request_hash), JSONExtractString(x, 'details', 'new_request_hash'))
            AND NOT has(arrayMap(e -> JSONExtractUInt(e, 'attempt'), d.marked), JSONExtractUInt(x, 'details', 'attempt')),
        a.noted))) AS edit
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.operator_actions $on_cluster AS
SELECT
    JSONExtractString(t.body, 'action_id') AS action_id, -- The id of the action
    parseDateTime64BestEffortOrZero(JSONExtractString(t.body, 'at'), 3, 'UTC') AS at, -- When it was done
    JSONExtractString(t.body, 'action') AS action, -- Such as replay, discard, publish or rollback
    JSONExtractString(t.body, 'operator') AS operator, -- Who did it
    JSONExtractString(t.body, 'reason') AS reason, -- Why
    t.trace_id AS trace_id, -- The request that it concerns, or else the action_id
    t.receipt AS receipt, -- The dead letter that it concerns, if any
    t.tenant AS tenant, -- The tenant that it concerns, if any
    t.program AS program, -- The program that it concerns, if any
    JSONExtractRaw(t.body, 'details') AS details, -- The rest, as JSON
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS recorded_at, -- When it was registered
    if(JSONExtractString(t.body, 'identity') = 'verified', 'verified', 'asserted') AS identity, -- verified if the operator had signed in, or else asserted
    JSONExtractString(t.body, 'approved_by') AS approved_by -- The second person, if one was needed
FROM $db.trace_log AS t FINAL
WHERE t.kind = 'action' AND JSONExtractString(t.body, 'action') != 'read' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;
