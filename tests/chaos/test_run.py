"""The short form of the chaos run, and what its seed fixes."""

import json
import typing
from collections import Counter
from itertools import islice

import pytest

from decisis.runtime.topology import CONSUMERS, NAMES
from tests.chaos.run import run
from tests.chaos.schedule import READS, UPGRADE_ORDER, Fault, schedule
from tests.chaos.workload import Workload
from tests.support.population import requests


@pytest.mark.timeout(1800)
@pytest.mark.slow
def test_nothing_is_lost_or_repeated_under_every_kind_of_fault(local_software, tmp_path):
    faults = schedule(2000, seed=1, short=True)
    report = run(tmp_path, 2000, 1, faults)
    assert report.findings == []
    assert report.problems == []
    assert [fault for fault, hit in report.hits if hit.in_flight] == faults
    assert report.stored.total() == report.sent.total() >= 2000
    assert report.repeats > 0
    assert report.stored.keys() == {"decision", "duplicate", "dead_letter"}
    assert 0 < report.early < report.sent.total()
    assert report.erased["decision"] > 0
    assert report.letters["ALREADY_AMENDED"] > 0


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("short", [True, False])
def test_a_schedule_has_every_kind_of_fault_and_kills_every_worker_before_the_work_ends(seed, short):
    faults = schedule(1000, seed, short=short)
    steps = [(fault.kind, fault.target) for fault in faults]
    assert {fault.kind for fault in faults} == set(typing.get_args(Fault.__annotations__["kind"]))
    assert {target for kind, target in steps if kind == "kill"} == set(NAMES)
    assert {("freeze", "segment"), ("crash", "kafka-1"), ("crash", "clickhouse")} <= set(steps)
    assert all(("add", target) in steps[:place] for place, (kind, target) in enumerate(steps) if kind == "remove")
    assert steps[:10] == [("migrate", "clickhouse"), *(("upgrade", name) for name in UPGRADE_ORDER)]
    assert sorted(UPGRADE_ORDER) == sorted(NAMES)
    assert [fault.at for fault in faults] == sorted(fault.at for fault in faults if fault.at < 910)


def test_the_schedule_knows_what_each_worker_reads():
    assert {*READS} == {*CONSUMERS} - {("parse", "operators")}


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: schedule(1000, seed),
        lambda seed: list(islice(Workload(seed), 200)),
        lambda seed: list(requests(200, seed)),
    ],
)
def test_a_seed_fixes_the_faults_and_the_requests(make):
    assert make(1) == make(1) != make(2)


def test_a_short_stream_has_every_kind_of_request():
    kinds = Counter(request.kind for request in islice(Workload(1), 10_000))
    assert kinds.keys() == {
        *("new", "sourced", "copy", "respelt", "conflict", "invalid", "corrected", "rubbish"),
        *("period", "amendment", "rival", "bad amendment", "amendment copy"),
    }
    assert min(kinds.values()) >= 10


def test_some_amendments_are_sent_before_their_decision_and_a_finished_household_sends_no_more():
    workload, places = Workload(1), {}
    for place, request in enumerate(islice(workload, 3000)):
        assert not request.subject or request.subject not in {person.subject for person in workload.finished}
        if request.subject:
            sent = json.loads(request.value)
            places.setdefault(sent["request_id"], (place, sent.get("amends")))
    gaps = [place - places[parent][0] for place, parent in places.values() if parent in places]
    assert min(gaps) < 0 < 1000 < max(gaps)


def test_the_first_release_is_sent_no_household():
    assert all(request.early and not request.subject for request in islice(Workload(1, early=True), 500))
