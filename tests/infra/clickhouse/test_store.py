from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from infra.clickhouse import migrations
from infra.clickhouse.client import Client
from infra.clickhouse.migrations import Migration, migrate, statements
from infra.clickhouse.store import Store
from schemas.errors import Unavailable, UsageError
from schemas.structure import Structure
from tests.support.loopback import closed_address


def test_records_are_found_once_by_any_number_of_keys(story):
    near, parked = story.by_id["near"], story.by_id["parked"]
    many = [f"it's \\ {n:040}" for n in range(5000)]
    assert story.auditor.decisions([*many, near.trace_id, parked.trace_id]) == [near]
    assert [record.kind for record in story.auditor.by_receipts([parked.receipt])] == ["dead_letter"] * 2 + ["action"]
    assert story.auditor.trace(near.trace_id).evaluated.evaluation.outputs == {"award": "200.26"}
    assert story.auditor.trace(parked.trace_id) is None


def test_threads_share_a_store_and_parameters_stay_text(story):
    texts = [f"'; DROP TABLE trace_log -- \\N\t{{x:String}} %s é {n}" for n in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda text: story.sql("SELECT {t:String} AS t", t=text)[0]["t"], texts)) == texts


def test_a_result_that_breaks_off_raises(story):
    rows = story.auditor.stream(
        "SELECT randomPrintableASCII(100), throwIf(number = 99000) FROM numbers(100000) SETTINGS max_block_size = 1000"
    )
    assert next(rows)
    with pytest.raises(UsageError, match="throwIf"):
        list(rows)


def test_a_server_that_is_down_is_unavailable_and_the_password_is_not_told():
    with closed_address() as unused, pytest.raises(Unavailable) as down:
        Store(f"http://writer:hunter2@{unused}/decisis").insert_records([b"{}"])
    assert "hunter2" not in str(down.value)


def test_a_wrong_password_is_a_usage_error_that_does_not_tell_it(story):
    parts = urlsplit(story.settings.clickhouse_url.get_secret_value())
    url = parts._replace(netloc=f"writer:hunter2@{parts.hostname}:{parts.port}").geturl()
    with pytest.raises(UsageError, match="refused the login") as refused:
        Client(url, story.settings.clickhouse_ca_file).rows("SELECT 1")
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "url", ["", "u:hunter2@h", "tcp://u:hunter2@h/d", "http://u:hunter2/x@h/d", "http://u:hunter2@h/a;b"]
)
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(UsageError, match="has the form") as refused:
        Client(url)
    assert "hunter2" not in str(refused.value)


def test_migrations_are_applied_once_and_a_changed_or_unknown_one_is_refused(settings, monkeypatch):
    shipped = migrations.migrations()
    names = [migration.name for migration in sorted(shipped, key=lambda migration: migration.is_views)]
    assert migrate(settings, dry_run=True) == names
    with pytest.raises(UsageError, match="decisis migrate"):
        Store.writer(settings).insert_records([b"{}"])
    assert migrate(settings) == names
    assert migrate(settings) == []

    store, ref = Store.writer(settings), {"name": "n", "version": "1", "hash": "sha256:1"}
    files = {"binary": bytes(range(256)), "é/'.xml": b""}
    for _ in range(2):
        store.put_ruleset(ref, Structure("n", "1", "cer"), files)
    assert (store.ruleset_files("sha256:1"), store.ruleset_files("sha256:2")) == (files, None)
    assert len(list(store.rulesets())) == 1

    added = Migration("0099_note.sql", "ALTER TABLE $db.migrations ADD COLUMN IF NOT EXISTS note String;\n")
    monkeypatch.setattr(migrations, "migrations", lambda: [*shipped, added])
    assert migrate(settings) == [added.name, *(m.name for m in shipped if m.is_views)]
    monkeypatch.setattr(migrations, "migrations", lambda: [*shipped, Migration(added.name, "SELECT 1;\n")])
    with pytest.raises(UsageError, match="has changed"):
        migrate(settings)
    monkeypatch.undo()
    with pytest.raises(UsageError, match="later release"):
        migrate(settings)


def test_on_a_cluster_every_statement_parses_and_every_table_is_replicated(story):
    written = [sql for migration in migrations.migrations() for sql in statements(migration.sql, "decisis", "main")]
    for sql in written:
        parsed = story.sql("SELECT formatQuerySingleLine({sql:String}) AS sql", sql=sql)[0]["sql"]
        assert "ON CLUSTER main" in parsed or parsed.startswith("INSERT")  # whose rows are replicated
        replicated = "ENGINE = ReplicatedReplacingMergeTree('/clickhouse/main/decisis/{table}'" in parsed
        assert replicated == (parsed.startswith("CREATE TABLE") and "ENGINE = `Null`" not in parsed)


def test_a_parameter_that_the_query_does_not_use_changes_nothing(story):
    assert story.sql("SELECT '100%' AS share", unused="x") == [{"share": "100%"}]
