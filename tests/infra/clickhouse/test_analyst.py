"""What an analyst's login sees, on the real server."""

import re
from datetime import date
from decimal import Decimal
from urllib.parse import urlsplit

import pytest

from infra.clickhouse.access import analysis_database, restricted_database
from infra.clickhouse.client import Client, QueryError
from tests.support.trail import SECRETS


@pytest.fixture(scope="module")
def analyst(story, services):
    if not (url := services.environment.get("DECISIS_CLICKHOUSE_ANALYST_URL")):
        pytest.skip("These servers have no analyst's login.")
    own = urlsplit(url)._replace(path=f"/{analysis_database(story.settings.namespace)}").geturl()
    return Client(own, story.settings.clickhouse_ca_file)


def test_an_analyst_sees_outcomes_rules_and_amounts(story, analyst):
    march = analyst.rows("SELECT * FROM decisions WHERE program = 'snap-ny' AND month < '2026-05-01' ORDER BY month")
    assert [(row["month"], row["outcome"]) for row in march] == [
        (date(2026, 3, 1), "eligible"),
        (date(2026, 4, 1), "ineligible"),
    ]
    assert march[0]["amounts"]["monthly_benefit"] == Decimal(494)
    cited = analyst.rows(
        """SELECT DISTINCT citation FROM decisions ARRAY JOIN rules AS rule_id
        JOIN ruleset_rules USING (ruleset_hash, rule_id) WHERE program = 'clinic' AND outcome = 'ineligible'"""
    )
    assert cited == [{"citation": "Act, s. 3"}]
    total = story.sql("SELECT count() AS n FROM eligibility_traces")
    assert [analyst.rows(f"SELECT sum(decisions) AS n FROM {view}") for view in ("decisions", "decision_counts")] == [
        total
    ] * 2


def test_an_analyst_sees_no_person_and_can_read_nothing_else(story, analyst):
    views = [row["name"] for row in analyst.rows("SHOW TABLES")]
    seen = re.sub(r"sha256:\w+", "", str([analyst.rows(f"SELECT * FROM {view}") for view in views]))
    records = [record for record in story.auditor.records() if record.kind == "decision"]
    ids = {each for r in records for each in (r.trace_id, r.receipt, r.subject_id, repr(r.request_id)) if each}
    assert [each for each in (*ids, *SECRETS, "1970.25", "datetime.datetime") if each in seen] == []

    namespace = story.settings.namespace
    for table in (f"{namespace}.trace_log", f"{namespace}.stub_log", f"{restricted_database(namespace)}.people"):
        with pytest.raises(QueryError, match="ACCESS_DENIED"):
            analyst.rows(f"SELECT * FROM {table}")
    with pytest.raises(QueryError, match="READONLY"):
        analyst.rows("SELECT count() FROM decisions SETTINGS additional_table_filters = {'trace_log': 'seq = 1'}")
