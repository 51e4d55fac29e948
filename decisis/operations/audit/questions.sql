-- The auditor's questions: a line with its name and title, perhaps a note, and its query, with no blank line and no LIMIT.
-- docs/audit-sql.md prints them, and a test keeps that page the same as this file.

-- person: What was decided about this person?
SELECT request_id, program, as_of, outcome, amounts['monthly_benefit'] AS benefit, ruleset_version
FROM eligibility_traces
WHERE subject_id = {subject:String}
ORDER BY decided_at, request_id;

-- request-hash: Which decision answers this request hash?
SELECT trace_id, request_id, outcome, input_data
FROM eligibility_traces
WHERE request_hash = {hash:String};

-- computation: How was this decision computed?
SELECT step, rule_id, rule_version, citation, inputs, formulas, results
FROM rule_steps
WHERE trace_id = {trace:String}
ORDER BY step;

-- not-passed: Who did not pass a rule, in which household?
SELECT request_id, person, facts['age'] AS age, rule_id, citation
FROM people
ARRAY JOIN deciding_rules AS rule_id, citations AS citation, passed AS passes
WHERE NOT passes
ORDER BY request_id, place, rule_id;

-- assumed: Which decisions relied on a fact that nobody gave?
SELECT request_id, assumed
FROM eligibility_traces
WHERE program = {program:String} AND notEmpty(assumed);

-- agreement: How well do the benefits agree with another system's, by state?
-- It covers requests for snap-us that carry the other figure in their metadata, as usda_benefit.
SELECT
    ifNull(facts['state'], '') AS state,
    count() AS households,
    countIf(abs(amounts['monthly_benefit'] - toDecimal128OrNull(metadata['usda_benefit'], 8)) <= 1) AS within_a_dollar
FROM eligibility_traces
WHERE program = 'snap-us' AND mapContains(metadata, 'usda_benefit')
GROUP BY ROLLUP(state)
ORDER BY state = '', state;

-- denials: Which rules deny most, by month?
SELECT toStartOfMonth(as_of) AS month, program, arrayJoin(deciding_rules) AS rule_id, count() AS denials
FROM eligibility_traces
WHERE outcome = 'ineligible'
GROUP BY month, program, rule_id
ORDER BY month, denials DESC, rule_id;

-- near-a-limit: Who was within $50 of a limit?
-- The margin is the value minus the limit.
SELECT subject_id, outcome, rule_id, name, value, threshold, margin
FROM comparisons
WHERE unit = 'USD' AND abs(margin) <= 50
ORDER BY abs(margin), subject_id;

-- provisional: Which decisions used a provisional figure?
SELECT request_id, as_of, warning_messages[indexOf(warnings, 'PROVISIONAL_FIGURE')] AS figure
FROM eligibility_traces
WHERE has(warnings, 'PROVISIONAL_FIGURE');

-- awarded: How much was awarded, by month and rule set?
-- It covers snap-ny, and counts each case once for each month.
SELECT month, ruleset_version, count() AS households, sum(amount) AS total
FROM decisions_in_force
WHERE program = 'snap-ny' AND outcome = 'eligible'
GROUP BY month, ruleset_version
ORDER BY month, ruleset_version;

-- in-force: What was in force for this case, as known on an earlier day?
SELECT program, month, outcome, amount, request_id
FROM decisions_as_known
WHERE subject_id = {subject:String} AND known_from <= {day:Date} AND (known_until IS NULL OR known_until > {day:Date})
ORDER BY program, month;

-- overpaid: Who was overpaid or underpaid?
SELECT subject_id, request_id, as_of, overpaid, underpaid
FROM case_history
WHERE (overpaid > 0 OR underpaid > 0) AND outcome != 'needs_review'
ORDER BY as_of, subject_id;

-- rule-version: Who was decided under this version of a rule?
SELECT DISTINCT subject_id, outcome
FROM rule_steps
WHERE rule_id = {rule:String} AND rule_version = {version:String}
ORDER BY subject_id;

-- false-claims: Which callers' claims were false?
SELECT request_id, name, claimed, actual, data_source
FROM claim_mismatches
ORDER BY decided_at;

-- sources: How often does each outside source fail?
SELECT data_source, count() AS calls, countIf(response_status NOT IN ('ok', 'not_found')) AS failed
FROM gateway_calls
GROUP BY data_source;

-- reviews: What did reviewers decide, and what still waits?
SELECT request_id, status, reviewer, verdict, resolution_outcome
FROM reviews
ORDER BY requested_at, request_id;

-- refused: Which refused requests have had no decision, and who discarded any?
SELECT l.request_id, l.reason_code, l.status, a.operator, a.reason
FROM dead_letters AS l
LEFT JOIN (SELECT * FROM operator_actions WHERE action = 'discard') AS a USING (receipt)
WHERE l.status IN ('open', 'parked', 'discarded')
ORDER BY l.received_at;

-- readers: Who read this person's record?
-- It also lists each report on a whole caseload, which may have shown them. Such a row has no subject_id.
SELECT at, reader, identity, how, subject_id, program, trace_id
FROM access_log
WHERE subject_id = {subject:String}
   OR (subject_id = '' AND trace_id = '' AND how LIKE 'report %'
       AND tenant IN (SELECT arrayJoin([tenant, '']) FROM eligibility_traces WHERE subject_id = {subject:String}))
ORDER BY at;

-- rule-text: What did the rules say?
SELECT name, version, files[{file:String}] AS source
FROM rulesets
WHERE ruleset_hash IN (SELECT ruleset_hash FROM eligibility_traces WHERE trace_id = {trace:String});
