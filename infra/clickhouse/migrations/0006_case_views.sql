-- A case is a tenant, a subject and a program. It has no table: these views read it from its decisions. A first request,
-- its resolutions and its amendments form a line, which `first_request_id` names.

CREATE OR REPLACE VIEW $db.case_history $on_cluster AS
WITH
    JSONExtract(t.body, 'Tuple(
        received_at String, supersedes String, review Tuple(verdict String),
        validated Tuple(
            ruleset Tuple(version String, hash String), lineage Tuple(first_request_id String, number UInt32),
            `case` Tuple(as_of String, over_time Tuple(
                period Tuple(`from` String, `to` String), inherited Tuple(trace_id String, as_of String, changes Array(Tuple(acted String))),
                changes Array(Tuple(`on` String, reported String, cause String, facts Map(String, Nullable(String))))))),
        evaluated Tuple(evaluation Tuple(
            outcome String, outputs Map(String, Nullable(String)), overpaid String, underpaid String,
            periods Array(Tuple(`from` String, `to` String, outcome String)),
            payments Array(Tuple(month String, amount String)),
            adjustments Array(Tuple(month String, was String, now String)))))') AS b,
    b.validated.`case`.over_time AS over_time,
    b.evaluated.evaluation AS evaluation,
    -- A replayed amendment keeps its as_of, but holds what the amendments before it brought.
    toDate32OrZero(least(
        tupleElement(over_time.inherited, 'as_of'),
        arrayMax(arrayMap(c -> c.1, tupleElement(over_time.inherited, 'changes'))))) AS inherited_on,
    (
        SELECT mapFromArrays(groupArray(name), groupArray(pays)) FROM (
            SELECT name, argMax(JSONExtractString(structure, 'over_time', 'pays') AS each, (each != '', stored_ms)) AS pays
            FROM $db.ruleset_log GROUP BY name)
    ) AS paid_outputs
SELECT
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    t.trace_id AS trace_id, -- The decision. Every view joins on it
    t.request_id AS request_id, -- The id that the caller gave
    if(amendment > 0, b.validated.lineage.first_request_id, t.request_id) AS first_request_id, -- The request with which its line of amendments began
    b.validated.lineage.number AS amendment, -- Its place among the amendments of that line, from 1. It is 0 for the first request
    tupleElement(over_time.inherited, 'trace_id') AS amends, -- The trace_id of the decision that it amends
    b.supersedes AS supersedes, -- The request_id that it follows up
    b.review.verdict AS verdict, -- For a resolution, approve or deny
    toDate32OrZero(substring(b.validated.`case`.as_of, 1, 10)) AS as_of, -- The day on which the agency acted or, with no period, whose rules applied
    if(period_from IS NULL, toDate32(decided_at), greatest(as_of, inherited_on)) AS known_on, -- The day from which it was known: as_of, or that of a later change which it inherits. With no period, the day of decided_at
    parseDateTime64BestEffortOrZero(b.received_at, 3, 'UTC') AS received_at, -- When the broker took the request
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    b.validated.ruleset.version AS ruleset_version, -- The version of the rule set
    b.validated.ruleset.hash AS ruleset_hash, -- The rule set
    evaluation.outcome AS outcome, -- The outcome of the decision
    toDate32OrNull(tupleElement(over_time.period, 'from')) AS period_from, -- The first day of its period, if it has one
    toDate32OrNull(tupleElement(over_time.period, 'to')) AS period_to, -- The last day
    evaluation.periods AS periods, -- The outcome of each stretch of days
    over_time.changes AS changes, -- The changes that this request brought
    if(paid_outputs[t.program] = '', 'monthly_benefit', paid_outputs[t.program]) AS paid_output, -- The output that is the amount for a month
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), CAST(if(
        period_from IS NULL,
        [(substring(b.validated.`case`.as_of, 1, 7), multiIf(
            outcome = 'eligible', evaluation.outputs[paid_output],
            outcome = 'ineligible' AND (paid_outputs[t.program] != '' OR mapContains(evaluation.outputs, paid_output)), '0',
            NULL))],
        arrayMap(p -> (p.1, toNullable(p.2)), evaluation.payments)), 'Map(String, Nullable(String))')) AS payments, -- The amount for each month, such as 2026-03. With no period, that of the month of as_of
    CAST(
        arrayMap(a -> (a.1, toDecimal128OrNull(a.2, 8), toDecimal128OrNull(a.3, 8)), evaluation.adjustments),
        'Array(Tuple(month String, was Nullable(Decimal(38, 8)), now Nullable(Decimal(38, 8))))') AS adjustments, -- For an amendment, each month whose amount it changed
    toDecimal128OrNull(evaluation.overpaid, 8) AS overpaid, -- For an amendment, what it found to have been overpaid
    toDecimal128OrNull(evaluation.underpaid, 8) AS underpaid, -- And underpaid
    JSONExtractString(JSONExtractString(t.body, 'input'), 'locale') AS locale -- The language that the request named, if any
FROM $db.trace_log AS t FINAL
WHERE t.kind = 'decision' AND b.validated.`case`.as_of != '' AND $not_erased
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

-- Of a case's decisions that cover a month, the latest line wins, and within it the last amendment. So a claim on a closed
-- period does not undo a later application. It groups where a window would be shorter: ClickHouse passes a condition on
-- the case through GROUP BY to the index, but not through a window.
CREATE OR REPLACE VIEW $db.decisions_as_known $on_cluster AS
WITH
    -- Each decision stands under its own id and, as a mark, under the id that it supersedes.
    by_id AS (
        WITH
            toRelativeMonthNum(ifNull(period_from, as_of)) AS first_month,
            toRelativeMonthNum(ifNull(period_to, as_of)) AS last_month,
            outcome IN ('eligible', 'ineligible') AND NOT (amendment > 0 AND verdict = 'deny') AS is_settled,
            name != request_id AS is_mark
        SELECT
            tenant, subject_id, program,
            anyIf(first_request_id, NOT is_mark) AS line,
            minIf(received_at, NOT is_mark) AS received,
            groupArrayIf((first_month, known_on, received_at), is_mark) AS marks,
            groupArrayIf(
                (amendment, decided_at, trace_id, known_on, first_month, last_month, request_id, outcome,
                    if(period_from IS NULL, [], periods), payments, ruleset_version, ruleset_hash, paid_output),
                is_settled AND NOT is_mark) AS settled
        FROM $db.case_history
        -- With no subject, nothing else ties a follow-up of a follow-up to the first request.
        ARRAY JOIN if(supersedes != '' AND (is_settled OR subject_id = ''), [request_id, supersedes], [request_id]) AS name
        GROUP BY tenant, subject_id, program, name),
    by_line AS (
        SELECT
            tenant, subject_id, program, line, min(received) AS began, groupArrayArray(marks) AS ends,
            groupArrayArray(settled) AS decisions
        FROM by_id
        GROUP BY tenant, subject_id, program, line),
    -- In the order of precedence.
    by_case AS (
        SELECT tenant, subject_id, program, arrayReverseSort(groupArray((began, empty(ends), decision, ends, line))) AS ranked
        FROM by_line
        ARRAY JOIN decisions AS decision
        GROUP BY tenant, subject_id, program, if(subject_id = '', line, '')),
    -- A line that was superseded before it arrived was never in force.
    by_month AS (
        SELECT
            tenant, subject_id, program, number,
            arrayFilter(c -> number BETWEEN (c.3).5 AND (c.3).6 AND NOT arrayExists(e -> e.1 <= number AND e.3 < c.1, c.4), ranked) AS covering,
            arrayMap(c -> (c.3).4, covering) AS days
        FROM by_case
        ARRAY JOIN arrayDistinct(arrayFlatten(arrayMap(c -> range((c.3).5, (c.3).6 + 1), ranked))) AS number),
    known AS (
        SELECT
            tenant, subject_id, program, c.5 AS first_request_id,
            (c.3).3 AS trace_id, (c.3).4 AS known_on, (c.3).7 AS request_id, (c.3).8 AS outcome, (c.3).9 AS periods, (c.3).10 AS payments,
            (c.3).11 AS ruleset_version, (c.3).12 AS ruleset_hash, (c.3).13 AS paid_output,
            makeDate32(intDiv(number - 1, 12), (number - 1) % 12 + 1, 1) AS month,
            substring(toString(month), 1, 7) AS month_name,
            arrayMap(p -> p.3, arrayFilter(p -> month_name BETWEEN substring(p.1, 1, 7) AND substring(p.2, 1, 7), periods)) AS outcomes,
            arrayConcat(arraySlice(days, 1, place - 1), arrayMap(e -> e.2, arrayFilter(e -> e.1 <= number, c.4))) AS replaced_on
        FROM by_month
        ARRAY JOIN covering AS c, arrayEnumerate(covering) AS place)
SELECT
    r.tenant AS tenant, -- The agency or customer
    r.subject_id AS subject_id, -- The person or case
    r.program AS program, -- The program applied for
    r.month AS month, -- The first day of the month
    r.trace_id AS trace_id, -- The decision that was in force for it
    multiIf(empty(r.outcomes), r.outcome, has(r.outcomes, 'eligible'), 'eligible', r.outcomes[-1]) AS outcome, -- The outcome for that month: eligible, if it is so on any day
    r.payments[r.month_name] AS amount, -- What is due for that month, or NULL if the program pays no monthly amount
    r.known_on AS known_from, -- The first day on which this was in force
    if(empty(r.replaced_on), NULL, arrayMin(r.replaced_on)) AS known_until, -- The day on which it was replaced, or NULL if it still stands
    r.request_id AS request_id, -- The id that the caller gave
    r.first_request_id AS first_request_id, -- The request with which its line of amendments began
    r.ruleset_version AS ruleset_version, -- The version of the rule set
    r.ruleset_hash AS ruleset_hash, -- The rule set
    r.paid_output AS paid_output -- The output that is the amount for a month
FROM known AS r
WHERE known_until IS NULL OR known_until > known_from
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW $db.decisions_in_force $on_cluster AS
SELECT
    k.tenant AS tenant, -- The agency or customer
    k.subject_id AS subject_id, -- The person or case
    k.program AS program, -- The program applied for
    k.month AS month, -- The first day of the month
    k.trace_id AS trace_id, -- The decision that is in force for it
    k.outcome AS outcome, -- The outcome for that month: eligible, if it is so on any day
    k.amount AS amount, -- What is due for that month, or NULL if the program pays no monthly amount
    k.request_id AS request_id, -- The id that the caller gave
    k.first_request_id AS first_request_id, -- The request with which its line of amendments began
    k.ruleset_version AS ruleset_version -- The version of the rule set
FROM $db.decisions_as_known AS k
WHERE k.known_until IS NULL;

-- An amount shows only where the output from which it comes would, whatever the outcome.
CREATE OR REPLACE VIEW $restricted.case_history $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH (v.ruleset_hash, v.paid_output) IN (
    SELECT ruleset_hash, arrayJoin(groupArrayIntersect(shown_outputs)) FROM $db.ruleset_masks
    WHERE outcome != 'undetermined' GROUP BY ruleset_hash) AND v.outcome != 'undetermined' AS shown
SELECT
    v.tenant, v.subject_id, v.program, v.trace_id, v.request_id, v.first_request_id, v.amendment, v.amends, v.supersedes,
    v.verdict, v.as_of, v.known_on, v.received_at, v.decided_at, v.ruleset_version, v.ruleset_hash, v.outcome,
    v.period_from, v.period_to,
    mapFilter((k, x) -> shown, v.payments) AS payments -- Empty if the amount is masked
FROM $db.case_history AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.decisions_as_known $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH (v.ruleset_hash, v.paid_output) IN (
    SELECT ruleset_hash, arrayJoin(groupArrayIntersect(shown_outputs)) FROM $db.ruleset_masks
    WHERE outcome != 'undetermined' GROUP BY ruleset_hash) AS shown
SELECT
    v.tenant, v.subject_id, v.program, v.month, v.trace_id, v.outcome,
    if(shown, v.amount, NULL) AS amount, -- NULL if the amount is masked
    v.known_from, v.known_until, v.request_id, v.first_request_id, v.ruleset_version, v.ruleset_hash
FROM $db.decisions_as_known AS v
WHERE concat('auditor_', v.tenant) = authenticatedUser();

CREATE OR REPLACE VIEW $restricted.decisions_in_force $on_cluster DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT v.tenant, v.subject_id, v.program, v.month, v.trace_id, v.outcome, v.amount, v.request_id, v.first_request_id, v.ruleset_version
FROM $restricted.decisions_as_known AS v
WHERE v.known_until IS NULL;
