-- Views of decisions. Each reads trace_log with FINAL, so a repeated insert shows once, and passes its keys through
-- unchanged, so a look-up by one uses the indexes. Amounts are Decimal(38, 8); the text beside them is exact.
--
-- Rows with one key are identical, so FINAL need not look in other parts for a later version of a row that an index
-- found. Left on, that search reads much of the table whenever the granule that was found spans two chains.

CREATE OR REPLACE VIEW $db.eligibility_traces $on_cluster AS
WITH
    JSONExtractRaw(t.body, 'validated') AS validated,
    JSONExtractRaw(t.body, 'evaluated', 'evaluation') AS evaluation,
    arrayConcat(
        JSONExtractArrayRaw(t.body, 'warnings'),
        JSONExtractArrayRaw(validated, 'case', 'warnings'),
        JSONExtractArrayRaw(evaluation, 'warnings'),
        JSONExtractArrayRaw(t.body, 'enriched', 'warnings')) AS notices,
    JSONExtractString(t.body, 'review', 'verdict') = 'deny' AS reviewer_denied,
    if(outcome = 'ineligible', JSONExtractRaw(evaluation, 'reasons', JSONExtractInt(t.body, 'enriched', 'primary', 'place') + 1), '') AS main_reason
SELECT
    t.trace_id AS trace_id, -- Derived from the tenant and the request_id. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    t.request_hash AS request_hash, -- The hash of the request, in canonical form
    JSONExtractString(validated, 'case', 'event') AS event, -- The event at which evaluation began
    coalesce(
        toDate32OrNull(substring(JSONExtractString(validated, 'case', 'as_of'), 1, 10)),
        toDate32OrNull(JSONExtractString(t.body, 'enriched', 'as_of')),
        toDate32(received_at)) AS as_of, -- The day whose rules applied
    parseDateTime64BestEffortOrZero(JSONExtractString(t.body, 'received_at'), 3, 'UTC') AS received_at, -- When the broker took the request
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    JSONExtractString(validated, 'ruleset', 'version') AS ruleset_version, -- The version of the rule set, empty for an open question
    JSONExtractString(validated, 'ruleset', 'hash') AS ruleset_hash, -- The rule set. Joins with rulesets
    JSONExtractString(t.body, 'engine_version') AS engine_version, -- The release of Decisis that decided
    JSONExtractString(evaluation, 'outcome') AS outcome, -- eligible, ineligible, undetermined, needs_review or answered
    JSONExtract(evaluation, 'outputs', 'Map(String, Nullable(String))') AS outputs, -- The outputs, as text. A list or a record is JSON
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), outputs)) AS amounts, -- The outputs that are numbers, as Decimal
    JSONExtractRaw(evaluation, 'periods') AS periods, -- For a result that changes over time, each period, as JSON
    JSONExtract(evaluation, 'missing', 'Array(String)') AS missing, -- The facts that would settle an undetermined case
    arrayMap(n -> JSONExtractString(n, 'code'), notices) AS warnings, -- Warning codes
    arrayMap(n -> JSONExtractString(n, 'message'), notices) AS warning_messages, -- The message of each warning
    arrayMap(r -> JSONExtractString(r, 'rule_id'), JSONExtractArrayRaw(evaluation, 'reasons')) AS deciding_rules, -- The rules that decided, the weightiest first
    arrayMap(r -> JSONExtractString(r, 'citation'), JSONExtractArrayRaw(evaluation, 'reasons')) AS citations, -- The citation of each
    JSONExtract(evaluation, 'events', 'Array(String)') AS events, -- The path through the event graph
    mapUpdate(
        JSONExtract(validated, 'case', 'facts', 'Map(String, Nullable(String))'),
        JSONExtract(evaluation, 'fetched', 'Map(String, Nullable(String))')) AS facts, -- The typed facts, those of sources too, as text. A list or a record is JSON, and a missing one is NULL
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), facts)) AS fact_amounts, -- The facts that are numbers, as Decimal
    JSONExtract(validated, 'case', 'conversions', 'Array(Tuple(path String, received String, value String))') AS conversions, -- Values accepted in a legacy spelling
    JSONExtractString(t.body, 'evaluated', 'comparison', 'answered_by') AS answered_by, -- In a rollout, baseline or candidate
    JSONExtractString(t.body, 'guarded', 'text') AS reply, -- The reply, after the guardrail
    arrayMap(s -> JSONExtractString(s, 'text'), JSONExtractArrayRaw(t.body, 'segmented', 'segments')) AS segments, -- The pieces in which it was sent
    toBool(JSONLength(t.body, 'guarded', 'events') > 0) AS guardrail_triggered, -- Whether a guardrail rule matched
    toBool(JSONExtractBool(t.body, 'enriched', 'kb_hit')) AS kb_hit, -- Whether a supporting passage was found
    ifNull(
        JSONExtract(t.body, 'guarded', 'fallback_reason_code', 'Nullable(String)'),
        JSONExtractString(t.body, 'enriched', 'fallback_reason_code')) AS fallback_reason_code, -- Why the reply fell back, if it did
    JSONExtractArrayRaw(t.body, 'enriched', 'model_calls') AS model_calls, -- Each call to a language model for the reply, as JSON
    JSONExtractString(t.body, 'supersedes') AS supersedes, -- The request_id that this one follows up
    JSONExtractString(t.body, 'review', 'resolves') AS resolves, -- For a resolution, the trace_id that asked for review
    JSONExtractString(t.body, 'session_id') AS session_id, -- The dialogue, if any
    JSONExtract(t.body, 'timings', 'Map(String, UInt64)') AS timings, -- Microseconds spent in each stage
    JSONExtractString(t.body, 'input') AS input_data, -- The request as received, or as corrected if operator_edits has its trace_id
    t.receipt AS receipt, -- The intake record: topic id, partition and offset
    t.chain AS chain, -- The hash chain
    t.seq AS seq, -- The place in the chain
    t.record_hash AS record_hash, -- The hash of the record
    CAST(JSONExtract(evaluation, 'assumed', 'Array(Tuple(fact String, value Nullable(String)))'), 'Map(String, Nullable(String))') AS assumed, -- The facts that the request left out, with the declared values on which the decision relied
    JSONExtractString(evaluation, 'review_reason') AS review_reason, -- Why it needs review, if it does
    JSONExtractString(t.body, 'guarded', 'denial_reason') AS denial_reason, -- For a denial by a reviewer, the reason that the applicant was given
    JSONExtract(t.body, 'metadata', 'Map(String, String)') AS metadata, -- The data that the caller attached
    multiIf(
        outcome != 'ineligible', '',
        reviewer_denied, 'reviewer',
        main_reason = '', 'unstated',
        ifNull(JSONExtract(t.body, 'enriched', 'primary', 'code', 'Nullable(String)'), primary_rule)) AS primary_reason, -- For a denial, the code of its one primary reason
    JSONExtractString(main_reason, 'rule_id') AS primary_rule, -- The rule of that reason
    JSONExtractString(main_reason, 'citation') AS primary_citation, -- Its citation
    arrayMap(e -> JSONExtractString(e, 'operator'), JSONExtractArrayRaw(t.body, 'edits')) AS edited_by, -- The operators who corrected the request. operator_edits says how, and also has those of releases up to 0.3.0
    JSONExtractRaw(t.body, 'record') AS record, -- The topic, partition, offset, key and chosen headers of the intake record, as JSON
    JSONExtract(t.body, 'framing', 'layers', 'Array(String)') AS framing, -- What input_data was taken out of: cloudevents, connect, avro or json-schema
    JSONExtractString(t.body, 'framing', 'value_base64') AS framed_base64 -- The value of that record as it was sent, in Base64, unless it is input_data
FROM $db.trace_log AS t FINAL
WHERE t.kind = 'decision' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.gateway_calls $on_cluster AS
SELECT
    parseDateTime64BestEffortOrZero(JSONExtractString(answer, 'timestamp'), 3, 'UTC') AS timestamp, -- When the call was made
    t.trace_id AS trace_id, -- The request for which it was made
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    JSONExtractString(answer, 'call', 'rule_id') AS agent_id, -- The rule on whose behalf it was made
    JSONExtractString(answer, 'call', 'source') AS data_source, -- The source
    JSONExtractRaw(answer, 'call', 'params') AS params, -- What the rule asked for, as JSON
    JSONExtractString(answer, 'request') AS request, -- What was sent, without credentials
    JSONExtractString(answer, 'request_hash') AS request_hash, -- The hash of the outside call, not of the intake request
    JSONExtractString(answer, 'status') AS response_status, -- ok, not_found, timeout, unavailable, invalid or circuit_open
    JSONExtractString(answer, 'response') AS response, -- What came back
    JSONExtractString(answer, 'response_hash') AS response_hash, -- The hash of the response
    JSONExtract(answer, 'fields', 'Map(String, Nullable(String))') AS fields, -- The response, after the field mapping of the source
    JSONExtractString(answer, 'detail') AS detail, -- Why it failed
    toBool(JSONExtractBool(answer, 'cached')) AS cached, -- Whether the answer came from the cache
    if(JSONHas(answer, 'attempts'), JSONExtractUInt(answer, 'attempts'), 1) AS attempts, -- How many times it was sent
    JSONExtractUInt(answer, 'elapsed_ms') AS elapsed_ms, -- How long it took
    t.request_id AS request_id -- The id that the caller gave
FROM $db.trace_log AS t FINAL
ARRAY JOIN arrayConcat(JSONExtractArrayRaw(t.body, 'evaluated', 'answers'), JSONExtractArrayRaw(t.body, 'answers')) AS answer
WHERE t.kind != 'action' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.claim_mismatches $on_cluster AS
SELECT
    t.trace_id AS trace_id, -- Derived from the tenant and the request_id. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    JSONExtractString(mismatch, 'name') AS name, -- The fact, or as_of for the clock
    JSONExtract(mismatch, 'claimed', 'Nullable(String)') AS claimed, -- What the caller said
    JSONExtract(mismatch, 'actual', 'Nullable(String)') AS actual, -- What the source said, which was used
    JSONExtractString(mismatch, 'source') AS data_source, -- The source
    JSONExtractString(t.body, 'validated', 'ruleset', 'hash') AS ruleset_hash -- The rule set
FROM $db.trace_log AS t FINAL
ARRAY JOIN JSONExtractArrayRaw(t.body, 'evaluated', 'evaluation', 'mismatches') AS mismatch
WHERE t.kind = 'decision' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.reviews $on_cluster AS
SELECT
    t.trace_id AS trace_id, -- Derived from the tenant and the request_id. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS requested_at, -- When the case went to review
    JSONExtractString(t.body, 'evaluated', 'evaluation', 'review_reason') AS reason, -- Why
    if(r.resolves = '', 'waiting', 'resolved') AS status, -- waiting or resolved
    JSONExtractString(r.review, 'reviewer') AS reviewer, -- Who resolved it
    JSONExtractString(r.review, 'verdict') AS verdict, -- approve or deny
    JSONExtractString(r.review, 'note') AS note, -- The note of the reviewer
    JSONExtract(r.review, 'facts', 'Map(String, Nullable(String))') AS corrected_facts, -- The facts that the reviewer corrected
    r.trace_id AS resolution_trace_id, -- The decision that followed
    r.outcome AS resolution_outcome, -- Its outcome
    r.resolved_at AS resolved_at, -- When it was registered
    multiIf(r.resolves = '', '', JSONExtractString(r.review, 'identity') = 'verified', 'verified', 'asserted') AS identity -- verified if the reviewer had signed in, or else asserted
FROM $db.trace_log AS t FINAL
LEFT JOIN
(
    SELECT
        trace_id,
        JSONExtractRaw(body, 'review') AS review,
        JSONExtractString(review, 'resolves') AS resolves,
        JSONExtractString(body, 'evaluated', 'evaluation', 'outcome') AS outcome,
        toNullable(fromUnixTimestamp64Milli(recorded_ms, 'UTC')) AS resolved_at
    FROM $db.trace_log FINAL
    WHERE kind = 'decision' AND $not_erased AND position(body, '"resolves"') > 0 AND resolves != ''
) AS r ON t.trace_id = r.resolves
WHERE t.kind = 'decision' AND $not_erased AND position(t.body, '"needs_review"') > 0
    AND JSONExtractString(t.body, 'evaluated', 'evaluation', 'outcome') = 'needs_review'
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.guardrail_events $on_cluster AS
SELECT
    t.trace_id AS trace_id, -- Derived from the tenant and the request_id. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    JSONExtractString(hit, 'rule_id') AS rule_id, -- The guardrail rule that matched the reply
    JSONExtractString(hit, 'action') AS action, -- log, mask, replace or block
    JSONExtractString(hit, 'origin') AS origin, -- builtin, or the settings table that holds the rule
    if(JSONHas(hit, 'matches'), JSONExtractUInt(hit, 'matches'), 1) AS matches, -- How often it matched
    JSONExtractString(hit, 'detail') AS detail -- More about it, but never the text that matched
FROM $db.trace_log AS t FINAL
ARRAY JOIN JSONExtractArrayRaw(t.body, 'guarded', 'events') AS hit
WHERE t.kind = 'decision' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.decision_comparisons $on_cluster AS
WITH JSONExtractRaw(t.body, 'evaluated', 'comparison') AS comparison
SELECT
    t.trace_id AS trace_id, -- Derived from the tenant and the request_id. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    JSONExtractString(comparison, 'rollout_id') AS rollout_id, -- The rollout
    JSONExtractString(comparison, 'phase') AS phase, -- Its phase at the time
    JSONExtractString(comparison, 'answered_by') AS answered_by, -- baseline or candidate
    JSONExtractString(comparison, 'baseline_kind') AS baseline_kind, -- ruleset or legacy
    JSONExtractString(comparison, 'baseline_hash') AS baseline_hash, -- The rule set of the baseline, empty for the legacy system
    JSONExtractString(comparison, 'candidate_hash') AS candidate_hash, -- The rule set of the candidate
    JSONExtractString(comparison, 'baseline_outcome') AS baseline_outcome, -- What the baseline decided
    JSONExtractString(comparison, 'candidate_outcome') AS candidate_outcome, -- What the candidate decided
    JSONExtract(comparison, 'baseline_outputs', 'Map(String, Nullable(String))') AS baseline_outputs, -- The outputs of the baseline, as text
    JSONExtract(comparison, 'candidate_outputs', 'Map(String, Nullable(String))') AS candidate_outputs, -- The outputs of the candidate, as text
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), baseline_outputs)) AS baseline_amounts, -- The numbers of the baseline, as Decimal
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), candidate_outputs)) AS candidate_amounts, -- The numbers of the candidate, as Decimal
    toBool(JSONExtractBool(comparison, 'matches')) AS matches, -- Whether the two sides agree
    toBool(JSONExtractBool(comparison, 'expected')) AS expected, -- Whether a difference starts in a rule or table that is meant to change
    JSONExtractString(comparison, 'first_difference') AS first_difference, -- Where they first differ
    JSONExtract(comparison, 'differing', 'Array(String)') AS differing -- The outputs that differ, such as people[p2].category
FROM $db.trace_log AS t FINAL
WHERE t.kind = 'decision' AND $not_erased AND position(t.body, '"rollout_id"') > 0 AND JSONHas(comparison, 'rollout_id')
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.comparisons $on_cluster AS
SELECT
    t.trace_id AS trace_id, -- The decision
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    t.outcome AS outcome, -- The outcome of the decision
    test.1 AS rule_id, -- The rule that made this deciding comparison
    JSONExtractString(test.2, 'name') AS name, -- What was measured, such as gross_income
    JSONExtractString(test.2, 'value') AS value, -- Its value, as text
    JSONExtractString(test.2, 'operator') AS operator, -- The test is: value operator threshold
    JSONExtractString(test.2, 'limit') AS threshold, -- The limit, as text
    toBool(JSONExtractBool(test.2, 'holds')) AS holds, -- Whether the test was true
    toDecimal128OrNull(JSONExtract(test.2, 'margin', 'Nullable(String)'), 8) AS margin, -- The value less the limit
    JSONExtractString(test.2, 'unit') AS unit, -- Of the margin: a currency code, days, seconds, or empty
    toBool(test.3 OR JSONExtractBool(test.2, 'restricted')) AS sensitive, -- Whether it reads a sensitive fact, or its rule is restricted
    ifNull(JSONExtract(test.2, 'subject', 'Nullable(String)'), test.4) AS person, -- The id of the person whose value it is, empty for the whole case
    t.ruleset_hash AS ruleset_hash, -- The rule set
    t.request_id AS request_id -- The id that the caller gave
FROM
(
    WITH JSONExtractRaw(body, 'evaluated', 'evaluation') AS evaluation
    SELECT
        trace_id, request_id, tenant, subject_id, program, recorded_ms,
        JSONExtractString(evaluation, 'outcome') AS outcome,
        JSONExtractString(body, 'validated', 'ruleset', 'hash') AS ruleset_hash,
        arrayFlatten(arrayConcat(
            arrayMap(
                r -> arrayMap(
                    c -> (JSONExtractString(r, 'rule_id'), c, false, JSONExtractString(r, 'subject')),
                    JSONExtractArrayRaw(r, 'comparisons')),
                JSONExtractArrayRaw(evaluation, 'reasons')),
            arrayMap(
                s -> arrayMap(
                    c -> (splitByChar('@', JSONExtractString(s, 1))[1], c, true, JSONExtractString(s, 5)),
                    JSONExtractArrayRaw(s, 4)),
                JSONExtractArrayRaw(evaluation, 'steps')))) AS tests
    FROM $db.trace_log FINAL
    WHERE kind = 'decision' AND $not_erased
) AS t
ARRAY JOIN t.tests AS test
SETTINGS use_skip_indexes_if_final_exact_mode = 0;
