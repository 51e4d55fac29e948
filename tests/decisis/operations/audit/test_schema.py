"""An administrator who changes the views or the tables, and leaves the rows alone."""

import json

import pytest

from infra.clickhouse.migrations import migrate, view_definitions


def faults(trail):
    findings = trail.verify().findings
    assert {finding.kind for finding in findings} == {"schema"}
    return " ".join(finding.message for finding in findings)


def test_a_view_that_casts_its_columns_or_hides_rows_is_a_finding_and_migrate_restores_it(trail, records):
    database = trail.auditor.database
    casts, hides, select = f"{database}.comparisons", f"{database}.eligibility_traces", view_definitions(database)
    try:
        trail.admin.command(f"CREATE OR REPLACE VIEW {casts} (margin Int64) AS {select[casts]}")
        assert casts in faults(trail)
        trail.admin.command(f"CREATE OR REPLACE VIEW {hides} AS SELECT * FROM ({select[hides]}) WHERE subject_id = ''")
        assert len(trail.sql("SELECT 1 FROM eligibility_traces")) == 1
        assert hides in faults(trail)
    finally:
        migrate(trail.settings)
    assert trail.verify().ok


@pytest.mark.parametrize(
    ("table", "change", "said"),
    [
        ("trace_log", None, "The table trace_log is missing"),
        ("checkpoint_log", None, "The table checkpoint_log is missing"),
        ("trace_log", ("`body` String", "`body` Nullable(String)"), "trace_log.body is missing, or has another type"),
        ("ruleset_log", ("files", "sources"), "ruleset_log.files is missing"),
        ("trace_log", ("`body` String", "`outcome` String, `body` String"), "trace_log.outcome was added"),
        ("trace_log", ("ORDER BY (chain, seq, record_hash)", "ORDER BY subject_id"), "another engine or key"),
    ],
)
def test_a_table_that_is_gone_or_of_another_shape_is_a_finding_not_an_error(
    trail, records, capsys, table, change, said
):
    definition = trail.sql(f"SHOW CREATE TABLE {table}")[0]["statement"]
    trail.tamper(f"RENAME TABLE {table} TO aside")
    try:
        if change:
            trail.admin.command(definition.replace(*change))
        code, out, _ = trail.cli(capsys, "verify", "--json")
    finally:
        trail.tamper(f"DROP TABLE IF EXISTS {table} SYNC", f"RENAME TABLE aside TO {table}")
    assert code == 1
    assert [f for f in json.loads(out)["findings"] if f["kind"] == "schema" and said in f["message"]]
