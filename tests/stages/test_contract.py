"""What every stage must do, whatever its job."""

from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest

from decisis.runtime.pipeline import HANDFUL, StageRunner
from decisis.runtime.wiring import LocalPorts
from schemas.envelope import Envelope, Origin
from schemas.envelope_bytes import opener, packed
from schemas.errors import Unavailable
from stages.order import STAGES, StageSpec
from tests.support.pipeline import application, encoded

REQUESTS = {
    "eligible": application("a"),
    "undetermined": application("b", earned_income=None),
    "question": {"request_id": "c", "question": "What counts as income for SNAP?"},
    "sourced": {"request_id": "d", "program": "airline", "facts": {"reservation_id": "RES-BUSINESS"}},
}


def arriving(request):
    return Envelope(Origin(f"{0:032}:0:0", datetime.now(UTC), encoded(request)))


def over_the_wire(envelope, stage):
    return opener(stage.unread)(packed(envelope))


def sections(envelope):
    return {name: value for name, value in msgspec.json.decode(packed(envelope)).items() if name != "timings"}


@pytest.fixture(scope="module")
def ports():
    return LocalPorts()


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("index", range(len(STAGES)), ids=[stage.name for stage in STAGES])
def test_a_stage_adds_its_section_and_rewrites_none(ports, index, name):
    (before,) = StageRunner(STAGES[:index], ports).run([arriving(REQUESTS[name])])

    (after,) = StageRunner([STAGES[index]], ports).run([over_the_wire(before, STAGES[index])])

    assert after.refusal is None
    kept = sections(before)
    if STAGES[index].name == "condition-validate":
        kept["parsed"] |= {"facts": None, "claims": None}
    assert kept.items() < sections(after).items()
    assert list(after.timings) == [stage.name for stage in STAGES[: index + 1]]


@pytest.mark.parametrize("index", range(len(STAGES)), ids=[stage.name for stage in STAGES])
def test_a_stage_gives_the_same_section_again_and_after_a_hop(ports, index):
    (before,) = StageRunner(STAGES[:index], ports).run([arriving(REQUESTS["eligible"])])

    direct, hopped = StageRunner([STAGES[index]], ports).run([before, over_the_wire(before, STAGES[index])])

    assert sections(direct) == sections(hopped)


def stage_that(work):
    class Spec(StageSpec):
        def build(self, ports):
            return work

    return StageRunner([Spec("seventh", "segmented")], None)


def test_a_bug_in_a_stage_refuses_that_request_alone_and_quotes_no_fact():
    def work(envelope):
        return {encoded(REQUESTS["eligible"]): envelope}[envelope.origin.value]

    good, bad = stage_that(work).run([arriving(REQUESTS["eligible"]), arriving(application("x", assets="987654"))])

    assert good.refusal is None
    assert (bad.refusal.stage, bad.refusal.reason_code) == ("seventh", "INTERNAL_ERROR")
    assert "KeyError at stages/test_contract.py:" in bad.refusal.message
    assert "987654" not in bad.refusal.message


def test_an_outage_of_our_own_store_refuses_nothing():
    def later():
        raise Unavailable("down")

    with pytest.raises(Unavailable):
        stage_that(lambda envelope: later).run([arriving(REQUESTS["eligible"])])


def test_a_batch_that_runs_out_of_time_gives_its_first_requests_whole_and_in_order():
    batch = [arriving(application(f"r{n}")) for n in range(HANDFUL + 5)]

    assert list(stage_that(lambda envelope: envelope).stream(batch, seconds=-1)) == batch[:HANDFUL]
    assert list(stage_that(lambda envelope: envelope).stream(batch, seconds=600)) == batch


@pytest.mark.parametrize("after_a_call", [False, True])
def test_the_clock_is_read_after_each_slow_request(monkeypatch, after_a_call):
    batch, worked = [arriving(application(f"r{n}")) for n in range(HANDFUL)], []
    monkeypatch.setattr(
        "decisis.runtime.pipeline.time", SimpleNamespace(monotonic=lambda: 2 * len(worked), perf_counter_ns=int)
    )

    def stage(name, work):
        return SimpleNamespace(name=name, build=lambda ports: work)

    first = stage("first", lambda envelope: (lambda: envelope) if after_a_call else envelope)
    slow, quick = stage("slow", lambda envelope: worked.append(envelope) or envelope), stage("quick", lambda e: e)

    assert list(StageRunner([first, slow, quick], None).stream(batch, seconds=3)) == worked == batch[:2]


def test_requests_that_wait_keep_their_places_among_those_that_do_not():
    batch = [arriving(application(f"r{n}")) for n in range(6)]

    def work(envelope):
        return (lambda: envelope) if batch.index(envelope) in (1, 4) else envelope

    assert stage_that(work).run(batch) == batch
