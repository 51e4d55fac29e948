-- What a restricted auditor sees. The login `auditor_<tenant>` has no right to the main database: these views read it
-- with the rights of the administrator, and ClickHouse keeps the reader's own conditions from being pushed inside them.
--
-- Every column is named, so that a new one stays hidden until it is added here. A value shows only if `ruleset_masks` says
-- so, and nothing does if the rule set is not stored. A masked fact or output stands there whether or not the case has
-- it. Free text is masked whole, and so are hashes, against which a guess could be tested.

CREATE OR REPLACE VIEW $restricted.eligibility_traces $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH
    (given, shown, masked) -> mapConcat(
        mapFilter((k, x) -> has(shown, k), given),
        mapFromArrays(masked, arrayMap(k -> toNullable('[masked]'), masked))) AS masking,
    m.all_shown OR v.ruleset_hash = '' AS plain,
    arrayMap(id -> plain OR has(m.shown_reasons, id), v.deciding_rules) AS shown
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.event, v.as_of, v.received_at, v.decided_at,
    v.ruleset_version, v.engine_version,
    v.outcome AS outcome, -- The outcome
    if(plain, v.missing, if(v.outcome = 'undetermined', ['[masked]'], [])) AS missing, -- Masked if the program has sensitive facts, since what is asked may depend on one
    arrayFilter(
        code -> plain OR code IN ('UNKNOWN_FIELD', 'LEGACY_ANSWERED', 'FACTS_ASSUMED', 'INTERRUPTION_IGNORED', 'LANGUAGE_UNAVAILABLE'),
        v.warnings) AS warnings, -- Warning codes. If the program has sensitive facts, only those that no fact can cause
    arrayFilter((id, show) -> show, v.deciding_rules, shown) AS deciding_rules, -- The rules that decided, but for those that may tell of a sensitive fact
    arrayFilter((text, show) -> show, v.citations, shown) AS citations, -- The citation of each
    if(plain OR m.path_shown, v.events, [v.event]) AS events, -- The path through the event graph, or only its start if it may tell of a sensitive fact
    v.answered_by,
    if(plain, v.guardrail_triggered, NULL) AS guardrail_triggered, -- NULL if the program has sensitive facts, which the reply may state
    if(plain, v.kb_hit, NULL) AS kb_hit, -- NULL if the program has sensitive facts
    if(plain, v.fallback_reason_code, '[masked]') AS fallback_reason_code, -- Masked if the program has sensitive facts
    v.supersedes, v.resolves, v.session_id,
    mapFilter((k, x) -> plain, v.timings) AS timings, -- Empty if the program has sensitive facts
    v.receipt, v.chain, v.seq,
    v.ruleset_hash AS ruleset_hash, -- The rule set
    masking(v.outputs, m.shown_outputs, m.masked_outputs) AS outputs, -- The outputs, with the sensitive and restricted ones masked
    mapFilter((k, x) -> has(m.shown_outputs, k), v.amounts) AS amounts, -- The outputs that are numbers and not masked
    masking(v.facts, m.shown_facts, m.masked_facts) AS facts, -- The typed facts, with the sensitive ones masked
    mapFilter((k, x) -> has(m.shown_facts, k), v.fact_amounts) AS fact_amounts, -- The facts that are numbers and not masked
    concat('{"facts":', toJSONString(masking(v.facts, m.shown_facts, m.masked_facts)), '}') AS input_data, -- In place of the request, only its typed facts, masked
    '[masked]' AS request_hash, -- Masked
    '[masked]' AS reply, -- Masked
    mapFilter((k, x) -> plain, v.assumed) AS assumed, -- Empty if the program has sensitive facts, since what is read may depend on one
    if(plain OR v.primary_reason = '', v.primary_reason, '[masked]') AS primary_reason, -- Masked if the program has sensitive facts, of which it may tell
    v.edited_by
FROM $db.eligibility_traces AS v
LEFT JOIN $db.ruleset_masks AS m ON v.ruleset_hash = m.ruleset_hash AND v.outcome = m.outcome
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.rule_steps $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.tenant, v.subject_id,
    v.program AS program, -- The program applied for
    v.decided_at,
    v.outcome AS outcome, -- The outcome of the decision
    v.ruleset_hash AS ruleset_hash, -- The rule set
    toUInt32(row_number() OVER (PARTITION BY v.trace_id ORDER BY v.step)) AS step, -- The order among the steps that are shown, from 1
    v.event, v.rule_id, v.rule_version, v.rule_name, v.citation,
    if(notEmpty(v.sensitive_inputs) AND v.status != 'excepted', '[masked]', v.status) AS status, -- Masked where it would tell whether a sensitive fact was given
    if(m.all_shown OR has(m.shown_reasons, v.rule_id), v.deciding, NULL) AS deciding, -- NULL where it may tell of a sensitive fact
    v.formulas, v.sensitive_inputs, v.sensitive_results,
    mapApply((k, x) -> (k, if(
        m.all_shown OR (NOT has(v.sensitive_inputs, k) AND (has(m.shown_facts, k) OR has(m.shown_rules, replaceRegexpOne(k, '[.][^.]*$', '')))),
        x, '[masked]')), v.inputs) AS inputs, -- What it read. Sensitive values are masked, and so are the results of rules that are not shown
    mapApply((k, x) -> (k, if(has(v.sensitive_results, k), '[masked]', x)), v.results) AS results, -- Its results, with the sensitive ones masked
    mapFilter((k, x) -> NOT has(v.sensitive_results, k), v.amounts) AS amounts, -- The results that are numbers and not sensitive
    v.person, v.request_id
FROM $db.rule_steps AS v
LEFT JOIN $db.ruleset_masks AS m ON v.ruleset_hash = m.ruleset_hash AND v.outcome = m.outcome
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND (m.all_shown OR has(m.shown_rules, v.rule_id))
SETTINGS max_bytes_before_external_sort = 500000000, max_bytes_ratio_before_external_sort = 0;

CREATE OR REPLACE VIEW $restricted.comparisons $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.tenant, v.subject_id,
    v.program AS program, -- The program applied for
    v.decided_at,
    v.outcome AS outcome, -- The outcome of the decision
    v.rule_id, v.name, v.value, v.operator, v.threshold, v.holds, v.margin, v.unit, v.person, v.request_id
FROM $db.comparisons AS v
LEFT JOIN $db.ruleset_masks AS m ON v.ruleset_hash = m.ruleset_hash AND v.outcome = m.outcome
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND NOT v.sensitive AND (m.all_shown OR has(m.shown_reasons, v.rule_id));

CREATE OR REPLACE VIEW $restricted.gateway_calls $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.timestamp, v.trace_id, v.tenant, v.subject_id,
    v.program AS program, -- The program applied for
    v.agent_id, v.data_source,
    if(v.response_status IN ('ok', 'not_found') AND (m.name = '' OR has(m.sources, v.data_source)), '[masked]', v.response_status) AS response_status, -- Masked if a source of sensitive facts answered, since it may know only some people
    v.cached, v.attempts, v.elapsed_ms,
    '[masked]' AS request, -- Masked
    '[masked]' AS request_hash, -- Masked
    '[masked]' AS response, -- Masked
    '[masked]' AS response_hash, -- Masked
    v.request_id
FROM $db.gateway_calls AS v
LEFT JOIN
(
    SELECT
        program AS name, groupUniqArrayArray(sensitive_sources) AS sources,
        groupUniqArrayArrayIf(off_path_rules, outcome != 'undetermined') AS off_path
    FROM $db.ruleset_masks GROUP BY program
) AS m ON v.program = m.name
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND NOT has(m.off_path, v.agent_id);

CREATE OR REPLACE VIEW $restricted.claim_mismatches $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.data_source, v.name, v.claimed, v.actual
FROM $db.claim_mismatches AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND (v.name = 'as_of' OR (v.ruleset_hash, v.name) IN (
    SELECT ruleset_hash, arrayJoin(groupArrayIntersect(shown_facts)) FROM $db.ruleset_masks
    WHERE outcome != 'undetermined' GROUP BY ruleset_hash));

CREATE OR REPLACE VIEW $restricted.reviews $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.requested_at, v.status, v.reviewer, v.verdict,
    v.resolution_trace_id, v.resolution_outcome, v.resolved_at,
    '[masked]' AS reason, -- Masked
    '[masked]' AS note, -- Masked
    v.identity
FROM $db.reviews AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.guardrail_events $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.rule_id, v.action, v.origin, v.matches
FROM $db.guardrail_events AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser()
    AND (v.program = '' OR v.program IN (SELECT program FROM $db.ruleset_masks GROUP BY program HAVING min(all_shown)));

CREATE OR REPLACE VIEW $restricted.decision_comparisons $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH v.program IN (SELECT program FROM $db.ruleset_masks GROUP BY program HAVING min(all_shown)) AS plain
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.decided_at, v.rollout_id, v.phase, v.answered_by,
    v.baseline_kind, v.baseline_hash, v.candidate_hash,
    if(plain OR v.answered_by = 'baseline', v.baseline_outcome, '[masked]') AS baseline_outcome, -- Masked if it did not answer, and the program has sensitive facts
    if(plain OR v.answered_by = 'candidate', v.candidate_outcome, '[masked]') AS candidate_outcome, -- Masked if it did not answer, and the program has sensitive facts
    if(plain, v.matches, NULL) AS matches, -- NULL if the program has sensitive facts, since the sides may differ only for some people
    if(plain, v.expected, NULL) AS expected -- NULL if the program has sensitive facts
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

CREATE OR REPLACE VIEW $restricted.operator_edits $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT DISTINCT
    v.trace_id, v.request_id, v.tenant, v.subject_id, v.program, v.receipt, v.attempt, v.at, v.operator, v.identity,
    v.approved_by,
    '[masked]' AS reason, -- Masked
    '[masked]' AS path, -- Masked, so a correction has one row however many fields it changed
    '[masked]' AS was, -- Masked
    '[masked]' AS now -- Masked
FROM $db.operator_edits AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.operator_actions $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.action_id, v.at, v.action, v.operator, v.trace_id, v.receipt, v.tenant, v.program, v.recorded_at,
    if(v.receipt = '' AND v.trace_id = v.action_id, v.reason, '[masked]') AS reason, -- Masked if the action concerns one request
    v.identity, v.approved_by
FROM $db.operator_actions AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.rulesets $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.ruleset_hash, v.name, v.version, v.title, v.dialect, v.stored_at, v.engine_version, v.sensitive, v.structure,
    v.imports, v.people_lists
FROM $db.rulesets AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE concat('auditor_', tenant) = authenticatedUser());

CREATE OR REPLACE VIEW $restricted.ruleset_rules $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.ruleset_hash, v.rule_key, v.rule_id, v.rule_version, v.rule_name, v.description, v.citation, v.event,
    v.other_events, v.applies_when, v.exceptions, v.effective_from, v.effective_to, v.input_names, v.formulas,
    v.sensitive_inputs, v.sensitive_results, v.file, v.line, v.for_each, v.pack, v.overrides, v.revealing
FROM $db.ruleset_rules AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE concat('auditor_', tenant) = authenticatedUser());

CREATE OR REPLACE VIEW $restricted.people $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH
    (given, shown, masked) -> mapConcat(
        mapFilter((k, x) -> has(shown, k), given),
        mapFromArrays(masked, arrayMap(k -> toNullable('[masked]'), masked))) AS masking,
    paths -> arrayMap(path -> substring(path, length(v.list) + 2), arrayFilter(path -> startsWith(path, concat(v.list, '.')), paths)) AS own,
    name -> m.all_shown OR has(m.shown_outputs, splitByChar('.', name)[1]) AS is_shown,
    arrayMap(id -> m.all_shown OR has(m.shown_reasons, id), v.deciding_rules) AS shown
SELECT
    v.trace_id, v.request_id, v.tenant, v.subject_id,
    v.program AS program, -- The program applied for
    v.as_of, v.decided_at,
    v.outcome AS outcome, -- The outcome of the whole decision
    v.ruleset_hash AS ruleset_hash, -- The rule set
    v.list, v.place, v.person,
    masking(v.facts, own(m.shown_fields), own(m.masked_fields)) AS facts, -- Their fields, with the sensitive ones masked
    mapFilter((k, x) -> has(own(m.shown_fields), k), v.fact_amounts) AS fact_amounts, -- The fields that are numbers and not masked
    mapFilter((k, x) -> is_shown(k), v.outputs) AS outputs, -- What the outputs that are not masked say of them
    mapFilter((k, x) -> is_shown(k), v.amounts) AS amounts, -- Those that are numbers
    arrayFilter((id, show) -> show, v.deciding_rules, shown) AS deciding_rules, -- The rules of their reasons, but for those that may tell of a sensitive fact
    arrayFilter((text, show) -> show, v.citations, shown) AS citations, -- The citation of each
    arrayFilter((pass, show) -> show, v.passed, shown) AS passed, -- Whether they passed each
    if(m.all_shown, v.missing, []) AS missing, -- Empty if the program has sensitive facts
    mapFilter((k, x) -> m.all_shown, v.assumed) AS assumed -- Empty if the program has sensitive facts
FROM $db.people AS v
LEFT JOIN $db.ruleset_masks AS m ON v.ruleset_hash = m.ruleset_hash AND v.outcome = m.outcome
WHERE concat('auditor_', v.tenant) = authenticatedUser() AND has(m.shown_fields, concat(v.list, '[]'));

CREATE OR REPLACE VIEW $restricted.ruleset_masks $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    v.ruleset_hash, v.outcome, v.program, v.all_shown, v.shown_facts, v.masked_facts, v.shown_fields, v.masked_fields,
    v.shown_outputs, v.masked_outputs, v.shown_rules, v.shown_reasons, v.path_shown
FROM $db.ruleset_masks AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE concat('auditor_', tenant) = authenticatedUser());
