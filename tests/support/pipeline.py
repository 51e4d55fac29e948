"""The real pipeline for a test: a migrated namespace on the real services, with workers in threads of this process."""

import json
import re
import time
from contextlib import contextmanager
from functools import cache

import pytest
from confluent_kafka import TopicPartition

from decisis.operations import submit
from decisis.operations.access import local_actor
from decisis.operations.lists.entries import await_listed
from decisis.operations.migrate import migrate_with
from decisis.operations.rollout.gate import admit_with_shipped
from decisis.runtime.topology import FUSED_NAMES, NAMES
from decisis.workers.host import Host
from infra.clickhouse.store import Store
from infra.kafka.reader import Reader
from infra.kafka.topics import Topics
from schemas.jsonio import dumps_numbers

_BY_MIGRATE = re.compile(rb'"reason\\?":\\?"decisis migrate')

WORKED_EXAMPLE = {
    "household_size": 3,
    "earned_income": "2400.00",
    "unearned_income": "0",
    "elderly_or_disabled": False,
    "shelter_cost": "1300",
    "utility_class": "heating_cooling",
    "region": "nyc",
    "dependent_care_cost": "0",
    "medical_cost": "0",
    "child_support_paid": "0",
    "assets": "0",
}


def application(request_id, /, **changes):
    """A SNAP application that is eligible for $494. A change goes to the fact of that name, or else to the request."""
    facts = WORKED_EXAMPLE | {name: value for name, value in changes.items() if name in WORKED_EXAMPLE}
    fields = {name: value for name, value in changes.items() if name not in WORKED_EXAMPLE}
    return {"request_id": request_id, "program": "snap-ny", "as_of": "2026-03-10", "facts": facts} | fields


def encoded(request):
    return dumps_numbers(request) if isinstance(request, dict) else request


def eventually(look, timeout=60):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        assert time.monotonic() < deadline, f"still {found!r} after {timeout} s"
        time.sleep(0.05)
    return found


def age_out(settings, topic):
    topics = Topics(settings)
    ends = [TopicPartition(topics.name(topic), partition, -1) for partition in topics.partitions(topic)]
    for future in topics.admin.delete_records(ends).values():
        future.result()


@contextmanager
def workers(settings, names, **options):
    host = Host(settings, names, **options)
    try:
        yield host
    finally:
        host.stop.set()
        host.wait()


class Pipeline:
    """A user's view of one namespace. It starts nothing."""

    def __init__(self, settings):
        self.settings = settings
        self.store = Store.auditor(settings)

    def send(self, requests, topic="intake"):
        return submit.send(self.settings, map(encoded, requests), topic)

    def wait(self, receipts):
        results = [json.loads(dumps_numbers(result)) for result in submit.wait(self.settings, receipts, 90)]
        await_listed(self.store, list(receipts)[-100:])
        return results

    def decide(self, requests, topic="intake"):
        """Each request's decision or rejection, once it is in ClickHouse."""
        return self.wait(self.send(requests, topic))

    def sql(self, query, params=None):
        return self.store.rows(query, params)

    def messages(self, topic):
        with Reader(self.settings) as reader:
            return list(reader.read(topic))

    def traffic(self, topic):
        """As `read`, without the actions with which `migrate` published the packs."""
        return [json.loads(m.value()) for m in self.messages(topic) if not _BY_MIGRATE.search(m.value())]

    def read(self, topic):
        return [json.loads(message.value()) for message in self.messages(topic)]


@cache
def _shipped():
    """Compiled once, since that is half of the time that a migration takes."""
    return admit_with_shipped(())


@contextmanager
def running(settings, rules=(), fused=False, sweeper=False):
    """Stages read DECISIS_SOURCES_FILE, DECISIS_TENANTS_FILE and the model's settings as they start."""
    migrate_with(local_actor(), settings, admit_with_shipped(rules) if rules else _shipped())
    names = [name for name in (FUSED_NAMES if fused else NAMES) if sweeper or name != "sweeper"]
    with workers(settings, names) as host:
        pipeline = Pipeline(settings)
        pipeline.host = host
        eventually(
            lambda: host.stop.is_set() or not any(worker_health.why_not_ready() for worker_health in host.workers)
        )
        yield pipeline


@pytest.fixture
def pipeline(settings):
    with running(settings) as started:
        yield started


@pytest.fixture
def migrated(settings):
    """A namespace with topics, tables and packs, but no workers."""
    migrate_with(local_actor(), settings, _shipped())
    return Pipeline(settings)
