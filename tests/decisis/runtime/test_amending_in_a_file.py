"""`amends` with no services: it finds an earlier request of the same run."""

import pytest

from decisis.runtime import file_searcher
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from schemas.identity import amendment_trace_id, trace_id
from tests.support.cases import amends, applies, paid
from tests.support.pipeline import application, encoded

CASE = applies("app", program="snap-ny", metadata={"name": "A", "desk": "1"})


@pytest.fixture(scope="module")
def decide():
    pipeline = InProcess(LocalPorts())
    return lambda *requests: list(pipeline.results(map(encoded, requests)))


def test_each_amendment_takes_its_trace_and_metadata_from_the_one_before(decide):
    first = amends(CASE, "one", metadata={"desk": "2"})
    second = amends(first, "two", {"shelter_cost": 800}, amends=amendment_trace_id(trace_id("default", "app")))
    _, one, two = decide(CASE, first, second)
    assert (two["amends"], two["trace_id"]) == ("one", amendment_trace_id(one["trace_id"]))
    assert two["metadata"] == {"name": "A", "desk": "2"}
    assert paid(two)["2026-08"] > paid(one)["2026-08"]


def test_a_second_amendment_is_refused_but_a_repeat_and_one_after_a_refusal_are_not(decide):
    good = amends(CASE, "good")
    _, bad, first, again, rival = decide(CASE, amends(CASE, "bad", {"assets": "x"}), good, good, amends(CASE, "rival"))
    assert (bad["reason_code"], bad["trace_id"]) == ("INVALID_FACT", trace_id("default", "bad"))
    assert again["payments"] == first["payments"]
    assert rival["reason_code"] == "ALREADY_AMENDED" and "'good'" in rival["message"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"tenant": "north"}, "DECISION_NOT_FOUND"),
        ({"tenant": "north", "amends": trace_id("default", "app")}, "DECISION_NOT_FOUND"),
        ({"subject_id": "another"}, "INVALID_REQUEST"),
        ({"subject_id": None}, "INVALID_REQUEST"),
        ({"program": "snap-us"}, "INVALID_REQUEST"),
    ],
)
def test_an_amendment_stays_within_its_case(decide, fields, code):
    assert decide(CASE, amends(CASE, "b", **fields))[1]["reason_code"] == code


def test_neither_a_later_request_nor_an_earlier_run_is_found(decide):
    decide(CASE, application("other"))
    assert decide(amends(CASE, "b"), CASE)[0]["reason_code"] == "DECISION_NOT_FOUND"


def test_an_id_that_fits_two_decisions_is_refused_and_a_trace_names_one(decide):
    one = amends(CASE, "twice")
    two = amends(one, "between")
    three = amends(two, "twice", {"assets": 1})
    *_, last, unclear = decide(CASE, one, two, three, amends(three, "next"))
    assert "fits 2 decisions" in unclear["message"] and last["trace_id"] in unclear["message"]
    assert decide(CASE, one, two, three, amends(three, "next", amends=last["trace_id"]))[-1]["outcome"] == "eligible"


def test_a_decision_is_found_from_another_batch_and_off_the_disk(decide, monkeypatch):
    monkeypatch.setattr(file_searcher, "_IN_MEMORY", 2)
    monkeypatch.setattr("decisis.runtime.pipeline._IN_PROCESS_BATCH", 3)
    assert decide(CASE, *(application(f"a{n}") for n in range(6)), amends(CASE, "b"))[-1]["amends"] == "app"


def test_supersedes_warns_only_of_what_a_file_can_tell(decide):
    _, unknown, other = decide(CASE, application("b", supersedes="stored"), application("c", supersedes="app"))
    assert (unknown["warnings"], [each["code"] for each in other["warnings"]]) == ([], ["SUPERSEDES_UNMATCHED"])
