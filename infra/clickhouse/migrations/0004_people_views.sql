-- Views with a row for each step or person of a decision.
--
-- ClickHouse copies whatever a lambda or an ARRAY JOIN takes from outside to every item, so a plain look-up in a map
-- would cost the square of the steps. These views look up by sorting instead. `answers(merged(known, wanted))` gives, for
-- each wanted key, the text that is paired with it in `known`, or ''. `runs` cuts sorted pairs into those of one key.

CREATE OR REPLACE VIEW $db.rule_steps $on_cluster AS
WITH
    (known, wanted) -> arraySort(x -> (x.1, x.2), arrayConcat(
        arrayMap(k -> (k.1, toUInt32(0), k.2), known),
        arrayMap((key, place) -> (key, place, ''), wanted, arrayEnumerate(wanted)))) AS merged,
    sorted -> arrayMap(x -> x.2, arraySort(x -> x.1, arrayFilter(x -> x.1 > 0, arrayZip(
        sorted.2, arrayFill((value, nth) -> nth = 1, sorted.3, arrayEnumerateUniq(sorted.1)))))) AS answers,
    pairs -> arraySplit((pair, nth) -> nth = 1, pairs, arrayEnumerateUniq(pairs.1)) AS runs,
    decisions AS (
        WITH JSONExtractRaw(body, 'evaluated', 'evaluation') AS evaluation
        SELECT
            trace_id, request_id, tenant, subject_id, program, recorded_ms,
            JSONExtractString(evaluation, 'outcome') AS outcome,
            JSONExtract(evaluation, 'events', 'Array(String)') AS events,
            JSONExtractString(body, 'validated', 'ruleset', 'hash') AS ruleset_hash,
            JSONExtractArrayRaw(evaluation, 'steps') AS entries,
            arrayMap(x -> JSONExtractString(x, 1), entries) AS keys,
            arrayMap(key -> splitByChar('@', key)[1], keys) AS ids,
            arrayMap(x -> JSONExtractString(x, 5), entries) AS persons,
            JSONExtract(evaluation, 'reasons', 'Array(Tuple(rule_id String, subject String))') AS reasons,
            arrayConcat(
                JSONExtractKeysAndValuesRaw(evaluation, 'fetched'),
                JSONExtractKeysAndValuesRaw(body, 'validated', 'case', 'facts')) AS facts
        FROM $db.trace_log FINAL
        WHERE kind = 'decision' AND $not_erased),
    with_rules AS (
        SELECT
            d.*,
            -- Not the decision's `assumed`: that has only what some rule read, which may depend on a sensitive fact.
            arrayFilter(a -> NOT has(d.facts.1, a.1), s.if_absent) AS absent,
            merged(s.reads, d.keys) AS rules_sorted,
            merged(
                arrayConcat(
                    arrayMap(r -> (concat(r.1, ' '), 'y'), d.reasons), arrayMap(r -> (concat(r.1, ' ', r.2), 'y'), d.reasons)),
                arrayMap((id, person) -> concat(id, ' ', person), d.ids, d.persons)) AS reasons_sorted,
            arraySort(x -> (x.1, x.4), arrayFlatten(arrayMap(
                (pairs, id, person, place) -> arrayMap(p -> (concat(id, '.', p.1), p.2, person, place), pairs),
                arrayMap(x -> JSONExtractKeysAndValuesRaw(x, 2), d.entries), d.ids, d.persons, arrayEnumerate(d.ids)))) AS computed,
            arrayFlatten(arrayMap(
                (list, key, items) -> arrayMap(item -> (concat(list, ' ', JSONExtractString(item, key)), item), items),
                mapKeys(s.people_lists), mapValues(s.people_lists),
                arrayMap(list -> JSONExtractArrayRaw(arrayFirst(f -> f.1 = list, d.facts).2), mapKeys(s.people_lists)))) AS records
        FROM decisions AS d
        LEFT JOIN
        (
            SELECT
                ruleset_hash AS hash, people_lists,
                arrayFilter(a -> a.2 != '', arrayMap(
                    c -> (JSONExtractString(c, 'name'), JSONExtractRaw(c, 'absent')),
                    JSONExtractArrayRaw(structure, 'conditions'))) AS if_absent,
                arrayMap(
                    r -> (r.1, concat('[', JSONExtractRaw(r.2, 'inputs'), if(JSONHas(r.2, 'inputs'), '', '[]'), ',',
                        toJSONString(splitByChar(' ', JSONExtractString(r.2, 'each'))[-1]), ']')),
                    JSONExtractKeysAndValuesRaw(structure, 'rules')) AS reads
            FROM $db.rulesets
        ) AS s ON d.ruleset_hash = s.hash),
    with_names AS (
        SELECT
            *,
            answers(rules_sorted) AS reads,
            arrayMap(r -> JSONExtract(r, 1, 'Array(String)'), reads) AS names,
            arrayConcat(facts, absent, arrayMap(
                run -> (run[1].1, multiIf(
                    run[1].3 != '', concat('{', arrayStringConcat(arrayMap(x -> concat(toJSONString(x.3), ':', x.2), run), ','), '}'),
                    length(run) > 1, toJSONString(arrayMap(x -> JSONExtract(x.2, 'Nullable(String)'), run)),
                    run[1].2)),
                runs(computed))) AS whole
        FROM with_rules),
    -- Each input is asked for twice: as the person's own, and as the case's. A last pair ends each step's inputs.
    with_asks AS (
        SELECT
            *,
            arrayMap(each -> arrayPushBack(each, ''), names) AS asked,
            merged(
                arrayConcat(records, arrayMap(x -> (concat(x.1, ' ', x.3), x.2), arrayFilter(x -> x.3 != '', computed))),
                arrayFlatten(arrayMap(
                    (each, person, list) -> arrayMap(n -> if(n = list OR position(n, '.') > 0, concat(n, ' ', person), ''), each),
                    asked, persons, arrayMap(r -> JSONExtractString(r, 2), reads)))) AS own_sorted,
            merged(
                arrayConcat(whole, arrayMap(x -> (concat(x.1, ' '), if(length(x.2) > 2000, '"[long]"', x.2)), whole)),
                arrayFlatten(arrayMap(
                    (each, repeats) -> arrayMap(n -> if(repeats, concat(n, ' '), n), each),
                    asked,
                    arrayMap((a, b) -> a + b > 2, arrayEnumerateUniq(keys), arrayReverse(arrayEnumerateUniq(arrayReverse(keys))))))) AS whole_sorted
        FROM with_names),
    steps AS (
        SELECT
            trace_id, request_id, tenant, subject_id, program, recorded_ms, outcome, events, ruleset_hash,
            entry, rule_key, person, place, is_reason, input_names, input_values
        FROM with_asks
        ARRAY JOIN
            entries AS entry, keys AS rule_key, persons AS person, arrayEnumerate(entries) AS place, names AS input_names,
            answers(reasons_sorted) AS is_reason,
            arrayReverseSplit(
                (value, name) -> name = '',
                arrayMap((own, all) -> if(own != '', own, all), answers(own_sorted), answers(whole_sorted)),
                arrayFlatten(asked)) AS input_values)
SELECT
    t.trace_id AS trace_id, -- The decision
    t.tenant AS tenant, -- The agency or customer
    t.subject_id AS subject_id, -- The person or case
    t.program AS program, -- The program applied for
    fromUnixTimestamp64Milli(t.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    t.outcome AS outcome, -- The outcome of the decision
    t.ruleset_hash AS ruleset_hash, -- The rule set
    t.place AS step, -- The order in which the rules ran, from 1
    arrayFirst(name -> has(t.events, name), arrayPushFront(r.other_events, r.event)) AS event, -- The event in which the rule ran
    if(r.rule_id = '', t.rule_key, r.rule_id) AS rule_id, -- The id of the rule
    r.rule_version AS rule_version, -- The version of the rule
    r.rule_name AS rule_name, -- The name of the rule
    r.citation AS citation, -- The law or policy behind it
    if(JSONLength(t.entry) > 2, JSONExtractString(t.entry, 3), 'applied') AS status, -- applied, excepted, unknown or skipped
    toBool(t.is_reason != '') AS deciding, -- Whether it is among the reasons of the decision, and for this person if it has one
    mapFromArrays(t.input_names, arrayMap(x -> JSONExtract(x, 'Nullable(String)'), arrayPopBack(t.input_values))) AS inputs, -- What it read, with the values, or the declared meaning of their absence: NULL if missing or inside another fact, a list if computed for several objects. The step of a person has their own record and results
    r.formulas AS formulas, -- The expression of each result
    JSONExtract(t.entry, 2, 'Map(String, Nullable(String))') AS results, -- Its results, as text. An unknown one is NULL
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), results)) AS amounts, -- The results that are numbers, as Decimal
    r.sensitive_inputs AS sensitive_inputs, -- Its inputs that are sensitive facts, or come from one
    if(r.rule_id = '', mapKeys(results), r.sensitive_results) AS sensitive_results, -- Its results that come from a sensitive fact
    t.person AS person, -- The id of the person for whom it ran, empty for the whole case
    t.request_id AS request_id -- The id that the caller gave
FROM steps AS t
LEFT JOIN $db.ruleset_rules AS r ON t.ruleset_hash = r.ruleset_hash AND t.rule_key = r.rule_key
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

-- A called program's result is an item of a list, with `program`, `outputs` and `reasons`. Its people count too.
CREATE OR REPLACE VIEW $db.people $on_cluster AS
WITH
    (known, wanted) -> arraySort(x -> (x.1, x.2), arrayConcat(
        arrayMap(k -> (k.1, toUInt32(0), k.2), known),
        arrayMap((key, place) -> (key, place, ''), wanted, arrayEnumerate(wanted)))) AS merged,
    sorted -> arrayMap(x -> x.2, arraySort(x -> x.1, arrayFilter(x -> x.1 > 0, arrayZip(
        sorted.2, arrayFill((value, nth) -> nth = 1, sorted.3, arrayEnumerateUniq(sorted.1)))))) AS answers,
    pairs -> arraySplit((pair, nth) -> nth = 1, pairs, arrayEnumerateUniq(pairs.1)) AS runs,
    path -> extract(path, '\\[([^]]*)\\]') AS whose,
    decisions AS (
        WITH JSONExtractRaw(body, 'evaluated', 'evaluation') AS evaluation
        SELECT
            trace_id, request_id, tenant, subject_id, program, recorded_ms,
            JSONExtractString(evaluation, 'outcome') AS outcome,
            JSONExtractString(body, 'validated', 'ruleset', 'hash') AS ruleset_hash,
            toDate32OrZero(substring(JSONExtractString(body, 'validated', 'case', 'as_of'), 1, 10)) AS as_of,
            arrayConcat(
                JSONExtractKeysAndValuesRaw(evaluation, 'fetched'),
                JSONExtractKeysAndValuesRaw(body, 'validated', 'case', 'facts')) AS all_facts,
            JSONExtractKeysAndValuesRaw(evaluation, 'outputs') AS own_outputs,
            arrayFilter(
                item -> JSONHas(item, 'program') AND JSONHas(item, 'outputs'),
                arrayFlatten(arrayMap(o -> JSONExtractArrayRaw(o.2), own_outputs))) AS called,
            arrayConcat(own_outputs, arrayFlatten(arrayMap(
                (name, pairs) -> arrayMap(o -> (concat(name, '.', o.1), o.2), pairs),
                arrayMap(c -> JSONExtractString(c, 'program'), called),
                arrayMap(c -> JSONExtractKeysAndValuesRaw(c, 'outputs'), called)))) AS all_outputs,
            arrayConcat(JSONExtractArrayRaw(evaluation, 'reasons'), arrayFlatten(arrayMap(c -> JSONExtractArrayRaw(c, 'reasons'), called))) AS all_reasons,
            arrayDistinct(arrayConcat(
                JSONExtract(evaluation, 'missing', 'Array(String)'),
                arrayFlatten(arrayMap(r -> JSONExtract(r, 'missing', 'Array(String)'), arrayConcat(all_reasons, called))))) AS all_missing,
            JSONExtractArrayRaw(evaluation, 'assumed') AS all_assumed
        FROM $db.trace_log FINAL
        WHERE kind = 'decision' AND $not_erased),
    -- Each note is an id, and a JSON list of the kind of note and what it says.
    with_notes AS (
        SELECT
            d.*,
            arrayFlatten(arrayMap(
                (list, key, items) -> arrayMap((item, place) -> (list, JSONExtractString(item, key), item, place), items, arrayEnumerate(items)),
                mapKeys(s.people_lists), mapValues(s.people_lists),
                arrayMap(list -> JSONExtractArrayRaw(arrayFirst(f -> f.1 = list, d.all_facts).2), mapKeys(s.people_lists)))) AS records,
            arrayConcat(
                arrayFlatten(arrayMap(
                    (name, items) -> arrayMap(item -> (JSONExtractString(item, 'id'), concat('["output",', toJSONString(name), ',', item, ']')), items),
                    d.all_outputs.1, arrayMap(o -> JSONExtractArrayRaw(o.2), d.all_outputs))),
                arrayMap(r -> (JSONExtractString(r, 'subject'), concat('["reason",', r, ']')), d.all_reasons),
                arrayMap(path -> (whose(path), concat('["missing",', toJSONString(path), ']')), d.all_missing),
                arrayMap(a -> (whose(JSONExtractString(a, 'fact')), concat('["assumed",', a, ']')), d.all_assumed)) AS all_notes
        FROM decisions AS d
        INNER JOIN (SELECT ruleset_hash AS hash, people_lists FROM $db.rulesets WHERE notEmpty(people_lists)) AS s ON d.ruleset_hash = s.hash),
    in_order AS (SELECT *, arraySort((note, place) -> (note.1, place), all_notes, arrayEnumerate(all_notes)) AS notes_by_id FROM with_notes),
    with_asks AS (
        SELECT *, merged(arrayMap(run -> (run[1].1, concat('[', arrayStringConcat(run.2, ','), ']')), runs(notes_by_id)), records.2) AS notes_sorted
        FROM in_order),
    persons AS (
        SELECT
            trace_id, request_id, tenant, subject_id, program, recorded_ms, as_of, outcome, ruleset_hash, record,
            JSONExtractArrayRaw(found) AS notes
        FROM with_asks
        ARRAY JOIN records AS record, answers(notes_sorted) AS found),
    kind -> arrayFilter(note -> JSONExtractString(note, 1) = kind, p.notes) AS notes_of
SELECT
    p.trace_id AS trace_id, -- The decision
    p.request_id AS request_id, -- The id that the caller gave
    p.tenant AS tenant, -- The agency or customer
    p.subject_id AS subject_id, -- The case
    p.program AS program, -- The program applied for
    p.as_of AS as_of, -- The day whose rules applied
    fromUnixTimestamp64Milli(p.recorded_ms, 'UTC') AS decided_at, -- When the decision was registered
    p.outcome AS outcome, -- The outcome of the whole decision
    p.ruleset_hash AS ruleset_hash, -- The rule set
    p.record.1 AS list, -- The fact that lists the person, such as members
    p.record.4 AS place, -- Their place in that list, from 1
    p.record.2 AS person, -- Their id, which is unique only within the decision. Joins with rule_steps and comparisons
    JSONExtract(p.record.3, 'Map(String, Nullable(String))') AS facts, -- Their fields, as text. A list or a record is JSON, and a missing one is NULL
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), facts)) AS fact_amounts, -- The fields that are numbers, as Decimal
    CAST(arrayFlatten(arrayMap(
        note -> arrayMap(
            field -> (concat(JSONExtractString(note, 2), '.', field.1), JSONExtract(field.2, 'Nullable(String)')),
            arrayFilter(field -> field.1 != 'id', JSONExtractKeysAndValuesRaw(note, 3))),
        notes_of('output'))), 'Map(String, Nullable(String))') AS outputs, -- What the outputs say of them, by output and field: members.reason, or snap-us.members.reason from a called program
    mapApply((k, v) -> (k, toDecimal128OrNull(v, 8)), mapFilter((k, v) -> match(ifNull(v, ''), '^-?[0-9]+([.][0-9]+)?$'), outputs)) AS amounts, -- The outputs that are numbers, as Decimal
    arrayMap(note -> JSONExtractString(note, 2, 'rule_id'), notes_of('reason')) AS deciding_rules, -- The rules of the reasons that are about them
    arrayMap(note -> JSONExtractString(note, 2, 'citation'), notes_of('reason')) AS citations, -- The citation of each
    arrayMap(note -> JSONExtract(note, 2, 'eligible', 'Nullable(Bool)'), notes_of('reason')) AS passed, -- Whether they passed each, or NULL if it does not say
    arrayMap(note -> JSONExtractString(note, 2), notes_of('missing')) AS missing, -- Their facts that a rule needed and did not have
    CAST(arrayMap(
        note -> (JSONExtractString(note, 2, 'fact'), JSONExtract(note, 2, 'value', 'Nullable(String)')),
        notes_of('assumed')), 'Map(String, Nullable(String))') AS assumed -- Their facts that the request left out, with the declared values on which the decision relied
FROM persons AS p
SETTINGS use_skip_indexes_if_final_exact_mode = 0;
