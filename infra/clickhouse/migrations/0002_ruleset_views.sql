CREATE OR REPLACE VIEW $db.rulesets $on_cluster AS
WITH arrayConcat(JSONExtractArrayRaw(r.structure, 'conditions'), JSONExtractArrayRaw(r.structure, 'outputs')) AS declared
SELECT
    r.hash AS ruleset_hash, -- What the rules mean, hashed. Joins with eligibility_traces
    r.name AS name, -- The program
    r.version AS version, -- The version that the pack states
    JSONExtractString(r.structure, 'title') AS title, -- The name of the program, in words
    JSONExtractString(r.structure, 'dialect') AS dialect, -- condition-event-rule or cer
    fromUnixTimestamp64Milli(r.stored_ms, 'UTC') AS stored_at, -- When it was first stored
    r.engine_version AS engine_version, -- The release of Decisis that stored it
    arrayDistinct(arrayMap(
        d -> JSONExtractString(d, 'name'),
        arrayFilter(d -> match(d, '"(sensitive|restricted)":true'), declared))) AS sensitive, -- The facts and outputs that it marks sensitive or restricted, in whole or in part
    arrayFilter(n -> NOT has(sensitive, n), arrayMap(d -> JSONExtractString(d, 'name'), declared)) AS not_sensitive, -- The other facts and outputs
    r.structure AS structure, -- Its conditions, events, rules and tables, as JSON
    mapApply((path, data) -> (path, tryBase64Decode(data)), JSONExtract(r.files, 'Map(String, String)')) AS files, -- The full source, by path. That of an imported pack is under .imports/
    JSONExtract(r.structure, 'imports', 'Array(Tuple(name String, version String, hash String, called_as String))') AS imports, -- The packs that it imports or calls, directly or not
    mapFilter((list, key) -> key != '', CAST(arrayMap(
        d -> (JSONExtractString(d, 'name'), JSONExtractString(d, 'key')),
        JSONExtractArrayRaw(r.structure, 'conditions')), 'Map(String, String)')) AS people_lists -- The facts that are lists with ids, each with the field that is the id
FROM $db.ruleset_log AS r FINAL
WHERE (r.hash, r.row_hash) IN (SELECT hash, argMin(row_hash, (stored_ms, row_hash)) FROM $db.ruleset_log GROUP BY hash);

CREATE OR REPLACE VIEW $db.ruleset_rules $on_cluster AS
WITH
    JSONExtractKeysAndValuesRaw(s.structure, 'rules') AS all_rules,
    arrayFlatten(arrayMap(
        rule -> arrayMap(
            result -> concat(JSONExtractString(rule.2, 'id'), '.', result),
            JSONExtract(rule.2, 'sensitive', 'Array(String)')),
        all_rules)) AS derived
SELECT
    s.ruleset_hash AS ruleset_hash, -- The rule set
    entry.1 AS rule_key, -- The key by which a trace names this version of the rule
    JSONExtractString(entry.2, 'id') AS rule_id, -- The id of the rule
    JSONExtractString(entry.2, 'version') AS rule_version, -- The version of the rule
    JSONExtractString(entry.2, 'name') AS rule_name, -- The name of the rule
    JSONExtractString(entry.2, 'description') AS description, -- What the rule does, in words
    JSONExtractString(entry.2, 'citation') AS citation, -- The law or policy behind it
    JSONExtractString(entry.2, 'event') AS event, -- The event in which it runs
    JSONExtract(entry.2, 'other_events', 'Array(String)') AS other_events, -- Other events in which it can run
    JSONExtractString(entry.2, 'when') AS applies_when, -- The test that must hold for it to apply, if any
    JSONExtract(entry.2, 'exceptions', 'Array(String)') AS exceptions, -- Its exceptions, in words
    toDate32OrNull(JSONExtractString(entry.2, 'effective')) AS effective_from, -- Its first day in force, if it has one
    toDate32OrNull(JSONExtractString(entry.2, 'end')) AS effective_to, -- Its last day in force, if it has one
    JSONExtract(entry.2, 'inputs', 'Array(String)') AS input_names, -- The facts, and the RULE-ID.results, that it reads
    JSONExtract(entry.2, 'formulas', 'Map(String, String)') AS formulas, -- The expression of each result
    arrayFilter(n -> has(derived, n) OR has(s.sensitive, splitByChar('.', n)[1]), input_names) AS sensitive_inputs, -- Its inputs that are sensitive facts, or come from one
    JSONExtract(entry.2, 'sensitive', 'Array(String)') AS sensitive_results, -- Its results that come from a sensitive fact
    JSONExtractString(entry.2, 'file') AS file, -- Where it stands in rulesets.files
    JSONExtractUInt(entry.2, 'line') AS line, -- On which line
    JSONExtractString(entry.2, 'each') AS for_each, -- For a rule that runs for each person, such as m in members
    JSONExtractString(entry.2, 'pack') AS pack, -- The imported pack that holds it, empty for a rule of the rule set itself
    JSONExtractString(entry.2, 'overrides') AS overrides, -- The citation of the imported rule that it replaces
    toBool(JSONExtractBool(entry.2, 'revealing') OR (
        (s.engine_version = '0.1.0' OR s.dialect = 'cer')
        AND (notEmpty(sensitive_inputs) OR notEmpty(sensitive_results)))) AS revealing -- Whether its status, or its being a reason, may tell of a fact that its rule set marks sensitive
FROM $db.rulesets AS s
ARRAY JOIN all_rules AS entry;

-- What the restricted views may show of a decision. It depends on the rule set and the outcome alone, never on the
-- case, so what is left out of one decision tells nothing about it.
--
-- A mark is a sensitive fact, `members`, a list that is sensitive as a whole, `members[]`, or a field, `members.disabled`.
-- A rule set is `outdated` if it lacks a mark that another version of its program has. Nobody has then followed that
-- fact through its rules, so every rule that reads another's result is taken to depend on it.
CREATE OR REPLACE VIEW $db.ruleset_masks $on_cluster AS
WITH
    d -> JSONExtractString(d, 'name') AS name_of,
    d -> position(d, '"sensitive":true') > 0 AS is_marked,
    d -> arrayConcat(JSONExtractArrayRaw(d, 'fields'), JSONExtractArrayRaw(d, 'item', 'fields')) AS fields_of,
    stored AS (
        WITH
            JSONExtractArrayRaw(structure, 'conditions') AS conditions,
            JSONExtractArrayRaw(structure, 'outputs') AS outputs,
            JSONExtractArrayRaw(structure, 'events') AS events,
            arrayFlatten(arrayMap(
                d -> arrayConcat(
                    [(name_of(d), is_marked(d))],
                    [(concat(name_of(d), '[]'), JSONExtractBool(d, 'sensitive') OR JSONExtractBool(d, 'item', 'sensitive'))],
                    arrayMap(
                        f -> (concat(name_of(d), '.', name_of(f)), is_marked(f) OR JSONExtractBool(d, 'sensitive')),
                        fields_of(d))),
                conditions)) AS parts
        SELECT
            ruleset_hash, name AS program, dialect = 'cer' AS is_cer, engine_version = '0.1.0' AS is_first_release,
            arrayMap(p -> p.1, parts) AS declared,
            arrayMap(p -> p.1, arrayFilter(p -> p.2, parts)) AS own_marks,
            arrayMap(d -> name_of(d), conditions) AS fact_names,
            arrayFilter(s -> s.2 != '', arrayMap(d -> (name_of(d), JSONExtractString(d, 'source')), conditions)) AS sourced,
            arrayMap(d -> name_of(d), outputs) AS output_names,
            arrayMap(d -> name_of(d), arrayFilter(d -> match(d, '"(sensitive|restricted)":true'), outputs)) AS own_output_marks,
            arrayMap(e -> name_of(e), arrayFilter(e -> JSONHas(e, 'next'), events)) AS leading_events,
            arrayExists(e -> JSONHas(e, 'next') AND JSONHas(e, 'review'), events) AS reviews_early,
            arrayMap(r -> JSONExtract(r.2, 'Tuple(id String, event String, other_events Array(String), triggers Array(String), inputs Array(String), formulas Map(String, String), sensitive Array(String), `when` String, each String, revealing Bool)'),
                JSONExtractKeysAndValuesRaw(structure, 'rules')) AS all_rules
        FROM $db.rulesets),
    marked AS (
        SELECT
            *,
            arrayIntersect(declared, groupUniqArrayArray(own_marks) OVER (PARTITION BY program)) AS marks,
            groupUniqArrayArray(own_output_marks) OVER (PARTITION BY program) AS output_marks,
            arrayFlatten(arrayMap(r -> r.sensitive, all_rules)) AS secret_results,
            arrayFlatten(arrayMap(r -> mapKeys(r.formulas), all_rules)) AS all_results
        FROM stored),
    judged AS (
        SELECT
            *,
            notEmpty(marks) OR hasAny(output_names, output_marks) AS has_secrets,
            NOT hasAll(own_marks, marks) AS outdated,
            arrayFilter(n -> NOT has(marks, n), fact_names) AS unmarked_facts,
            -- Neither the first release nor a CER rule set marks a required output that rests on a sensitive fact.
            arrayFilter(
                n -> NOT has(output_marks, n) AND (empty(own_marks) OR NOT (is_first_release OR is_cer)
                    OR (has(all_results, n) AND NOT has(secret_results, n))),
                output_names) AS unmarked_outputs,
            -- CER computes only what it needs, so any step may tell of a secret, and none has to be looked at.
            if(has_secrets AND NOT is_cer, all_rules, []) AS rules
        FROM marked),
    classed AS (
        SELECT
            *,
            groupUniqArrayArray(if(outdated, [], unmarked_outputs)) OVER (PARTITION BY program) AS outputs_judged_plain,
            arrayFlatten(arrayMap(r -> r.triggers, rules)) AS triggered,
            arrayDistinct(arrayFlatten(arrayMap(r -> arrayMap(i -> replaceRegexpOne(i, '[.][^.]*$', ''), r.inputs), rules))) AS read_by_rules,
            arrayMap(r -> hasAll(unmarked_facts, r.inputs), rules) AS independent,
            arrayMap(
                (r, alone) -> r.revealing OR (outdated AND NOT alone)
                    OR (is_first_release AND (notEmpty(r.sensitive) OR hasAny(marks, r.inputs)
                        OR hasAny(secret_results, arrayMap(i -> splitByChar('.', i)[-1], r.inputs)))),
                rules, independent) AS revealing
        FROM judged),
    by_outcome AS (
        SELECT
            *,
            outcome,
            -- The events that ran depend on a secret if it decides a trigger, or denies, after which no source is asked.
            has_secrets AND (is_cer OR outcome = 'undetermined' OR (outcome = 'needs_review' AND reviews_early) OR arrayExists(
                (r, tells) -> tells AND (
                    (notEmpty(r.triggers) AND r.`when` != '')
                    OR (outcome != 'eligible' AND notEmpty(sourced) AND r.each = '' AND mapContains(r.formulas, 'eligible')
                        AND hasAny(leading_events, arrayPushFront(r.other_events, r.event)))),
                rules, revealing)) AS path_tells,
            arrayFilter(r -> path_tells AND hasAny(triggered, arrayPushFront(r.other_events, r.event)), rules) AS off_path,
            arrayConcat(off_path, arrayFilter(
                (r, tells, alone) -> tells OR (outcome = 'undetermined' AND NOT alone)
                    OR has(marks, concat(splitByChar(' ', r.each)[-1], '[]')),
                rules, revealing, independent)) AS hidden
        FROM classed
        ARRAY JOIN ['eligible', 'ineligible', 'needs_review', 'undetermined'] AS outcome)
SELECT
    m.ruleset_hash AS ruleset_hash, -- The rule set
    m.outcome AS outcome, -- The outcome of the decisions for which this row holds
    m.program AS program, -- The program
    toBool(NOT m.has_secrets) AS all_shown, -- Whether no version of the program marks anything in it sensitive
    arrayFilter(n -> NOT (m.path_tells AND arrayExists(s -> s.1 = n, m.sourced)), m.unmarked_facts) AS shown_facts, -- The facts that restricted auditors see
    arrayFilter(n -> NOT has(shown_facts, n), m.fact_names) AS masked_facts, -- The other facts
    arrayFilter(n -> NOT has(m.marks, n) AND NOT has(m.fact_names, n), m.declared) AS shown_fields, -- The fields that they see, as members.age. With members[], they see who is in that list
    arraySort(arrayFilter(n -> position(n, '.') > 0, m.marks)) AS masked_fields, -- The other fields
    if(m.has_secrets AND m.outcome = 'undetermined', [], arrayFilter(
        n -> (NOT m.outdated OR has(m.outputs_judged_plain, n))
            AND NOT has(arrayFlatten(arrayMap(r -> mapKeys(r.formulas), m.off_path)), n)
            AND (empty(m.off_path) OR has(m.all_results, n)),
        m.unmarked_outputs)) AS shown_outputs, -- The outputs that they see
    arrayFilter(n -> NOT has(shown_outputs, n), m.output_names) AS masked_outputs, -- The other outputs
    arraySort(arrayExcept(arrayDistinct(arrayMap(r -> r.id, m.rules)), arrayMap(r -> r.id, m.hidden))) AS shown_rules, -- Unless all_shown, the rules whose steps they see
    if(m.outcome = 'undetermined', [], if(empty(m.hidden), shown_rules, arrayExcept(shown_rules, m.read_by_rules))) AS shown_reasons, -- Unless all_shown, the rules that they see as reasons. Which rule decided for another may depend on a secret
    toBool(NOT m.path_tells) AS path_shown, -- Whether they see the events after the first
    arrayMap(r -> r.id, m.off_path) AS off_path_rules, -- The rules of the events that they do not see
    arrayMap(s -> s.2, arrayFilter(s -> has(m.marks, s.1), m.sourced)) AS sensitive_sources -- The sources of sensitive facts
FROM by_outcome AS m;
