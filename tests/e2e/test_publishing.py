"""Every way of publishing passes one gate, and `migrate` upgrades the shipped packs."""

import json

import pytest

from decisis.operations import stack
from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from decisis.operations.rollout import gate, shipped
from infra.clickhouse.store import Store
from infra.kafka.control import ControlLog
from rules import loader
from tests.support.grant import claim, grant, write_grant
from tests.support.rollouts import decisis


def failing(folder, version="1.0.0"):
    case = {"id": "a", "as_of": "2026-03-10", "facts": claim("a")["facts"], "expected": {"award": 1}}
    (write_grant(folder, version=version) / "cases.jsonl").write_text(json.dumps(case))
    return folder


def published_by_the_first_release(settings, program):
    Store.writer(settings).put_ruleset(program.ref, program.structure, program.files)
    event = {**program.ref, "action_id": program.ref["version"], "operator": "ana", "at": "2026-03-10T00:00:00Z"}
    log = ControlLog(settings)
    log.append("publish", event)
    log.close()


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Makes a release whose only shipped pack is that version of `grant`."""

    def release(version):
        write_grant(tmp_path / version / "grant", version=version)
        monkeypatch.setattr(loader, "SHIPPED", tmp_path / version)

    return release


def answers(settings):
    programs = decisis("rollout", "status", "grant", "--json", settings=settings).json()["programs"]
    return {each["tenant"]: each["answers"] for each in programs}


def test_up_refuses_a_failing_pack_before_it_starts_anything(tmp_path):
    with pytest.raises(gate.Failed, match=r"grant 1\.0\.0 fails 1 of its tests.*cases\.jsonl:1"):
        stack.up(local_actor(), tmp_path / "home", rules=[failing(tmp_path / "grant")])
    assert not (tmp_path / "home").exists()


def test_a_failing_pack_is_neither_published_by_migrate_nor_rolled_out(settings, tmp_path, ship):
    ship("1.0.0")
    pack = failing(tmp_path / "failing", "2.0.0")
    for options in ((), ("--dry-run",)):
        ran = decisis("migrate", "--rules", pack, *options, settings=settings)
        assert ran.code == 2 and "fails 1 of its tests" in ran.err
    assert "publish grant 1.0.0" in migrate(local_actor(), settings)

    published_by_the_first_release(settings, loader.load(loader.read_pack(pack)))
    ran = decisis("rollout", "start", "grant", "2.0.0", settings=settings)
    assert ran.code == 2 and "fails 1 of its tests" in ran.err


@pytest.mark.slow
def test_migrate_upgrades_a_shipped_pack_and_leaves_what_operators_chose(settings, tmp_path, ship, monkeypatch):
    def command(words):
        return decisis(*words.split(), "--json", settings=settings).json()

    old = grant(version="1.0.0")
    monkeypatch.setitem(shipped.FIRST_RELEASE, "grant", old.ref["hash"])
    with monkeypatch.context() as patch:
        patch.setattr("decisis.operations.migrate.admit_with_shipped", lambda rules: [])
        migrate(local_actor(), settings)
    published_by_the_first_release(settings, old)
    published_by_the_first_release(settings, grant(version="1.1.0", cap=1))
    command("rollout start grant 1.1.0 --tenant erie")

    ship("1.1.0")
    ran = decisis("migrate", settings=settings)
    assert (ran.code, "The shipped grant 1.1.0 is left out" in ran.err) == (0, True)

    ship("2.0.0")
    steps = [
        "publish grant 2.0.0",
        "upgrade grant from 1.0.0 to 2.0.0, except for tenants with rollouts of their own: erie",
    ]
    assert migrate(local_actor(), settings, dry_run=True) == migrate(local_actor(), settings) == steps
    assert (migrate(local_actor(), settings), answers(settings)) == ([], {"*": "2.0.0", "erie": "1.0.0"})
    assert command("rollout history grant")[-1]["action"] == "upgrade"

    ship("3.0.0")
    migrate(local_actor(), settings)
    assert answers(settings)["*"] == "3.0.0"
    command("rollout rollback grant --all-tenants")
    assert migrate(local_actor(), settings) == []
    ship("4.0.0")
    assert migrate(local_actor(), settings) == [
        "publish grant 4.0.0, which waits for `decisis rollout start grant 4.0.0`"
    ]
    assert answers(settings)["*"] == "2.0.0"
