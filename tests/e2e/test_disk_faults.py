"""A worker's copy of the docket is damaged, or a disk is full. No request may then be decided twice, or lost."""

import os
import random
import resource
import subprocess
from contextlib import closing, suppress

import pytest

from infra.kafka import client, docket_copy
from infra.kafka.client import Output
from infra.kafka.creation import create_topics
from infra.kafka.docket import HEAD_KEY, Docket, Entry, Head
from infra.kafka.topics import Topics
from infra.local.processes import python_module
from schemas.errors import Unavailable
from schemas.jsonio import dumps
from tests.e2e.test_delivery import assert_chains_are_whole
from tests.support.pipeline import application, encoded, eventually, workers
from tests.support.rollouts import decisis
from tests.support.services import environment_of, fresh_settings

ENTRIES = {f"trace-{n:05}": Entry(f"hash-{n:05}", f"topic:0:{n}", "" if n % 50 else f"change-{n}") for n in range(2000)}
HEAD = Head("chain", 2000, "last-hash", 0, 1)


@pytest.fixture(scope="module")
def filled(services, tmp_path_factory):
    with fresh_settings(services, tmp_path_factory.mktemp("docket"), partitions=1) as settings:
        create_topics(settings)
        records = [*ENTRIES.items(), *ENTRIES.items(), (HEAD_KEY, HEAD)]  # twice, as after a restore that was repeated
        topic = Topics(settings).name("docket")
        client.deliver_all(client.producer(settings), [Output(topic, key, dumps(value)) for key, value in records])
        yield settings


@pytest.fixture
def copy(filled, tmp_path):
    with closing(Docket(filled, tmp_path)) as docket:
        docket.head(0)
    (path,) = tmp_path.glob("*.sqlite")
    return path


def told(docket):
    """As the runner asks: again after a failure."""
    for _ in range(2):
        with suppress(Unavailable):
            return docket.head(0), docket.entries(ENTRIES)
        docket.forget()
    return docket.head(0), docket.entries(ENTRIES)


def overwritten(start, content):
    return lambda whole: whole[:start] + content + whole[start + len(content) :]


DAMAGE = {
    "header": overwritten(0, b"x" * 100),
    "pages": overwritten(40_960, random.Random(1).randbytes(16_384)),
    "part of a page": overwritten(44_544, bytes(512)),
    "cut short": lambda whole: whole[:40_960],
    "a key": lambda whole: whole.replace(b"trace-00777", b"trace-0077x"),
    "a hash": lambda whole: whole.replace(b"hash-00777", b"hash-0077\xff"),
    "an amendment": lambda whole: whole.replace(b"change-150", b"change-151"),
    "the head": lambda whole: whole.replace(b"last-hash", b"lost-hash"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_copy_that_was_damaged_anywhere_is_read_again_from_the_topic(filled, copy, damage):
    copy.write_bytes(DAMAGE[damage](copy.read_bytes()))
    with closing(Docket(filled, copy.parent)) as docket:
        assert told(docket) == (HEAD, ENTRIES)


@pytest.mark.parametrize("damage", DAMAGE)
def test_so_is_one_that_is_damaged_while_in_use(filled, copy, monkeypatch, damage):
    monkeypatch.setattr(docket_copy, "_SCHEMA", f"{docket_copy._SCHEMA} PRAGMA cache_size = 5;")  # as for a large one
    with closing(Docket(filled, copy.parent)) as docket:
        docket.head(0)
        copy.write_bytes(DAMAGE[damage](copy.read_bytes()))
        assert told(docket) == (HEAD, ENTRIES)


def test_so_is_one_whose_pages_decay_with_no_write(filled, copy, monkeypatch):
    monkeypatch.setattr(docket_copy, "_SCHEMA", f"{docket_copy._SCHEMA} PRAGMA cache_size = 5;")
    with closing(Docket(filled, copy.parent)) as docket:
        docket.head(0)
        before = copy.stat()
        copy.write_bytes(DAMAGE["pages"](copy.read_bytes()))
        os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert told(docket) == (HEAD, ENTRIES)


def test_a_sound_copy_is_kept(filled, copy):
    with closing(Docket(filled, copy.parent)) as docket:
        docket.head(0)
        docket.store(0, [("only-here", Entry("hash", "receipt", "change"))], HEAD, 2 * len(ENTRIES) + 1)
    with closing(Docket(filled, copy.parent)) as docket:
        assert (docket.head(0), list(docket.entries(["only-here"]))) == (HEAD, ["only-here"])


@pytest.mark.slow
def test_on_a_full_disk_the_registrar_waits_says_why_and_then_goes_on(migrated, tmp_path):
    """A limit on the size of its files fails every write, to the copy and to the log alike."""
    settings, command = migrated.settings, python_module("decisis", "run", "segment")
    with (
        (tmp_path / "segment.log").open("w") as log,
        subprocess.Popen(command, env=environment_of(settings), stderr=log) as segment,
        workers(settings, ["fused", "recorder"]),
    ):
        try:
            receipts = migrated.send([application("before")])
            migrated.wait(receipts)
            usual = resource.prlimit(segment.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(segment.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
            migrated.decide([application("unnoted")])  # it commits, and the copy misses it
            receipts = migrated.send([application("unnoted"), application("before"), application("during")])
            eventually(lambda: "docket's copy" in decisis("status", settings=settings).out)
            resource.prlimit(segment.pid, resource.RLIMIT_FSIZE, usual)
            migrated.wait(receipts)
        finally:
            segment.terminate()

    assert segment.returncode == 0
    assert sorted(each["request_id"] for each in migrated.read("decisions")) == ["before", "during", "unnoted"]
    assert_chains_are_whole(migrated)


def test_submit_says_so_if_neither_kafka_nor_the_spool_can_take_its_requests(tmp_path):
    (tmp_path / "run").mkdir()  # a local stack that is down
    (file := tmp_path / "request.json").write_bytes(encoded(application("a")))
    done = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *python_module("decisis", "submit", str(file))],
        env=os.environ | {"DECISIS_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "No request was spooled" in done.stderr) == (1, True), done.stderr
    assert [path for path in (tmp_path / "spool").rglob("*") if path.is_file()] == []
