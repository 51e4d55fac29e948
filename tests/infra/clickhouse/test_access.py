"""What each login can and cannot do, on the real server."""

import pytest
from msgspec.structs import replace

from infra.clickhouse.client import Client, QueryError
from schemas.errors import UsageError
from schemas.jsonio import dumps
from tests.support.trail import SECRETS, visit

CHANGES = [
    "ALTER TABLE trace_log UPDATE subject_id = '' WHERE 1",
    "ALTER TABLE trace_log DELETE WHERE 1",
    "DELETE FROM trace_log WHERE 1",
    "ALTER TABLE trace_log DROP CONSTRAINT hash_matches",
    "TRUNCATE TABLE checkpoint_log",
    "DROP TABLE ruleset_log",
    "CREATE OR REPLACE VIEW eligibility_traces AS SELECT 1",
]


@pytest.fixture(scope="module")
def restricted(story, services):
    return Client(services.restricted_url(story.settings), story.settings.clickhouse_ca_file)


def refusal(client, statement):
    with pytest.raises(QueryError) as refused:
        client.command(statement)
    return refused.value.name


@pytest.mark.parametrize("statement", CHANGES)
def test_neither_writer_nor_auditor_can_change_what_is_stored(story, statement):
    assert {refusal(story.writer, statement), refusal(story.auditor, statement)} <= {
        "ACCESS_DENIED",
        "READONLY",
        "QUERY_IS_PROHIBITED",
    }


def test_the_auditor_cannot_insert(story):
    with pytest.raises(UsageError, match=r"ACCESS_DENIED|READONLY"):
        story.auditor.insert_records([dumps(story.by_id["near"])])


def test_no_login_but_the_administrator_holds_a_right_to_files_or_other_servers(story, restricted):
    held = [
        {grant.partition(" ON ")[0] for row in login.rows("SHOW GRANTS") for grant in row.values()}
        for login in (story.writer, story.auditor, restricted)
    ]
    assert held == [{"GRANT SELECT, INSERT"}, {"GRANT SELECT"}, {"GRANT SELECT"}]


def test_the_writer_cannot_replace_a_row_by_inserting_over_it(story):
    true = story.by_id["near"]
    with pytest.raises(UsageError, match="does not match its own hash") as refused:
        story.writer.insert_records([dumps(replace(true, subject_id="someone-else"))])
    assert "someone-else" not in str(refused.value)
    assert story.auditor.decisions([true.trace_id]) == [true]


def everything(client):
    views = client.rows("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View'")
    # Ids, hashes and times are random digits, among which a secret's could turn up by chance.
    noise = "receipt|trace_id|resolves|action_id|ruleset_hash|record_hash|timings|_at$|^at$|timestamp"
    return {view["name"]: client.rows(f"SELECT * EXCEPT '{noise}' FROM {view['name']}") for view in views}


def test_a_restricted_auditor_sees_no_sensitive_value_and_no_other_tenant_in_any_view(story, restricted):
    views, masked = everything(story.auditor), everything(restricted)
    assert masked.keys() == views.keys()
    full = str(views)
    for secret in (*SECRETS, "case-north", "1234.56", story.by_id["near"].request_hash):
        assert secret in full
        assert [name for name, rows in masked.items() if secret in str(rows)] == [], secret
    assert {name for name, rows in masked.items() if not rows} == {
        "claim_mismatches",
        "decision_comparisons",
        "guardrail_events",
        "operator_edits",
    }


def test_a_restricted_auditor_still_sees_what_is_not_sensitive(story, restricted):
    (row,) = restricted.rows("SELECT facts, outputs, outcome FROM eligibility_traces WHERE request_id = 'near'")
    hidden = dict.fromkeys(("ssn", "members", "bills"), "[masked]")
    assert row == {
        "facts": hidden | {"size": "2", "income": "1970.25"},
        "outputs": {"award": "200.26"},
        "outcome": "eligible",
    }
    steps = restricted.rows("SELECT step, rule_id, results FROM rule_steps WHERE subject_id = 'case-1' ORDER BY step")
    assert [tuple(step.values()) for step in steps] == [
        (1, "HALF", {"share": "[masked]", "people": "1"}),
        (2, "MEANS", {"eligible": "true"}),
        (3, "AWARD", {"award": "200.26"}),
    ]
    (person,) = restricted.rows("SELECT facts, outputs FROM people WHERE request_id = 'family' AND person = 'p2'")
    assert person["facts"] == {"id": "p2", "age": "67", "citizen": "[masked]", "years_here": "[masked]"}
    assert person["outputs"].keys() == {"earners.pay"}


def test_a_restricted_auditor_has_no_way_round_the_views(story, restricted):
    database = story.auditor.database
    for name in (f"{database}.trace_log", f"{database}.eligibility_traces", "system.processes", "system.errors"):
        assert refusal(restricted, f"SELECT count() FROM {name}") == "ACCESS_DENIED"
    assert (
        refusal(restricted, "SELECT 1 FROM reviews SETTINGS additional_table_filters = {'trace_log': '1'}")
        == "READONLY"
    )
    assert restricted.rows("SELECT 1 FROM eligibility_traces WHERE throwIf(tenant = 'north')") == []
    assert restricted.rows("SELECT 1 FROM eligibility_traces WHERE facts['ssn'] LIKE '987%'") == []


def test_everything_is_masked_if_the_rule_set_is_not_stored(services, trail):
    trail.decide([visit("v-1", claims={"bills": "7772"})])
    trail.tamper("TRUNCATE TABLE ruleset_log")
    seen = everything(Client(services.restricted_url(trail.settings), trail.settings.clickhouse_ca_file))
    assert seen["eligibility_traces"] and seen["gateway_calls"] and not seen["rule_steps"]
    assert [secret for secret in SECRETS if secret in str(seen)] == []


def test_a_comparison_of_a_sensitive_value_is_for_the_full_auditor_alone(story, restricted):
    query = "SELECT rule_id FROM comparisons WHERE subject_id = 'case-1' ORDER BY rule_id"
    assert story.sql(query) == [{"rule_id": "MEANS"}, {"rule_id": "NEED"}]
    assert restricted.rows(query) == [{"rule_id": "MEANS"}]


def test_a_restricted_auditor_sees_that_a_source_of_sensitive_facts_failed_but_not_whom_it_knows(restricted):
    statuses = restricted.rows("SELECT DISTINCT response_status AS status FROM gateway_calls ORDER BY status")
    assert statuses == [{"status": "[masked]"}, {"status": "unavailable"}]


@pytest.mark.parametrize("setting", ["max_memory_usage", "max_execution_time"])
def test_an_auditors_query_has_limits_that_the_login_cannot_lift(story, restricted, services, setting):
    if services.kind == "external":
        pytest.skip("These servers' logins were not made from this users.xml.")
    for login in (story.auditor, restricted):
        assert login.rows(f"SELECT getSetting('{setting}') > 0 AS limited") == [{"limited": 1}]
        for lifted in (0, 10**11):
            refused = refusal(login, f"SELECT 1 SETTINGS {setting} = {lifted}")
            assert refused in ("SETTING_CONSTRAINT_VIOLATION", "READONLY")
