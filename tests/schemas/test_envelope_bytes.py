"""What an envelope loses and keeps between two stages."""

import json
from datetime import UTC, datetime

import pytest
from msgspec import Raw
from msgspec.structs import replace

from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from rules import loader
from schemas.envelope import Envelope, Origin
from schemas.envelope_bytes import opener, packed
from schemas.guarded import Guarded
from schemas.jsonio import dumps
from schemas.results import decision, trace_of
from stages.order import STAGES
from tests.support import population
from tests.support.cases import amends, applies


def requests():
    yield from population.requests(150, seed=3)
    yield b'{"request_id": "q", "question": "What counts as income for SNAP?"}'
    yield b'{"request_id": "s", "program": "airline", "facts": {"reservation_id": "RES-BUSINESS"}}'
    for program in ("snap-us", "medicaid-magi"):
        for line in loader.read_pack(loader.SHIPPED / program)["cases.jsonl"].splitlines()[:10]:
            case = json.loads(line)
            given = {name: case[name] for name in ("facts", "as_of", "event") if name in case}
            yield json.dumps({"request_id": "p", "program": program, "locale": "es", **given}).encode()


def arriving(value):
    return Envelope(Origin(f"{0:032}:0:0", datetime(2026, 6, 1, tzinfo=UTC), value))


def published(envelope):
    trace = trace_of(replace(envelope, timings={}))
    # A call to a source or a tool records when it was made, and how long it took.
    timed = trace.evaluated.answers or trace.enriched.tool_calls
    return dumps(decision(envelope.identity, trace, 0)), None if timed else dumps(trace)


@pytest.fixture(scope="module")
def ports():
    return LocalPorts()


@pytest.fixture(scope="module")
def guarded(ports):
    return StageRunner(STAGES[:-1], ports).run([arriving(next(requests()))])[0]


@pytest.mark.exhaustive
def test_five_hops_change_no_byte_of_a_decision_or_its_trace(ports):
    case = applies("case", program="snap-ny")
    ports.searcher.remember(*StageRunner(STAGES, ports).run([arriving(dumps(case))]))
    values = [*requests(), dumps(case), dumps(amends(case, "raise"))]
    hopped = StageRunner(STAGES[:1], ports).run(map(arriving, values))
    for stage in STAGES[1:]:
        hopped = StageRunner([stage], ports).run(map(opener(stage.unread), map(packed, hopped)))

    direct = StageRunner(STAGES, ports).run(map(arriving, values))

    assert [each.refusal for each in hopped if each.refusal] == []
    assert list(map(published, hopped)) == list(map(published, direct))


def test_what_a_stage_does_not_read_stays_as_bytes(guarded):
    opened = opener(["validated", "evaluated.evaluation.reasons"])(packed(guarded))

    assert type(opened.validated) is type(opened.evaluated.evaluation.reasons) is Raw
    assert opened.evaluated.evaluation.outputs == guarded.evaluated.evaluation.outputs
    assert packed(opened) == packed(guarded)


def test_an_untouched_reply_and_the_typed_facts_travel_once(guarded):
    assert packed(guarded).count(dumps(guarded.guarded.text)) == 1
    assert packed(guarded).count(b'"household_size"') == 1


@pytest.mark.parametrize("text", ["Call ***.", ""])
def test_a_reply_that_the_guardrail_changed_never_becomes_the_draft_again(guarded, text):
    assert opener()(packed(replace(guarded, guarded=Guarded(text)))).guarded.text == text


def test_the_first_format_is_read_and_goes_on_as_the_latest(guarded):
    first = dumps(guarded).replace(b"envelope/3", b"envelope/1")

    assert opener(STAGES[-1].unread)(first) == guarded
    assert json.loads(packed(opener()(first)))["format"] == "envelope/3"


def test_the_second_format_is_read_and_goes_on_whole(guarded):
    second = packed(guarded).replace(b"envelope/3", b"envelope/2")

    assert second != packed(guarded)
    assert packed(opener(STAGES[-1].unread)(second)) == second


def test_damage_is_refused_even_where_nothing_is_read(guarded):
    without_draft = json.loads(packed(guarded)) | {"enriched": None}
    for value in (packed(guarded).replace(b'"rule_id"', b'"rule\xff"'), dumps(without_draft)):
        with pytest.raises(ValueError, match=r"utf-8|there is none"):
            opener(STAGES[-1].unread)(value)
