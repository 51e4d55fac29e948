CREATE OR REPLACE VIEW $db.access_log $on_cluster AS
SELECT
    parseDateTime64BestEffortOrZero(JSONExtractString(t.body, 'at'), 3, 'UTC') AS at, -- When it was read
    JSONExtractString(t.body, 'operator') AS reader, -- Who read it: a login name, or an API key's name
    JSONExtractString(t.body, 'identity') AS identity, -- verified if Decisis checked a credential, or else asserted
    JSONExtractString(t.body, 'details', 'how') AS how, -- The command or the route
    t.tenant AS tenant, -- The agency or customer
    JSONExtractString(t.body, 'details', 'subject_id') AS subject_id, -- Whose record it is
    t.program AS program, -- The program applied for
    if(t.trace_id = JSONExtractString(t.body, 'action_id'), '', t.trace_id) AS trace_id -- The request that was read, or empty for a whole case
FROM $db.trace_log AS t FINAL
WHERE t.kind = 'action' AND JSONExtractString(t.body, 'action') = 'read' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $restricted.access_log $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.at, v.reader, v.identity, v.how, v.tenant, v.subject_id, v.program, v.trace_id
FROM $db.access_log AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();
