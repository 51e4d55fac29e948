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
        arrayFilter(d -> position(d, '"sensitive":true') > 0, declared))) AS sensitive, -- The facts and outputs that are sensitive, or have a field that is
    arrayFilter(n -> NOT has(sensitive, n), arrayMap(d -> JSONExtractString(d, 'name'), declared)) AS not_sensitive, -- The other facts and outputs
    r.structure AS structure, -- Its conditions, events, rules and tables, as JSON
    mapApply((path, data) -> (path, tryBase64Decode(data)), JSONExtract(r.files, 'Map(String, String)')) AS files -- The full source, by path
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
    JSONExtractUInt(entry.2, 'line') AS line -- On which line
FROM $db.rulesets AS s
ARRAY JOIN all_rules AS entry;
