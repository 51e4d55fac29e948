"""Fixtures for every test. DECISIS_TEST_STACK picks the servers: `local` (default), `containers` or `external`."""

import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.pipeline"]

_GIVEN = pytest.StashKey[dict[str, str]]()
_SERVERS = ("DECISIS_KAFKA", "DECISIS_REDIS", "DECISIS_CLICKHOUSE", "DECISIS_REPLICATION")
_CONSOLE = "tests/e2e/console/"
_KEPT = ("DECISIS_TEST_", "DECISIS_CACHE", "DECISIS_CONDA_CHANNEL")
_LONGEST = ("tests/chaos/", "tests/e2e/", "tests/test_doc_commands.py")
"""These run first, so that no core is left alone with one of them at the end."""


def pytest_configure(config):
    """No test, and no process that one starts, sees the user's home or settings."""
    names = [name for name in os.environ if name.startswith("DECISIS_") and not name.startswith(_KEPT)]
    config.stash[_GIVEN] = {name: os.environ.pop(name) for name in names}
    home = os.environ["DECISIS_HOME"] = tempfile.mkdtemp(prefix="decisis-test-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"services", "local_software"}.intersection(item.fixturenames):
            item.add_marker("server")
    items.sort(key=lambda item: not item.nodeid.startswith(_LONGEST))


def pytest_collection_finish():
    """As in the CLI. Each full collection would otherwise walk every test and every imported module."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """What keeps `make test-unit` free of servers: a test that has not asked for one can start none."""

    def refuse(*_):
        pytest.fail("A test that needs a server takes the fixture `services`, or `local_software` to start its own.")

    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("server"):
            patch.setattr("infra.local.service.Service.launch", refuse)
        return (yield)


@pytest.fixture(scope="session")
def services(request, tmp_path_factory):
    """Real Kafka, Redis and ClickHouse, shared by the session. A test that stops a server starts its own."""
    from tests.support.services import Services

    kind = os.environ.get("DECISIS_TEST_STACK") or "local"
    if kind == "local":
        from infra.local.stack import LocalStack

        request.getfixturevalue("local_software")
        stack = LocalStack(tmp_path_factory.mktemp("stack"))
        request.addfinalizer(stack.stop)
        stack.start()
        return Services(kind, stack.environment())
    if kind == "containers":
        from tests.support.containers import start_containers

        return Services(kind, start_containers(tmp_path_factory.mktemp("containers"), request.addfinalizer))
    if kind != "external":
        pytest.fail(f"DECISIS_TEST_STACK is {kind!r}. Use local, containers or external.", pytrace=False)
    given = {name: value for name, value in request.config.stash[_GIVEN].items() if name.startswith(_SERVERS)}
    needed = ("KAFKA", "REDIS_URL", "CLICKHOUSE_URL", "CLICKHOUSE_AUDITOR_URL", "CLICKHOUSE_ADMIN_URL")
    if missing := [f"DECISIS_{name}" for name in needed if f"DECISIS_{name}" not in given]:
        pytest.fail(f"DECISIS_TEST_STACK=external needs {', '.join(missing)}.", pytrace=False)
    return Services(kind, given)


@pytest.fixture(scope="session")
def local_software():
    """Java, Kafka's jars and Redis, for tests that start servers of their own."""
    from tests.support.services import require_local_software

    require_local_software()


@pytest.fixture
def settings(services, tmp_path):
    """An empty namespace, not yet migrated."""
    from tests.support.services import fresh_settings

    with fresh_settings(services, tmp_path / "home") as fresh:
        yield fresh


@pytest.fixture(scope="session")
def shared():
    """The reference cases and corpus that stand beside the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "cases").is_dir():
        pytest.skip("Needs the reference material in ../shared, which is not part of the repository.")
    return folder


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Under `--dist loadfile` the console's tests count as one file, since they share a system and a browser."""
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return _CONSOLE if nodeid.startswith(_CONSOLE) else super()._split_scope(nodeid)

    return Scheduling(config, log) if config.getoption("dist") == "loadfile" else None
