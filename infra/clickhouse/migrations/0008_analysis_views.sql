-- What an analyst sees: outcomes, rules and amounts, and no person. As with restricted auditors, the login has no right
-- to the main database, and every column is named. `analyst` sees every tenant, and `analyst_<tenant>` one.
--
-- There is no id, hash, fact, free text or time finer than the month. Alike decisions share a row, and the rows are
-- sorted, so that their order does not tell when each was made.

CREATE OR REPLACE VIEW $analysis.decisions $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH arrayMap(id -> m.all_shown OR has(m.shown_reasons, id), v.deciding_rules) AS shown
SELECT
    v.tenant AS tenant, -- The agency or customer
    v.program AS program, -- The program applied for
    toDate32(concat(formatDateTime(v.as_of, '%Y-%m'), '-01')) AS month, -- The first day of the month of as_of
    v.ruleset_version AS ruleset_version, -- The version of the rule set
    v.ruleset_hash AS ruleset_hash, -- The rule set. Joins with ruleset_rules
    v.outcome AS outcome, -- eligible, ineligible, undetermined, needs_review or answered
    arrayFilter((id, show) -> show, v.deciding_rules, shown) AS rules, -- The rules that decided, but for those that may tell of a sensitive fact
    mapFilter((k, x) -> has(m.shown_outputs, k) AND has(n.numbers, k), v.amounts) AS amounts, -- The outputs that the rules declare as numbers, but for sensitive and restricted ones
    count() AS decisions -- How many decisions are alike in all of this
FROM $db.eligibility_traces AS v
LEFT JOIN $db.ruleset_masks AS m ON v.ruleset_hash = m.ruleset_hash AND v.outcome = m.outcome
LEFT JOIN
(
    SELECT ruleset_hash AS hash, arrayMap(d -> JSONExtractString(d, 'name'), arrayFilter(
        d -> JSONExtractString(d, 'type') IN ('AMOUNT', 'DECIMAL', 'INTEGER'),
        JSONExtractArrayRaw(structure, 'outputs'))) AS numbers
    FROM $db.rulesets
) AS n ON v.ruleset_hash = n.hash
WHERE authenticatedUser() IN ('analyst', concat('analyst_', v.tenant))
GROUP BY tenant, program, month, ruleset_version, ruleset_hash, outcome, rules, amounts
ORDER BY tenant, program, month, ruleset_hash, outcome, rules, amounts
SETTINGS max_bytes_before_external_sort = 500000000, max_bytes_before_external_group_by = 1000000000;

CREATE OR REPLACE VIEW $analysis.decision_counts $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.tenant, v.program, v.month, v.outcome, v.decisions
FROM $db.decision_counts AS v
WHERE authenticatedUser() IN ('analyst', concat('analyst_', v.tenant));

CREATE OR REPLACE VIEW $analysis.ruleset_rules $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.ruleset_hash, v.rule_id, v.rule_version, v.rule_name, v.description, v.citation, v.formulas
FROM $db.ruleset_rules AS v
WHERE v.ruleset_hash IN (
    SELECT ruleset_hash FROM $db.eligibility_traces WHERE authenticatedUser() IN ('analyst', concat('analyst_', tenant)));
