"""What can be shown of replicated tables on a server with no Keeper."""

import pytest

from infra.clickhouse import schema
from infra.clickhouse.client import Client, Overloaded
from infra.clickhouse.store import Store
from infra.settings import revealed
from tests.support.trail import visit

PATHS = "'/clickhouse/tables/{uuid}/{shard}', '{replica}'"


def test_rows_that_were_lost_can_be_inserted_again_though_the_server_remembers_their_block(trail):
    trail.admin.command("ALTER TABLE trace_log MODIFY SETTING non_replicated_deduplication_window = 100")
    try:
        made = trail.decide([visit("lost")])
        trail.admin.command("ALTER TABLE trace_log DELETE WHERE 1 SETTINGS mutations_sync = 1")
        assert list(trail.auditor.records()) == []
        trail.store(made)
        assert list(trail.auditor.records()) == made
    finally:
        trail.admin.command("ALTER TABLE trace_log RESET SETTING non_replicated_deduplication_window")


@pytest.mark.parametrize(
    ("engine", "sound"),
    [
        (f"SharedReplacingMergeTree({PATHS})", True),
        (f"ReplicatedReplacingMergeTree({PATHS})", True),
        (f"SharedReplacingMergeTree({PATHS}, seq)", False),
        ("ReplicatedReplacingMergeTree('/a/\\')', 'b', seq)", False),
        ("ReplacingMergeTree(seq)", False),
        (f"SharedMergeTree({PATHS})", False),
    ],
)
def test_clickhouse_clouds_engine_is_ours_unless_it_has_a_version_column(story, monkeypatch, engine, sound):
    rows = story.auditor.rows

    def as_there(sql, params=None):
        found = rows(sql, params)
        for row in found if "engine_full" in sql else ():
            row["engine_full"] = row["engine_full"].replace("ReplacingMergeTree", engine)
        return found

    monkeypatch.setattr(story.auditor, "rows", as_there)
    monkeypatch.setattr(schema, "altered_views", lambda _: [])
    assert (list(schema.alterations(story.auditor)) == []) == sound


def test_reads_ask_for_every_confirmed_row_and_a_login_that_may_not_ask_still_reads(story, services):
    asked = "SELECT toBool(getSetting('select_sequential_consistency')) AS asked"
    assert story.auditor.rows(asked) == Store.writer(story.settings).rows(asked) == [{"asked": True}]
    assert Store(services.restricted_url(story.settings)).rows(asked) == [{"asked": False}]


def test_any_insert_on_a_cluster_waits_its_turn_and_for_a_majority_but_not_as_long_as_the_client(trail, monkeypatch):
    trail.admin.command(
        """CREATE OR REPLACE TABLE seen (n UInt8, quorum String DEFAULT toString(getSetting('insert_quorum')),
            parallel Bool DEFAULT getSetting('insert_quorum_parallel'),
            ms UInt64 DEFAULT getSetting('insert_quorum_timeout')) ENGINE = Memory"""
    )
    insert, refusals = Client.insert, [Overloaded("UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE", "busy")] * 2

    def after_another_recorder(*arguments):
        if refusals:
            raise refusals.pop()
        insert(*arguments)

    monkeypatch.setattr(Client, "insert", after_another_recorder)
    store = Store(revealed(trail.settings.clickhouse_url), replicated=True)
    store.insert("seen", [b'{"n": 1}'])
    (row,) = trail.sql("SELECT * FROM seen")
    assert (row["quorum"], row["parallel"]) == ("auto", False) and row["ms"] < store.read_seconds * 1000
