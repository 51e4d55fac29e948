CREATE OR REPLACE VIEW $db.decision_counts $on_cluster AS
SELECT
    d.tenant AS tenant, -- The agency or customer
    d.program AS program, -- The program applied for
    d.month AS month, -- The first day of the month of as_of
    d.outcome AS outcome, -- eligible, ineligible, undetermined, needs_review or answered
    count() AS decisions, -- How many were made, those since erased included
    countIf(d.is_erased) AS erased -- How many of them are erased or expired
FROM
(
    SELECT tenant, program, toDate32(concat(formatDateTime(as_of, '%Y-%m'), '-01')) AS month, outcome, false AS is_erased
    FROM $db.eligibility_traces
    UNION ALL
    SELECT tenant, program, toDate32OrZero(concat(CAST(s.month, 'String'), '-01')), outcome, true
    FROM (SELECT * FROM $db.stub_log WHERE kind = 'decision' ORDER BY chain, seq LIMIT 1 BY chain, seq) AS s
) AS d
GROUP BY d.tenant, d.program, d.month, d.outcome;

CREATE OR REPLACE VIEW $restricted.decision_counts $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.tenant, v.program, v.month, v.outcome, v.decisions, v.erased
FROM $db.decision_counts AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();
