-- What a restricted auditor sees. The login `auditor_<tenant>` has no right to the main database: these views read it
-- with the rights of the administrator, and ClickHouse keeps the reader's own conditions from being pushed inside them.
--
-- Every column is named, so that a new one stays hidden until it is added here. A value shows only if the stored rule
-- set says that it is not sensitive. Free text is masked whole, and so are hashes, against which a guess could be tested.

CREATE OR REPLACE VIEW $restricted.eligibility_traces $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.event, v.as_of, v.received_at, v.decided_at,
    v.ruleset_version, v.engine_version, v.outcome, v.missing, v.warnings, v.deciding_rules, v.citations, v.events,
    v.answered_by, v.guardrail_triggered, v.kb_hit, v.fallback_reason_code, v.supersedes, v.resolves, v.session_id,
    v.timings, v.receipt, v.chain, v.seq,
    v.ruleset_hash AS ruleset_hash, -- The rule set
    mapApply((k, x) -> (k, if(has(s.not_sensitive, k), x, '[masked]')), v.outputs) AS outputs, -- The outputs, with the sensitive ones masked
    mapFilter((k, x) -> has(s.not_sensitive, k), v.amounts) AS amounts, -- The outputs that are numbers and not sensitive
    mapApply((k, x) -> (k, if(has(s.not_sensitive, k), x, '[masked]')), v.facts) AS facts, -- The typed facts, with the sensitive ones masked
    mapFilter((k, x) -> has(s.not_sensitive, k), v.fact_amounts) AS fact_amounts, -- The facts that are numbers and not sensitive
    concat('{"facts":', toJSONString(mapApply((k, x) -> (k, if(has(s.not_sensitive, k), x, '[masked]')), v.facts)), '}') AS input_data, -- In place of the request, only its typed facts, masked
    '[masked]' AS request_hash, -- Masked
    '[masked]' AS reply -- Masked
FROM $db.eligibility_traces AS v
LEFT JOIN $db.rulesets AS s ON v.ruleset_hash = s.ruleset_hash
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.rule_steps $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.tenant, v.subject_id, v.program, v.decided_at, v.outcome, v.ruleset_hash, v.step, v.event, v.rule_id,
    v.rule_version, v.rule_name, v.citation, v.status, v.deciding, v.formulas, v.sensitive_inputs, v.sensitive_results,
    mapApply((k, x) -> (k, if(has(v.sensitive_inputs, k), '[masked]', x)), v.inputs) AS inputs, -- What it read, with the sensitive values masked
    mapApply((k, x) -> (k, if(has(v.sensitive_results, k), '[masked]', x)), v.results) AS results, -- Its results, with the sensitive ones masked
    mapFilter((k, x) -> NOT has(v.sensitive_results, k), v.amounts) AS amounts -- The results that are numbers and not sensitive
FROM $db.rule_steps AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.comparisons $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.tenant, v.subject_id, v.program, v.decided_at, v.outcome, v.rule_id, v.name, v.value, v.operator,
    v.threshold, v.holds, v.margin, v.unit
FROM $db.comparisons AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND NOT v.sensitive;

CREATE OR REPLACE VIEW $restricted.gateway_calls $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.timestamp, v.trace_id, v.tenant, v.subject_id, v.program, v.agent_id, v.data_source, v.response_status, v.cached,
    v.attempts, v.elapsed_ms,
    '[masked]' AS request, -- Masked
    '[masked]' AS request_hash, -- Masked
    '[masked]' AS response, -- Masked
    '[masked]' AS response_hash -- Masked
FROM $db.gateway_calls AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.claim_mismatches $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.data_source,
    v.name AS name, -- The fact, or as_of for the clock
    if(v.name = 'as_of' OR has(s.not_sensitive, v.name), v.claimed, '[masked]') AS claimed, -- Masked if the fact is sensitive
    if(v.name = 'as_of' OR has(s.not_sensitive, v.name), v.actual, '[masked]') AS actual -- Masked if the fact is sensitive
FROM $db.claim_mismatches AS v
LEFT JOIN $db.rulesets AS s ON v.ruleset_hash = s.ruleset_hash
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.reviews $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.requested_at, v.status, v.reviewer, v.verdict,
    v.resolution_trace_id, v.resolution_outcome, v.resolved_at,
    '[masked]' AS reason, -- Masked
    '[masked]' AS note -- Masked
FROM $db.reviews AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.guardrail_events $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.rule_id, v.action, v.origin, v.matches
FROM $db.guardrail_events AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.decision_comparisons $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.rollout_id, v.phase, v.answered_by,
    v.baseline_kind, v.baseline_hash, v.candidate_hash, v.baseline_outcome, v.candidate_outcome, v.matches, v.expected
FROM $db.decision_comparisons AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.dead_letters $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.receipt, v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.stage, v.reason_code, v.status,
    v.attempts, v.last_attempt, v.received_at, v.first_failed_at, v.last_failed_at, v.channel, v.cut,
    '[masked]' AS request_hash, -- Masked
    '[masked]' AS message, -- Masked
    '[masked]' AS original -- Masked
FROM $db.dead_letters AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.duplicates $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.receipt, v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.first_receipt, v.received_at,
    v.recorded_at,
    '[masked]' AS request_hash -- Masked
FROM $db.duplicates AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.operator_actions $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.action_id, v.at, v.action, v.operator, v.trace_id, v.receipt, v.tenant, v.program, v.recorded_at,
    if(v.receipt = '' AND v.trace_id = v.action_id, v.reason, '[masked]') AS reason -- Masked if the action concerns one request
FROM $db.operator_actions AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.rulesets $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.ruleset_hash, v.name, v.version, v.title, v.dialect, v.stored_at, v.engine_version, v.sensitive, v.structure
FROM $db.rulesets AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE concat('auditor_', tenant) = authenticatedUser());

CREATE OR REPLACE VIEW $restricted.ruleset_rules $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.ruleset_hash, v.rule_key, v.rule_id, v.rule_version, v.rule_name, v.description, v.citation, v.event,
    v.other_events, v.applies_when, v.exceptions, v.effective_from, v.effective_to, v.input_names, v.formulas,
    v.sensitive_inputs, v.sensitive_results, v.file, v.line
FROM $db.ruleset_rules AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE concat('auditor_', tenant) = authenticatedUser());
