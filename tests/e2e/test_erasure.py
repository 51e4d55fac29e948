"""Erasure, holds and expiry on the real servers. Most tests look at one system after one erasure."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from decisis.operations import actions
from decisis.operations.access import Actor, Forbidden
from decisis.operations.audit.checkpoints import sign_and_store, trusted
from decisis.operations.audit.erasure import holds
from decisis.operations.audit.erasure.erase import erase
from decisis.operations.audit.erasure.expire import expire
from decisis.operations.audit.erasure.person import Person
from decisis.operations.audit.erasure.removal import Removal
from decisis.operations.audit.findings import Verification
from decisis.operations.audit.verify import MAX_LAG, verify_rows
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.workers.past_results import StoredResults
from decisis.workers.sweeper import Sweeper
from infra.clickhouse.client import Client, QueryError
from infra.clickhouse.store import Store
from infra.kafka.erasures import erased_stubs
from infra.kafka.reader import Reader
from infra.kafka.topics import NAMES
from infra.redis.client import connect
from infra.redis.jobs import JobStates
from infra.redis.tracker import Mark, Tracker
from infra.spool import Spool
from schemas.identity import trace_id
from tests.e2e.test_backup import lose_clickhouse, lose_topics
from tests.e2e.test_hand_over import rewind
from tests.e2e.test_http import serving, settled
from tests.promises.installation import FIXTURES, ROOT
from tests.support.erasure import on_disk
from tests.support.pipeline import Pipeline, application, encoded, eventually, running, workers
from tests.support.rollouts import decisis
from tests.support.services import environment_of, fresh_settings

WORKERS = ["fused", "segment", "recorder"]
OFFICER = Actor("officer")
PERIOD = {"from": "2026-03-10", "to": "2026-08-31"}
HER = ("case-zelda", "zelda-app", "zelda-chg", "zelda-bad", "zelda-fixed", "zelda-http", "2417.39", "rang-zelda")
"""Her ids, her wage, and an operator's note."""
COUNTS = "SELECT tenant, program, month, outcome, decisions FROM decision_counts ORDER BY ALL"
OVER_HTTP = application("zelda-http", subject_id="case-zelda")


def hers(request_id, **changes):
    return application(request_id, subject_id="case-zelda", earned_income="2417.39", **changes)


def change(request_id, amends, subject_id, wage="2600"):
    changes = [{"on": "2026-05-12", "facts": {"earned_income": wage}}]
    who = {"request_id": request_id, "program": "snap-ny", "subject_id": subject_id}
    return who | {"as_of": "2026-05-20", "amends": amends, "changes": changes}


def admin(settings):
    return Client(settings.clickhouse_admin_url.get_secret_value(), settings.clickhouse_ca_file)


def stored(settings):
    """Every physical row, as text."""
    return str(admin(settings).rows("SELECT * FROM trace_log"))


def verified(settings, *exported):
    """As `audit verify`, but for its check of the views, which takes most of the time."""
    verify_rows(Store.auditor(settings), *trusted(settings, None, exported), MAX_LAG, result := Verification())
    assert result.findings == []
    return result


def traces_of_her(text):
    return [each for each in HER if each in text]


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    """Its workers are stopped."""
    folder = tmp_path_factory.mktemp("erasure")
    (folder / "backup.key").write_text("5a" * 32)
    with fresh_settings(services, folder / "home") as settings, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DECISIS_BACKUP_KEY_FILE", str(folder / "backup.key"))
        patch.setenv("DECISIS_TENANTS_FILE", str(ROOT / "examples" / "tenants.toml"))  # for its letterhead
        seen = SimpleNamespace(settings=settings, backup=folder / "before")

        def run(*arguments):
            return decisis(*arguments, settings=settings)

        idle = settings.replace(sweep_seconds=3600)  # or `serve` would send the spool first
        with running(settings, fused=True) as pipeline, serving(idle, keys=False) as http:
            sent = [hers("zelda-app", period=PERIOD)] * 2 + [hers("zelda-bad", household_size="x"), b"zelda-fixed;;"]
            sent += [application("kept", subject_id="case-kept"), application("b", subject_id="case-b", assets="x")]
            seen.receipts = pipeline.send(sent)
            pipeline.wait(seen.receipts)
            pipeline.decide([change("zelda-chg", "zelda-app", "case-zelda")])
            (folder / "fixed.json").write_bytes(encoded(hers("zelda-fixed")))
            run("dlq", "replay", seen.receipts[3], "--payload", folder / "fixed.json", "--reason", "rang-zelda")
            assert run("notice", "zelda-chg", "-o", folder / "notice.txt").code == 0
            about = {"trace_id": trace_id("default", "zelda-app"), "tenant": "default"}
            actions.record(settings, [actions.action("tool_started", OFFICER, details={"wage": "2417.39"}, **about)])
            assert settled(http, http.post("/v1/decisions", json=OVER_HTTP)).status_code == 200
            eventually(lambda: "zelda-http" in stored(settings))
            sign_and_store(settings, patience=60)
            run("backup", seen.backup)
            Spool(settings).keep("intake", [encoded(hers("zelda-spooled")), encoded(application("spooled"))])
            Tracker(settings).open([Mark(about["trace_id"], seen.receipts[0])], even_if_closed=True)
            for job, shown in (("back-test", "case-zelda"), ("replay", seen.receipts[2]), ("other", "case-zelda-2")):
                JobStates(settings).put(job, encoded({"result": [shown]}))

            seen.counts, seen.on_disk = pipeline.sql(COUNTS), on_disk(admin(settings), HER)
            seen.in_force = pipeline.sql("SELECT DISTINCT subject_id FROM decisions_in_force")
            seen.preview = run("erase", "case-zelda", "--reason", "r", "--dry-run", "--json").json()
            seen.after_preview = stored(settings)
            seen.done = run("erase", "case-zelda", "--reason", "Order 7, for case-zelda.", "--json").json()
            seen.left_on_disk = on_disk(admin(settings), (*HER, "case-kept"))
            seen.again = run("erase", "case-zelda", "--reason", "Order 7")
            seen.fetched = http.get(f"/v1/decisions/{trace_id('default', 'zelda-http')}")
        seen.pipeline, seen.run = pipeline, run
        yield seen


def test_it_shows_and_then_erases_all_of_one_person_and_nobody_else(system):
    assert traces_of_her(system.after_preview) == list(HER)
    assert system.preview["records"] == system.done["records"]
    assert sorted(record["detail"] or record["kind"] for record in system.done["records"]) == sorted(
        ["eligible"] * 4 + ["duplicate", "INVALID_FACT", "MALFORMED_INPUT", "replay", "tool_started", "notice", "read"]
    )
    left = system.pipeline.sql("SELECT DISTINCT request_id FROM trace_log WHERE kind != 'action' ORDER BY 1")
    assert [row["request_id"] for row in left] == ["b", "kept"]
    assert system.pipeline.sql("SELECT DISTINCT reason FROM operator_actions WHERE action = 'erase'") == [
        {"reason": "Order 7, for [erased]."}
    ]
    assert (system.again.code, "Nothing was left to erase" in system.again.out) == (0, True)
    assert system.fetched.status_code == 404


def test_the_rows_have_left_clickhouses_files_when_it_returns(system):
    assert (system.on_disk, system.left_on_disk) == (set(HER), {"case-kept"})


def test_redis_and_the_spool_have_nothing_of_her(system):
    with connect(system.settings) as redis:
        held = str([*redis.scan_iter(f"{system.settings.namespace}:*", 5000)])
    assert trace_id("default", "kept") in held
    assert [record for record in system.done["records"] if record["trace_id"] in held] == []
    assert Tracker(system.settings).summary().open == 0
    assert [job for job in ("back-test", "replay", "other") if JobStates(system.settings).get(job)] == ["other"]
    batches = []
    assert (system.done["spooled"], Spool(system.settings).drain(batches.append)) == (1, 1)
    assert json.loads(batches[0].values[0])["request_id"] == "spooled"


def test_it_says_until_when_kafka_keeps_her(system):
    (until,) = (each["until"] for each in system.done["remains"] if ".intake" in each["place"])
    last = max(datetime.fromisoformat(record["recorded_at"]) for record in system.done["records"])
    assert until == f"{last + timedelta(days=14 + 7):%Y-%m-%d %H:%M} UTC"


def test_verify_reconcile_reproduce_and_the_counts_take_account_of_it(system):
    verified = system.run("audit", "verify", "--strict", "--json").json()
    assert (verified["erased"], verified["erasures"]) == (11, 1)
    account = system.run("reconcile", "--json").json()
    assert [account[name] for name in ("intake", "decisions", "dead_letters", "erased")] == [8, 1, 1, 6]
    reproduced = system.run("audit", "reproduce", "--json").json()
    assert (reproduced["compared"], reproduced["erased"]) == (1, 4)
    assert system.run("audit", "reproduce", "zelda-app", "--json").json()["erased"] == 1
    assert "was erased" in system.run("audit", "show", "zelda-app").err
    assert system.run("audit", "report", "kept", "-o", "-").code == 0
    assert system.pipeline.sql(COUNTS) == system.counts


def test_her_case_is_gone_and_her_neighbour_can_still_be_proved(system, tmp_path):
    assert {"subject_id": "case-zelda"} in system.in_force
    assert "zelda" not in str(system.pipeline.sql("SELECT * FROM decisions_in_force"))
    assert "was erased" in system.run("notice", "zelda-app", "-o", tmp_path / "notice.txt").err
    assert system.run("case", "show", "case-zelda").code == 2
    reassessed = system.run("reassess", "--program", "snap-ny", "--as-of", "2026-07-01", "--dry-run")
    assert "zelda" not in reassessed.out
    assert system.run("audit", "prove", "kept", "-o", tmp_path / "proof").code == 0
    assert system.run("audit", "check-proof", tmp_path / "proof").code == 0


def test_only_the_erasing_login_may_delete_and_it_may_do_nothing_else(system):
    eraser = Store(system.settings.clickhouse_eraser_url.get_secret_value(), system.settings.clickhouse_ca_file)
    if eraser.user != "eraser":
        pytest.skip("These servers have no erasing login.")
    for statement in ("INSERT INTO stub_log (seq) VALUES (1)", "ALTER TABLE trace_log UPDATE receipt = '' WHERE 0"):
        with pytest.raises(QueryError, match="ACCESS_DENIED"):
            eraser.command(statement)
    without = system.settings.replace(clickhouse_eraser_url=system.settings.clickhouse_url)
    assert "may not delete" in decisis("erase", "case-kept", "--reason", "r", settings=without).err


def test_no_recorder_repair_or_rereading_brings_her_back(system):
    settings, before = system.settings, stored(system.settings).count("record_hash")
    results = StoredResults(settings, Store.writer(settings), ["intake"])
    assert list(map(results.has_result, system.pipeline.messages("intake"))) == [True] * 7
    for group in ("recorder", "parse"):
        rewind(settings, group)
    tracker = Tracker(settings.replace(overdue_seconds=0))
    tracker.start_over()
    tracker.open([Mark(trace_id("default", "zelda-bad"), system.receipts[2])], 1, even_if_closed=True)
    with workers(settings, WORKERS), Reader(settings) as reader:
        system.pipeline.decide([application("later")])
        eventually(lambda: not InFlightScanner(settings, reader).unfinished().inside)
        Sweeper(settings, InFlightScanner(settings, reader), Store.writer(settings), tracker).sweep()
    assert system.pipeline.sql("SELECT 1 FROM operator_actions WHERE action = 'redrive'") == []
    assert tracker.overdue(3600, 10) == []
    assert (traces_of_her(stored(settings)), stored(settings).count("record_hash") > before) == ([], True)


def test_an_older_encrypted_backup_restores_without_her(system):
    lose_clickhouse(system.settings)
    system.run("restore", system.backup, "--json").json()
    assert on_disk(admin(system.settings), (*HER, "case-kept")) == {"case-kept"}
    assert verified(system.settings).erased == 11


@pytest.mark.slow
def test_a_kafka_that_was_lost_and_restored_still_knows_her_requests(system):
    settings, run, stubs = system.settings, system.run, set(erased_stubs(system.settings))
    lose_topics(settings, NAMES)
    run("restore", system.backup, "--json").json()
    assert (traces_of_her(stored(settings)), set(erased_stubs(settings))) == ([], stubs)
    with workers(settings, WORKERS):
        (result,) = system.pipeline.decide([hers("zelda-app", period=PERIOD)])
    assert (result["reason_code"], system.pipeline.read("decisions")) == ("ERASED", [])


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    with (
        fresh_settings(services, tmp_path_factory.mktemp("live")) as settings,
        running(settings, fused=True) as started,
    ):
        yield started


def subjects(pipeline, tenant):
    query = "SELECT DISTINCT subject_id FROM trace_log WHERE tenant = {tenant:String} AND subject_id != '' ORDER BY 1"
    return [row["subject_id"] for row in pipeline.sql(query, {"tenant": tenant})]


def test_a_hold_wins_and_a_tenant_is_kept_to_its_own(live):
    def run(*arguments):
        return decisis(*arguments, settings=live.settings)

    live.decide([application("h-1", subject_id="held", tenant=tenant) for tenant in ("north", "south")])
    assert "north, south" in run("erase", "held", "--reason", "r").err
    with pytest.raises(Forbidden):
        erase(Actor("key", tenant="south"), live.settings, Person("north", "held"), "r")
    for subject, reason in (("", "r"), ("held", " "), ("a\nb", "r")):
        assert run("erase", subject, "--tenant", "north", "--reason", reason).code == 2

    north = ("held", "--tenant", "north", "--reason")
    first = run("hold", "add", *north, "Appeal", "--json").json()
    run("hold", "add", *north, "Lawsuit")
    assert "2 holds" in run("hold", "remove", *north, "Over").err
    run("hold", "remove", *north, "Over", "--id", first["hold_id"])
    assert [hold["reason"] for hold in run("hold", "list", "--json").json()] == ["Lawsuit"]
    refused = run("erase", *north, "r")
    assert (refused.code, "Lawsuit" in refused.err, subjects(live, "north")) == (2, True, ["held"])

    run("hold", "remove", *north, "Settled")
    assert len(run("erase", *north, "r", "--json").json()["records"]) == 5
    assert (subjects(live, "north"), subjects(live, "south"), "Lawsuit" in stored(live.settings)) == (
        [],
        ["held"],
        False,
    )


@pytest.mark.slow
def test_what_is_on_its_way_or_races_the_stubs_is_erased_too_and_the_server_forgets(live, monkeypatch):
    person, request = Person("default", "racer"), application("racer-http", subject_id="racer")
    leave_stubs = Removal.leave_stubs

    def amend_meanwhile(*arguments):
        monkeypatch.undo()
        assert live.decide([change("racer-chg", "racer-app", "racer")])[0]["outcome"] == "eligible"
        return leave_stubs(*arguments)

    with serving(live.settings, keys=False) as http:
        assert settled(http, http.post("/v1/decisions", json=request)).status_code == 200
        monkeypatch.setattr(Removal, "leave_stubs", amend_meanwhile)
        live.send([application("racer-app", subject_id="racer", period=PERIOD)])
        done = erase(OFFICER, live.settings, person, "r")
        assert sorted(item.request_id for item in done.records) == ["racer-app", "racer-chg", "racer-http"]
        assert "racer" not in stored(live.settings)
        answer = settled(http, http.post("/v1/decisions", json=request))
    assert (answer.status_code, answer.json()["reason_code"]) == (410, "ERASED")


def test_on_a_terminal_it_asks_first(live, monkeypatch):
    live.decide([application("asked-1", subject_id="asked", tenant="east")])
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    ran = decisis("erase", "asked", "--tenant", "east", "--reason", "r", settings=live.settings)
    assert (ran.code, "asked-1" in ran.err, subjects(live, "east")) == (1, True, ["asked"])


def test_expiry_is_off_by_default_and_keeps_what_is_held_in_force_or_linked(live, tmp_path, monkeypatch):
    def old(request_id, tenant="west", **changes):
        return application(request_id, subject_id=request_id, tenant=tenant, **changes)

    def clock(day):
        """The registrar's, so that the periods below do not depend on today."""
        moment = datetime.fromisoformat(day).replace(tzinfo=UTC)
        monkeypatch.setattr(
            "infra.kafka.registrar.time", SimpleNamespace(time_ns=lambda: int(moment.timestamp() * 1e9))
        )

    clock("2026-09-01")
    longer = {"from": "2026-03-10", "to": "2026-09-30"}
    live.decide([old("gone"), old("bad", assets="x"), old("kept", "exempt"), old("held"), old("repeated")])
    live.decide([old("in-force", period=longer), old("amended", period=PERIOD)])
    holds.add(OFFICER, live.settings, Person("west", "held"), "Appeal", 60)
    clock("2026-09-03")
    live.decide([old("young"), old("repeated"), change("chg", "amended", "amended") | {"tenant": "west"}])
    monkeypatch.undo()
    now, everyone = datetime(2026, 10, 2, tzinfo=UTC), subjects(live, "west")
    monkeypatch.delenv("DECISIS_TENANTS_FILE", raising=False)
    assert expire(OFFICER, live.settings, now=now + timedelta(days=36_000)) == []

    (tmp_path / "tenants.toml").write_text("version = 1\n[tenants.west]\nretention_days = 30\n")
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(tmp_path / "tenants.toml"))
    (preview,) = expire(OFFICER, live.settings, now=now, dry_run=True)
    assert (preview.expired, preview.held, preview.needed) == ({"decision": 1, "dead_letter": 1}, 2, 3)
    assert subjects(live, "west") == everyone
    (done,) = expire(OFFICER, live.settings, now=now)
    assert (done.expired, set(everyone) - set(subjects(live, "west"))) == (preview.expired, {"gone", "bad"})
    assert subjects(live, "exempt") == ["kept"]
    assert decisis("expire", "--tenant", "exempt", "--json", settings=live.settings).json()["expired"] == 0
    assert verified(live.settings).erased >= 2


KILLED_AFTER = """
import os, pkgutil, signal, sys
from decisis.cli.main import main
owner, name = sys.argv.pop(1).rsplit(".", 1)
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)
setattr(owner, name, lambda *given: (real(*given), os.kill(os.getpid(), signal.SIGKILL)))
main()
"""


@pytest.mark.parametrize(
    "step",
    [
        "infra.clickhouse.store.Store.insert_stubs",
        *(
            pytest.param(step, marks=pytest.mark.slow)
            for step in (
                "decisis.operations.actions.record",
                "decisis.operations.audit.erasure.waiting.signed",
                "infra.kafka.erasures.message",
                "infra.redis.tracker.Tracker.forget",
                "infra.clickhouse.eraser.Eraser.delete",
            )
        ),
    ],
)
@pytest.mark.slow
def test_killed_after_any_step_the_trail_verifies_and_the_same_command_finishes(live, step):
    who, settings = f"killed-{step.rpartition('.')[2]}", live.settings
    live.decide([application(f"{who}-1", subject_id=who), application(f"{who}-2", subject_id=who, assets="x")])
    before = verified(settings)
    command = ["erase", who, "--reason", "r"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AFTER, step, *command], env=environment_of(settings), stdin=subprocess.DEVNULL
    )
    assert killed.returncode == -signal.SIGKILL
    verified(settings)

    assert decisis(*command, settings=settings).code == 0
    assert on_disk(admin(settings), [who]) == set()
    after = verified(settings)
    assert (after.erased - before.erased, after.erasures - before.erasures, after.erasing) == (2, 1, 0)


@contextmanager
def first_release(settings, folder):
    manifest = shutil.copytree(FIXTURES / "backup", folder) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"namespace": settings.namespace}))
    decisis("restore", folder, "--json", settings=settings).json()
    (settings.home / "keys").mkdir()
    shutil.copy(FIXTURES / "public.pem", settings.home / "keys")
    decisis("audit", "key", "--rotate", settings=settings)
    with workers(settings, ["segment", "recorder"]):
        yield Pipeline(settings)


@pytest.mark.slow
def test_every_record_of_the_first_release_can_be_erased_or_expired(settings, tmp_path, monkeypatch):
    with first_release(settings, tmp_path / "backup") as pipeline:
        counts = pipeline.sql(COUNTS)
        (most,) = pipeline.sql(
            "SELECT tenant, subject_id FROM trace_log WHERE subject_id != '' GROUP BY ALL ORDER BY count() DESC LIMIT 1"
        )
        assert erase(OFFICER, settings, Person(*most.values()), "r").records
        assert most["subject_id"] not in subjects(pipeline, most["tenant"])

        (tmp_path / "tenants.toml").write_text("version = 1\n[defaults]\nretention_days = 1\n")
        monkeypatch.setenv("DECISIS_TENANTS_FILE", str(tmp_path / "tenants.toml"))
        expire(OFFICER, settings, now=datetime(2200, 1, 1, tzinfo=UTC))
    assert pipeline.sql("SELECT kind, trace_id FROM trace_log WHERE kind != 'action' OR receipt != ''") == []
    assert pipeline.sql("SELECT 1 FROM operator_actions WHERE action = 'publish'")
    assert pipeline.sql(COUNTS) == counts
    assert verified(settings, FIXTURES / "checkpoints.jsonl").erased
