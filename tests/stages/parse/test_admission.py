"""What only a new request must pass: known fields, undamaged ids and sound metadata."""

import json
from datetime import UTC, datetime

import jsonschema
import pytest
from pydantic import ValidationError

import decisis
from schemas.envelope import Envelope, Origin
from schemas.identity import request_hash, unreadable_trace_id
from schemas.request import Request
from stages.parse import parse
from tests.support.pipeline import application, encoded

BASE = {"request_id": "app-1", "program": "snap-ny"}
IDS = ("request_id", "tenant", "subject_id", "supersedes", "session_id")
REVIEW = {"reviewer": "caseworker-1", "verdict": "approve"}


def run(request):
    return parse(Envelope(Origin("t:0:7", datetime(2026, 3, 10, tzinfo=UTC), encoded(request), channel="operators")))


@pytest.mark.parametrize(
    ("fields", "path", "nearest"),
    [
        ({"asOf": "2026-03-10"}, "asOf", "as_of"),
        ({"as_of_date": None}, "as_of_date", "as_of"),
        ({"tenantId": "albany"}, "tenantId", "tenant"),
        ({"fact": {}}, "fact", "facts"),
        ({"meta": {}}, "meta", "metadata"),
        ({"humanize_config": {"enable": False}}, "humanize_config.enable", "enabled"),
        ({"history": [{"role": "user", "content": "", "contents": ""}]}, "history[0].contents", "content"),
        ({"interrupted_segments": [{"segmentId": "a"}]}, "interrupted_segments[0].segmentId", "segment_id"),
        ({"review": REVIEW | {"fact": {}}}, "review.fact", "facts"),
    ],
)
def test_an_unknown_field_is_refused_with_the_nearest_name_as_the_published_schema_says(fields, path, nearest):
    refusal = run(BASE | fields).refusal
    assert refusal.reason_code == "UNKNOWN_FIELD"
    assert refusal.message.startswith(f"{path} is not a known field. The nearest known name is {nearest}.")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(BASE | fields, Request.model_json_schema())
    with pytest.raises(ValidationError):
        Request.model_validate(BASE | fields)


def test_a_misspelt_outcome_is_not_taken_for_an_output():
    assert "nearest known name is outcome" in run(BASE | {"legacy_result": {"outcom": "eligible"}}).refusal.message


def test_a_request_that_misspells_its_id_is_told_the_name():
    assert "nearest known name is request_id" in run({"requestId": "a", "program": "p"}).refusal.message


def test_a_segment_may_come_back_as_it_was_sent():
    segment = decisis.decide(application("a"))["segments"][0]
    assert run(BASE | {"interrupted_segments": [segment]}).parsed.interrupted[0].content == segment["text"]


def test_thousands_of_unknown_fields_give_a_short_printable_refusal():
    message = run(BASE | {f"\x1b[2J\x9b{n}": 1 for n in range(9000)}).refusal.message
    assert (len(message) < 1500, message.isprintable(), "There are more." in message) == (True, True, True)


@pytest.mark.parametrize(
    ("fields", "tenant"),
    [
        *(({key: "albany"}, "") for key in ("tenantId", "Tenant", "tennant", "tenent_id", "X-Tenant-Id")),
        ({"context": {"tenant": "albany"}}, ""),
        ({"tenant": "NULL"}, ""),
        ({"tenant": "erie", "tenantId": "albany"}, "erie"),
        ({"asOf": "2026-03-10"}, "default"),
    ],
)
def test_a_rejection_is_the_default_tenants_only_if_the_request_surely_names_no_other(fields, tenant):
    assert run(BASE | fields).identity.tenant == tenant


DAMAGED = [
    *("2.02603E+11", "2,02603E+11", "2.02603e11", "1E+15", " 2.02603E+11 ", "4711.0", "202,603,101", "3-Mar"),
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#¡REF!", "#NV", "########", "Err:502"),
    *("NULL", "null", "(null)", "None", "nan", "NaN", "NA", "N/A", "<NA>", "\\N", "undefined", "-"),
    *("Total", "TOTAL:", "Grand Total", "Subtotal", "合计"),
]


@pytest.mark.parametrize("text", DAMAGED)
def test_a_damaged_id_is_refused_by_name(text):
    for field in IDS:
        refusal = run(BASE | {field: text}).refusal
        assert (refusal.reason_code, refusal.message.partition(":")[0]) == ("INVALID_REQUEST", field)


@pytest.mark.parametrize(
    "text",
    ["202603100001", "12e345", "2E-101", "#1042", "#A12", "1.1", "2026.03", "Mar-26", "total-7", "Nan", "nullah"],
)
def test_an_id_that_only_looks_odd_passes(text):
    assert run({"request_id": text, "program": "p", "tenant": text}).refusal is None


@pytest.mark.parametrize(("number", "request_id"), [(b"2.02603E+11", None), (b"2e+20", None), (b"4711.0", "4711")])
def test_an_id_sent_as_a_number_may_not_have_an_exponent(number, request_id):
    envelope = run(b'{"program": "p", "request_id": %b}' % number)
    assert (None if envelope.refusal else envelope.identity.request_id) == request_id


def test_requests_that_share_a_damaged_id_share_no_trace():
    identity = run(BASE | {"request_id": "#N/A"}).identity
    assert (identity.request_id, identity.trace_id) == ("#N/A", unreadable_trace_id("t:0:7"))


@pytest.mark.parametrize("fault", [{}, {"asOf": 1}, {"household_size": 0}, {"tenant": "NULL"}])
def test_metadata_comes_back_on_a_decision_and_on_a_rejection_of_any_stage(fault):
    own = {"Case Worker": "Zoë\n\x1b", "blank": ""}
    result = decisis.decide(json.dumps(application("a", metadata=own | {"none": None}, **fault)).encode("utf-16"))
    assert (result["outcome"], result["metadata"]) == ("rejected" if fault else "eligible", own)


@pytest.mark.parametrize(
    ("metadata", "code"),
    [
        ("text", "INVALID_REQUEST"),
        ({"batch": 7}, "INVALID_REQUEST"),
        ({"a": {"b": "c"}}, "INVALID_REQUEST"),
        (dict.fromkeys(map(str, range(32)), ""), None),
        (dict.fromkeys(map(str, range(33)), ""), "LIMIT_EXCEEDED"),
        ({"a": "x" * 8191}, None),
        ({"a": "x" * 8192}, "LIMIT_EXCEEDED"),
    ],
    ids=range(7),
)
def test_metadata_is_a_small_map_of_text(metadata, code):
    result = decisis.decide(application("a", metadata=metadata))
    assert (result.get("reason_code"), result["metadata"]) == (code, {} if code else metadata)


def test_metadata_counts_in_the_hash_and_changes_no_result():
    requests = [application("a"), application("a", metadata={"earned_income": "9000"})]
    plain, marked = map(decisis.decide, requests)
    assert [plain["request_hash"], marked["request_hash"]] == [request_hash(encoded(each)) for each in requests]
    assert plain["request_hash"] != marked["request_hash"]
    assert (plain["outputs"], plain["segments"]) == (marked["outputs"], marked["segments"])


@pytest.mark.parametrize("claim", [{"claims": {"income": 5}}, {"expected_income": 5, "program": "airline"}])
def test_a_claim_on_an_open_question_is_refused(claim):
    refusal = run({"request_id": "q", "question": "Do savings count?"} | claim).refusal
    assert (refusal.reason_code, refusal.message.partition(":")[0]) == ("UNKNOWN_FACT", "claims.income")


@pytest.mark.parametrize(("fact", "field"), [("tenantId", "tenant"), ("tenant", "tenant"), ("as_of_date", "as_of")])
def test_a_request_field_among_the_facts_is_refused_with_its_right_place(fact, field):
    result = decisis.decide(BASE | {"facts": {"household_size": 1, fact: "x"}})
    assert (result["reason_code"], f"send it as {field}, beside facts" in result["message"]) == ("UNKNOWN_FACT", True)
