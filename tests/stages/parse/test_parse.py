import hashlib
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import jsonschema
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.envelope import Envelope, Origin
from schemas.errors import Refused
from schemas.identity import request_hash, resolution_trace_id, trace_id, unreadable_trace_id
from schemas.jsonio import loads
from schemas.limits import REQUEST_BYTES
from schemas.parsed import REQUEST_FIELDS, Humanize, Interrupted, Turn
from schemas.request import Request
from schemas.strict_json import read_canonical, read_json
from stages.parse import parse

BASE = {"request_id": "app-1", "program": "snap-ny"}
TRACE = trace_id("default", "app-1")
FULL = {
    **BASE,
    "schema_version": 1,
    "tenant": "erie",
    "subject_id": "case-77",
    "event": "ApplicationSubmitted",
    "as_of": "2026-03-10",
    "locale": "es_us",
    "facts": {"income": 2400.5},
    "claims": {"cabin": "business"},
    "expected_insurance": True,
    "question": "Why?",
    "document": "A form",
    "session_id": "s-1",
    "history": [{"role": "user", "content": "Hello"}],
    "interrupted_segments": [{"segment_id": "a", "content": "You"}],
    "humanize_config": {"enabled": False, "max_delay_ms": 10},
    "legacy_result": {"outcome": "eligible", "outputs": {"benefit": 10.25}},
    "supersedes": "app-0",
    "metadata": {"batch": "7"},
}


def run(value, **origin):
    value = json.dumps(value).encode() if isinstance(value, dict) else value
    return parse(Envelope(Origin("t:0:7", datetime(2026, 3, 10, tzinfo=UTC), value, **origin)))


def with_facts(text):
    return b'{"request_id": "app-1", "program": "snap-ny", "facts": {%b}}' % text


def test_every_field_reaches_the_next_stage():
    envelope = msgspec.json.decode(msgspec.json.encode(run(FULL)), type=Envelope)
    identity, parsed = envelope.identity, envelope.parsed
    assert msgspec.structs.astuple(identity)[2:6] == ("app-1", "erie", "snap-ny", "case-77")
    assert identity.trace_id == trace_id("erie", "app-1")
    assert loads(parsed.facts) == {"income": Decimal("2400.5")}
    assert loads(parsed.claims) == {"cabin": "business", "insurance": True}
    assert (parsed.event, parsed.as_of, parsed.locale) == ("ApplicationSubmitted", "2026-03-10", "es-US")
    assert (parsed.question, parsed.document, parsed.is_open_question) == ("Why?", "A form", False)
    assert (parsed.session_id, parsed.supersedes, parsed.warnings) == ("s-1", "app-0", [])
    assert (parsed.history, parsed.interrupted) == ([Turn("user", "Hello")], [Interrupted("a", "You")])
    assert parsed.humanize == Humanize(enabled=False, max_delay_ms=10)
    assert parsed.metadata == {"batch": "7"}
    assert parsed.legacy_result == {"outcome": "eligible", "outputs": {"benefit": "10.25"}}


def test_the_published_contract_has_the_fields_that_parse_reads():
    assert set(Request.model_fields) == REQUEST_FIELDS
    assert all(field.description for field in Request.model_fields.values())
    Request.model_validate(FULL)
    jsonschema.validate(FULL, Request.model_json_schema())


def test_the_documented_recipes_give_the_ids_and_the_hash():
    def derived(text):
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    value = b'{"request_id": "app-1", "program": "snap-ny", "facts": {"b": 2400.50, "a": "\\u00e9\\/\\u0001"}}'
    canonical = '{"facts":{"a":"é/\\u0001","b":2400.5},"program":"snap-ny","request_id":"app-1"}'
    identity = run(value).identity
    assert identity.request_hash == "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()
    assert identity.trace_id == derived("decisis-trace/1\ndefault\napp-1")
    assert resolution_trace_id(TRACE) == derived(f"decisis-resolution/1\n{TRACE}")
    assert unreadable_trace_id("t:0:7") == derived("decisis-receipt/1\nt:0:7")


def test_the_spelling_of_a_number_does_not_change_the_hash_but_its_value_does():
    def hashes(*numbers):
        return {request_hash(with_facts(b'"a": %b' % number)) for number in numbers}

    assert len(hashes(b"2400", b"2400.0", b"2400.00", b"2.4e3", b"24000E-1")) == 1
    assert len(hashes(b"0", b"-0", b"-0.0", b"0e5")) == 1
    assert len(hashes(b"2400", b'"2400"', b"2400.00000000000000000001", b"-2400", b"24")) == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_an_encoding_key_order_and_white_space_change_nothing(encoding):
    value = json.dumps(FULL, indent=2, sort_keys=True).replace("\n", "\r\n").encode(encoding)
    assert run(value).identity == run(FULL).identity
    assert loads(run(value).parsed.facts) == loads(run(FULL).parsed.facts)


def test_no_number_passes_through_a_float():
    facts = loads(run(with_facts(b'"a": 18446744073709551617, "b": 0.12345678901234567890123')).parsed.facts)
    assert facts == {"a": 18446744073709551617, "b": Decimal("0.12345678901234567890123")}


@pytest.mark.parametrize(
    ("value", "code", "cause"),
    [
        (None, "EMPTY_MESSAGE", "no value"),
        (b"\xef\xbb\xbf \r\n", "EMPTY_MESSAGE", "no value"),
        (b"\x80\x81", "MALFORMED_INPUT", "not valid UTF-8 at byte 0"),
        (b"[{}]", "MALFORMED_INPUT", "not a JSON object"),
        (b'{"a": 1,}', "MALFORMED_INPUT", "line 1, column"),
        (with_facts(b'"ssn": NaN'), "MALFORMED_INPUT", "facts.ssn is not a finite number"),
        (with_facts(b'"ssn": "078\\ud800"'), "MALFORMED_INPUT", "facts.ssn holds half of a surrogate pair"),
        (with_facts(b'"\\ud800": 1'), "MALFORMED_INPUT", "A key of facts"),
        (with_facts(b'"ssn": "078", "ssn": "078"'), "DUPLICATE_KEY", "facts.ssn is given twice"),
        (with_facts(b'"a": 1, "\\u0061": "\\u0022\\u0022"'), "DUPLICATE_KEY", "facts.a is given twice"),
        (with_facts(b'"a": [{"b": 1, "b": 2}]'), "DUPLICATE_KEY", "facts.a[0].b"),
        (with_facts(b'"a": 1078%b' % (b"0" * 27)), "LIMIT_EXCEEDED", "30 digits"),
        (with_facts(b'"a": 1%b' % (b"0" * 200_000)), "LIMIT_EXCEEDED", "30 digits"),
        (with_facts(b'"a": 1e999999999999999999999'), "LIMIT_EXCEEDED", "30 digits"),
        (with_facts(b'"a": 1e-31'), "LIMIT_EXCEEDED", "30 digits"),
        (with_facts(b'"a": %b%b' % (b"[" * 31, b"]" * 31)), "LIMIT_EXCEEDED", "32 levels"),
        (with_facts(b'"a": %b' % (b"[" * 200_000)), "LIMIT_EXCEEDED", "32 levels"),
        (with_facts(b'"a": "%b"' % (b"x" * REQUEST_BYTES)), "LIMIT_EXCEEDED", "256 KiB"),
        ({"program": "snap-ny"}, "INVALID_REQUEST", "request_id is missing"),
        ({"request_id": "a"}, "INVALID_REQUEST", "program is missing"),
        ({"request_id": "a", "question": "Am I?", "facts": {"a": 1}}, "INVALID_REQUEST", "program is missing"),
        ({**BASE, "request_id": "a\nb"}, "INVALID_REQUEST", "control character"),
        ({**BASE, "request_id": "a" * 257}, "LIMIT_EXCEEDED", "256 characters"),
        ({**BASE, "tenant": True}, "INVALID_REQUEST", "tenant must be text"),
        ({**BASE, "facts": ["078"]}, "INVALID_REQUEST", "facts must be a JSON object"),
        ({**BASE, "as_of": "2023-02-29"}, "INVALID_REQUEST", "as_of"),
        ({**BASE, "as_of": "03/04/2026"}, "AMBIGUOUS_VALUE", "YYYY-MM-DD"),
        ({**BASE, "locale": "../en"}, "INVALID_REQUEST", "language tag"),
        ({**BASE, "schema_version": 2}, "INVALID_REQUEST", "schema_version"),
        ({**BASE, "history": [{"role": "078", "content": ""}]}, "INVALID_REQUEST", "history[0]"),
        ({**BASE, "humanize_config": {"min_delay_ms": 9, "max_delay_ms": 1}}, "INVALID_REQUEST", "min_delay_ms"),
        ({**BASE, "supersedes": "app-1"}, "INVALID_REQUEST", "new request_id"),
        ({**BASE, "claims": {"a": 1}, "expected_a": 2}, "DUPLICATE_KEY", "expected_a and claims.a"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_request_is_refused_with_its_cause_and_no_value(value, code, cause):
    envelope = run(value)
    assert (envelope.refusal.stage, envelope.refusal.reason_code, envelope.parsed) == ("parse", code, None)
    assert cause in envelope.refusal.message
    assert "078" not in envelope.refusal.message


def test_a_request_right_at_each_limit_is_accepted():
    deep = with_facts(b'"a": %b%b, "n": %b, "s": "%b"' % (b"[" * 30, b"]" * 30, b"9" * 30, b"[9" * 99))
    assert run(deep.ljust(REQUEST_BYTES)).refusal is None


def test_a_key_too_long_to_keep_does_not_cost_the_decision():
    assert run(BASE, cut=True, key=b"\xff").refusal is None


@pytest.mark.parametrize(
    ("value", "trace", "request_id", "tenant"),
    [
        (with_facts(b'"a": NaN'), TRACE, "app-1", "default"),
        (with_facts(b'"a": 1, "a": 2'), TRACE, "app-1", "default"),
        ({**BASE, "tenant": "erie", "facts": 1}, trace_id("erie", "app-1"), "app-1", "erie"),
        (b'{"tenant": "erie", "request_id": 12, "facts": {', trace_id("erie", "12"), "12", "erie"),
        (b'{"request_id": "app-1", "facts": {"a', unreadable_trace_id("t:0:7"), "app-1", ""),
        (b'{"request_id": "app-1", "tenant": "a", "tenant": "b"}', unreadable_trace_id("t:0:7"), "app-1", ""),
        (b'{"request_id": "a", "request_id": "b"}', unreadable_trace_id("t:0:7"), "", "default"),
        (None, unreadable_trace_id("t:0:7"), "", ""),
    ],
)
def test_a_refusal_keeps_the_identity_that_can_be_trusted(value, trace, request_id, tenant):
    identity = run(value).identity
    assert (identity.trace_id, identity.request_id, identity.tenant) == (trace, request_id, tenant)


def test_null_stands_for_a_field_left_out():
    assert run(dict.fromkeys(REQUEST_FIELDS) | BASE).parsed == run(BASE).parsed


@pytest.mark.parametrize("fields", [{}, {"program": "snap-ny", "facts": {}}])
def test_a_question_with_no_facts_is_open(fields):
    assert run({"request_id": "q", "question": "What is SNAP?", **fields}).parsed.is_open_question


@pytest.mark.parametrize("segments", ["text", [1], [{"segment_id": "a"}], [{"segment_id": "a", "content": " "}]])
def test_malformed_interrupted_segments_are_noted_not_refused(segments):
    parsed = run({**BASE, "interrupted_segments": segments}).parsed
    assert (parsed.interrupted, [w["code"] for w in parsed.warnings]) == ([], ["INTERRUPTION_IGNORED"])


class TestReview:
    def resolve(self, channel="operators", **review):
        review = {"reviewer": "operator-1", "verdict": "approve", **review}
        return run({"request_id": "app-1", "review": review}, channel=channel)

    @pytest.mark.parametrize("channel", ["intake", "interactive"])
    def test_a_producer_cannot_approve_its_own_case(self, channel):
        assert self.resolve(channel).refusal.reason_code == "REVIEW_NOT_ALLOWED"

    def test_every_resolution_of_a_decision_has_the_same_trace(self):
        approval, denial = self.resolve(facts={"a": 1}), self.resolve(verdict="deny", reviewer="b", note="No")
        assert approval.identity.trace_id == denial.identity.trace_id == resolution_trace_id(TRACE)
        assert (approval.parsed.review.resolves, loads(approval.parsed.review.facts)) == (TRACE, {"a": 1})

    def test_a_resolution_can_be_resolved_in_turn(self):
        first = self.resolve().identity.trace_id
        assert self.resolve(resolves=first).identity.trace_id == resolution_trace_id(first)

    @pytest.mark.parametrize("review", [{"resolves": trace_id("erie", "app-1")}, {"verdict": "yes"}, {"reviewer": " "}])
    def test_a_faulty_review_or_one_of_another_case_is_refused(self, review):
        assert self.resolve(**review).refusal.reason_code == "INVALID_REQUEST"


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["role", "content", "verdict", "outputs", "enabled", "message"]), inner)
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(anything)
def test_any_value_in_any_field_is_parsed_or_refused(value):
    for field in sorted(REQUEST_FIELDS | {"expected_a", "unreadable_row"}):
        envelope = run({**BASE, field: value}, channel="operators")
        assert (envelope.parsed is None) != (envelope.refusal is None)
        assert msgspec.json.decode(msgspec.json.encode(envelope), type=Envelope).identity == envelope.identity


def test_on_damaged_requests_the_fast_reader_agrees_with_the_careful_one_and_nothing_crashes():
    rng = random.Random(3)
    scraps = [b'"', b"\\", b"{", b"]", b",", b"\\ud800", b"\xff", b"\0", b"e9", b"9" * 28, b'"tenant":1,', b"-", b"."]
    outcomes = set()
    for _ in range(3000):
        value = bytearray(json.dumps(FULL).encode())
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(value))
            value[at : at + rng.choice((0, 0, 1, 9))] = rng.choice(scraps)
        envelope = run(bytes(value))
        msgspec.json.encode(envelope)
        outcomes.add(envelope.refusal and envelope.refusal.reason_code)
        verdicts = []
        for read in (read_json, lambda data: loads(read_canonical(data)[1])):
            try:
                verdicts.append(read(bytes(value)))
            except Refused as refused:
                verdicts.append(refused.message)
        assert verdicts[0] == verdicts[1]
    assert outcomes >= {None, "MALFORMED_INPUT", "DUPLICATE_KEY", "LIMIT_EXCEEDED", "INVALID_REQUEST"}
