"""Work spreads over processes and partitions, and outlives a broker."""

from collections import Counter
from contextlib import closing
from random import Random
from types import SimpleNamespace

import pytest

from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from infra.kafka.topics import INNER
from tests.chaos.checker import check
from tests.chaos.crew import Crew
from tests.chaos.evidence import gather
from tests.chaos.run import run
from tests.chaos.schedule import WORKERS, Fault, spread
from tests.chaos.servers import Servers
from tests.chaos.upstream import Upstream
from tests.chaos.workload import Request
from tests.support.population import applications, encode
from tests.support.services import environment_of, fresh_settings

COUNT, PARTITIONS = 1200, 4
GROUPS = [name for name in WORKERS if name not in ("interactive", "sweeper")]


@pytest.fixture(scope="module")
def shared_out(services, tmp_path_factory):
    """Two processes that each run every stage. One tenant sends under one key, and then with a key for each request."""
    home = tmp_path_factory.mktemp("scale")
    requests = (
        Request("new", "intake", b"busy" if place < COUNT else b"%d" % place, encode(request | {"tenant": "busy"}))
        for place, request in enumerate(applications(2 * COUNT, seed=3))
    )
    with (
        fresh_settings(services, home, partitions=PARTITIONS) as settings,
        closing(Servers(environment_of(settings))) as servers,
        Crew(servers.environment) as crew,
    ):
        migrate(local_actor(), settings)
        processes = [crew.add("+".join(GROUPS)) for _ in range(2)]
        crew.wait("both to join", lambda: all(servers.owners(group) == 2 for group in GROUPS))
        upstream = Upstream(servers, requests)

        def records():
            return {(group, p): p.metric("decisis_records_total", worker=group) for p in processes for group in GROUPS}

        def has_handled_all(group):
            count = len(list(servers.read(WORKERS[group][0])))
            return sum(p.metric("decisis_records_total", worker=group) for p in processes) == count

        # `migrate` records that it published the packs.
        crew.wait("the actions to be stored", lambda: has_handled_all("segment") and has_handled_all("recorder"))
        before = records()

        def handled():
            now = records()
            return {group: [now[group, p] - before[group, p] for p in processes] for group in GROUPS}

        def partitions(topic):
            return Counter(message.partition() for message in servers.read(topic) if b'"busy"' in message.value())

        def send():
            upstream.send(COUNT)
            upstream.flush()
            crew.wait("all to be handled", lambda: min(map(sum, handled().values())) >= upstream.sent, every=0.5)

        send()
        one_key = {topic: partitions(topic) for topic in ("intake", *INNER, "decisions", "traces")}
        handled_of_one_key = handled()
        send()
        yield SimpleNamespace(
            one_key=one_key,
            handled_of_one_key=handled_of_one_key,
            handled=handled(),
            evidence=gather(servers, upstream.acknowledged, home),
        )


@pytest.mark.slow
def test_the_processes_of_each_stage_share_its_work_and_each_request_is_decided_once(shared_out):
    for group, shares in shared_out.handled.items():
        assert sum(shares) == 2 * COUNT, group
        assert min(shares) > 0.4 * (COUNT if group == "parse" else 2 * COUNT), group
    assert len(shared_out.evidence.decisions) == 2 * COUNT
    assert check(shared_out.evidence) == []


@pytest.mark.slow
def test_a_tenant_that_sends_all_to_one_partition_makes_no_other_partition_hot(shared_out):
    counts = dict(shared_out.one_key)
    assert list(counts.pop("intake").values()) == [COUNT]
    for topic, by_partition in counts.items():
        assert by_partition.total() == COUNT, topic
        assert max(by_partition.values()) < 1.2 * COUNT / PARTITIONS, topic
    assert [group for group, shares in shared_out.handled_of_one_key.items() if min(shares) < 0.4 * COUNT] == ["parse"]


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_three_brokers_lose_nothing_and_go_on_working_while_each_in_turn_is_killed(local_software, tmp_path):
    """Each is away until more has been stored than was sent before its death, and dies inside a transaction."""
    faults = spread([Fault("crash", f"kafka-{node}", "writing") for node in (1, 2, 3)], 10_000, Random(1))
    report = run(tmp_path, 10_000, 1, faults, brokers=3)
    assert report.findings == []
    assert report.problems == []
    assert report.replicas == 3
    assert report.stored.total() >= 10_000
