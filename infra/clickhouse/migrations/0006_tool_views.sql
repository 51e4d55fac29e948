CREATE OR REPLACE VIEW $db.tool_calls $on_cluster AS
SELECT
    d.trace_id AS trace_id, -- The decision that allowed it
    d.tenant AS tenant, -- The agency or customer
    d.subject_id AS subject_id, -- For whom the agent acted
    d.program AS program, -- The program that decided
    d.tool AS tool, -- The function that acts
    d.call AS call, -- The same for every try of one call
    fromUnixTimestamp64Milli(d.recorded_ms, 'UTC') AS allowed_at, -- When it was decided
    multiIf(
        a.ending != '', a.ending,
        a.started, 'started',
        max(a.started) OVER (PARTITION BY d.tenant, d.call), 'repeat',
        'allowed') AS status, -- done, failed, started (its end is not known), allowed (it never started) or repeat (another try started)
    a.error AS error, -- The kind of error with which it failed
    if(a.ending = '', NULL, fromUnixTimestamp64Milli(a.ended_ms, 'UTC')) AS ended_at -- When its end was recorded
FROM
(
    SELECT
        trace_id, toString(tenant) AS tenant, subject_id, toString(program) AS program, recorded_ms,
        JSONExtractString(body, 'metadata', 'decisis.tool') AS tool,
        JSONExtractString(body, 'metadata', 'decisis.call') AS call
    FROM $db.trace_log FINAL
    WHERE kind = 'decision' AND call != ''
        AND JSONExtractString(body, 'evaluated', 'evaluation', 'outcome') = 'eligible' AND $not_erased
) AS d
LEFT JOIN
(
    WITH JSONExtractString(body, 'action') AS action, action IN ('tool_done', 'tool_failed') AS ended
    SELECT
        trace_id,
        max(action = 'tool_started') AS started,
        anyIf(substring(action, 6), ended) AS ending,
        anyIf(JSONExtractString(body, 'details', 'error'), ended) AS error,
        maxIf(recorded_ms, ended) AS ended_ms
    FROM $db.trace_log
    WHERE kind = 'action' AND startsWith(action, 'tool_') AND $not_erased
    GROUP BY trace_id
) AS a ON a.trace_id = d.trace_id
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $restricted.tool_calls $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.trace_id, v.tenant, v.subject_id, v.program, v.tool, v.call, v.allowed_at, v.status, v.error, v.ended_at
FROM $db.tool_calls AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();
