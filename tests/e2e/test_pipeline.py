"""The pipeline as an upstream system sees it: a plain Kafka client on one side, topics and SQL on the other."""

import base64
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import jsonschema
import pytest
from confluent_kafka import Producer

import decisis
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.operations.completeness.reconcile import account_for
from infra.kafka import client
from infra.kafka.reader import Reader
from infra.kafka.topics import Topics
from infra.redis.tracker import Tracker
from schemas import export
from schemas.decision import DeadLetter, Decision, Rejection
from schemas.jsonio import dumps, dumps_numbers, loads
from schemas.limits import ORIGINAL_BYTES
from tests.support import rollouts
from tests.support.pipeline import application, encoded, eventually, running
from tests.support.services import fresh_settings


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    with fresh_settings(services, tmp_path_factory.mktemp("home")) as settings, running(settings) as pipeline:
        yield pipeline


def produce(pipeline, records, **options):
    """Each record is the keyword arguments of `produce`. Returns their receipts."""
    topics = Topics(pipeline.settings)
    plain, receipts = Producer({"bootstrap.servers": pipeline.settings.kafka} | options), []
    topic_id = topics.ids(["intake"])["intake"]
    for index, record in enumerate(records):
        plain.produce(topics.name("intake"), on_delivery=lambda e, m, i=index: receipts.append((i, e, m)), **record)
    assert plain.flush(30) == 0
    assert [error for _, error, _ in receipts if error] == []
    return [f"{topic_id}:{m.partition()}:{m.offset()}" for _, _, m in sorted(receipts, key=lambda r: r[0])]


def on_topic(pipeline, topic, request_id):
    return [message for message in pipeline.read(topic) if message["request_id"] == request_id]


def timeless(result):
    return {name: value for name, value in result.items() if name not in ("decided_at", "rejected_at", "record")}


def test_every_reference_case_is_decided_once_and_as_decide_would(system, shared):
    cases = [loads(line) for line in (shared / "cases/snap-ny.jsonl").read_bytes().splitlines()]
    requests = {
        c["id"]: {"request_id": c["id"], "program": "snap-ny", "as_of": c["as_of"], "facts": c["facts"]} for c in cases
    }
    for _ in range(2):
        system.wait(produce(system, [{"value": dumps_numbers(request)} for request in requests.values()]))

    decisions = [d for d in system.read("decisions") if d["request_id"] in requests]
    assert sorted(d["request_id"] for d in decisions) == sorted(requests)
    assert len(decisions) == 400
    by_id = {d["request_id"]: d for d in decisions}
    for case in cases:
        decision, expected = by_id[case["id"]], case["expected"]
        assert timeless(decision) == timeless(decisis.decide(requests[case["id"]]))
        eligible = expected["passes_financial_tests"] and expected["monthly_benefit"] > 0
        assert decision["outcome"] == ("eligible" if eligible else "ineligible")
        for name, value in expected.items():
            slack = Decimal("0.01") if name in ("earned_income_deduction", "shelter_deduction") else 0
            assert abs(Decimal(decision["outputs"][name]) - value) <= slack, (case["id"], name)
    count = "SELECT count() AS n, uniqExact(request_id) AS ids FROM {} WHERE startsWith(request_id, 'snap-ny-')"
    assert system.sql(count.format("eligibility_traces")) == [{"n": 400, "ids": 400}]
    assert system.sql(count.format("duplicates")) == [{"n": 400, "ids": 400}]


def test_what_goes_out_meets_the_exported_schemas_and_has_no_undocumented_field(system):
    stored = system.decide([application("schema-good"), application("schema-bad", household_size=0)])

    for topic, request_id, name, model in (
        ("decisions", "schema-good", "decision", Decision),
        ("rejections", "schema-bad", "rejection", Rejection),
        ("dlq", "schema-bad", "dead-letter", DeadLetter),
    ):
        (message,) = on_topic(system, topic, request_id)
        jsonschema.validate(message, json.loads((export.FOLDER / f"{name}.schema.json").read_text()))
        assert model.model_validate(message).model_extra == {}
    assert stored == [*on_topic(system, "decisions", "schema-good"), *on_topic(system, "rejections", "schema-bad")]
    assert Decision.model_validate(stored[0]).trace.model_extra == {}
    assert all(m.key().decode() == json.loads(m.value())["trace_id"] for m in system.messages("decisions"))


def test_copies_in_one_batch_give_one_decision(system):
    results = system.decide([application("burst")] * 20)

    assert all(result == results[0] for result in results)
    assert on_topic(system, "decisions", "burst") == [results[0]]


def test_the_same_id_with_other_content_is_a_conflict_and_the_first_decision_stands(system):
    (first,) = system.decide([application("twice")])
    changed, invalid = system.decide([application("twice", earned_income="1"), application("twice", region="mars")])

    assert changed["reason_code"] == invalid["reason_code"] == "REQUEST_ID_CONFLICT"
    assert on_topic(system, "decisions", "twice") == [first]


def test_of_two_requests_with_one_id_that_are_submitted_together_the_first_is_decided(system):
    requests = [application(f"pair-{n}", earned_income=income) for income in ("1", "2") for n in range(20)]
    receipts = [receipt for request in (requests[:20], requests[20:]) for receipt in system.send(request)]

    assert [r.split(":")[1] for r in receipts[:20]] == [r.split(":")[1] for r in receipts[20:]]
    assert [result["outcome"] for result in system.wait(receipts)] == ["eligible"] * 20 + ["rejected"] * 20


def test_a_refused_request_can_be_corrected_under_its_id(system):
    (refused,) = system.decide([application("mended", household_size="three")])
    (decided,) = system.decide([application("mended")])

    assert (refused["stage"], refused["reason_code"]) == ("condition-validate", "INVALID_FACT")
    assert (decided["outcome"], decided["trace_id"]) == ("eligible", refused["trace_id"])


def test_metadata_comes_back_on_every_topic_and_a_retry_must_repeat_it(system):
    own = {"batch": "17"}
    system.decide([application("own", metadata=own, asOf="2026-03-10")])
    decided, again, other = system.decide(application("own", metadata=each) for each in (own, own, {"batch": "18"}))

    assert (decided["metadata"], again, on_topic(system, "decisions", "own")) == (own, decided, [decided])
    assert (other["reason_code"], other["metadata"]) == ("REQUEST_ID_CONFLICT", {"batch": "18"})
    for topic in ("rejections", "dlq"):
        assert [each["metadata"] for each in on_topic(system, topic, "own")] == [own, other["metadata"]]


def test_a_misspelt_tenant_files_the_rejection_under_no_tenant(system):
    system.decide([application("astray", tenantId="albany")])

    rows = system.sql("SELECT tenant, reason_code FROM dead_letters WHERE request_id = 'astray'")
    assert rows == [{"tenant": "", "reason_code": "UNKNOWN_FIELD"}]


def test_identical_rows_are_decided_each_and_a_second_sending_decides_nothing(system, tmp_path):
    (path := tmp_path / "twins.csv").write_text("tenant,as_of,household_size,Desk\n" + "twins,2026-03-10,3,4\n" * 2)
    command = ("submit", path, "--program", "snap-ny", "--metadata", "desk", "--wait")
    first, second = (rollouts.decisis(*command, settings=system.settings) for _ in range(2))

    assert (first.code, first.out) == (0, second.out)
    assert [each["metadata"] for each in system.read("decisions") if each["tenant"] == "twins"] == [{"Desk": "4"}] * 2


def test_two_tenants_may_use_one_request_id(system):
    one, other = system.decide(
        [application("ours", tenant="albany"), application("ours", tenant="bronx", region="nyc")]
    )

    assert one["outcome"] == other["outcome"] == "eligible"
    assert one["trace_id"] != other["trace_id"]


def test_a_null_or_undecodable_value_is_a_dead_letter_with_its_bytes_and_spares_its_batch(system):
    bad = [{"value": None, "key": b"\xff\x00"}, {"value": b"\xff\xfe\xfd", "key": None}, {"value": b"[" * 100_000}]
    good = [{"value": encoded(application(f"beside-{n}"))} for n in range(2)]

    receipts = produce(system, [record | {"partition": 0} for record in (good[0], *bad, good[1])])

    outcomes = [result["outcome"] for result in system.wait(receipts)]
    assert outcomes == ["eligible", "rejected", "rejected", "rejected", "eligible"]
    letters = {letter["receipt"]: letter for letter in system.read("dlq")}
    for record, receipt in zip(bad, receipts[1:], strict=False):
        for part in ("value", "key"):
            kept = letters[receipt][f"{part}_base64"]
            assert (kept and base64.b64decode(kept)) == record.get(part)


@pytest.mark.parametrize(("size", "cut"), [(990_000, False), (20_000_000, True)])
def test_a_record_too_large_to_wrap_in_a_default_message_is_still_a_dead_letter(system, size, cut):
    value = b"x" * size
    (receipt,) = produce(system, [{"value": value}], **{"compression.type": "zstd", "message.max.bytes": 10**8})

    assert system.wait([receipt])[0]["reason_code"] == "LIMIT_EXCEEDED"
    (letter,) = (letter for letter in system.read("dlq") if letter["receipt"] == receipt)
    assert (base64.b64decode(letter["value_base64"]), letter["cut"]) == (value[:ORIGINAL_BYTES], cut)


def test_a_batch_that_inflates_past_what_the_client_can_open_is_dead_letters_and_stalls_nothing(system):
    values = [encoded(application("packed")), b"x" * 105_000_000]
    packing = {"compression.type": "zstd", "message.max.bytes": 2 * 10**8, "batch.size": 2 * 10**8, "linger.ms": 9000}
    receipts = produce(system, [{"value": value, "partition": 0} for value in values], **packing)
    receipts += produce(system, [{"value": encoded(application("after-packed")), "partition": 0}])

    *refused, after = system.wait(receipts)

    assert all("compressed batch" in result["message"] for result in refused)
    assert after["outcome"] == "eligible"
    with Reader(system.settings) as reader:
        assert account_for(InFlightScanner(system.settings, reader), system.store).exceptions == []


def test_an_undecodable_key_or_header_does_not_cost_a_good_request_its_decision(system):
    records = [
        {"key": b"\xff\xfe"},
        {"key": b"k" * 200_000},
        {"headers": [("traceparent", b"\xff"), ("empty", None)]},
        {"headers": [(b"\xff\xfe", b"value")]},
    ]
    receipts = produce(system, [r | {"value": encoded(application(f"odd-{n}"))} for n, r in enumerate(records)])

    assert [result["outcome"] for result in system.wait(receipts)] == ["eligible"] * 4


def test_a_producer_cannot_forge_the_clock_or_a_receipt(system):
    request = application("forged")
    del request["as_of"]
    forged = {"format": "replay/1", "receipt": f"{1:032}:0:0", "received_at": "2024-01-01T00:00:00Z"}
    header = json.dumps(forged | {"channel": "operators", "attempt": 1})
    record = {"value": encoded(request), "timestamp": 1704067200000, "headers": [("decisis-replay", header)]}

    (receipt,) = produce(system, [record])

    system.wait([receipt])
    (stored,) = system.store.by_receipts([receipt])
    assert abs(datetime.fromisoformat(json.loads(stored.body)["received_at"]) - datetime.now(UTC)) < timedelta(
        minutes=5
    )


def test_traceparent_travels_on_every_topic(system):
    parent = b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    (result,) = system.wait(
        produce(system, [{"value": encoded(application("traced")), "headers": {"traceparent": parent}}])
    )

    for topic in ("parsed", "validated", "evaluated", "enriched", "guarded", "decisions", "traces"):
        (message,) = (m for m in system.messages(topic) if m.key() == result["trace_id"].encode())
        assert message.headers() == [("traceparent", parent)], topic


def test_a_trace_is_closed_in_redis_once_it_is_stored(system):
    (receipt,) = system.send([application("tracked")])
    (result,) = system.wait([receipt])

    assert eventually(lambda: Tracker(system.settings).states(result["trace_id"]) == {receipt: "closed"})


def test_rubbish_on_an_inner_topic_is_a_dead_letter_and_stalls_nothing(system):
    receipts = [*system.send([b"{}"], "evaluated"), *system.send([None], "guarded")]

    assert [result["reason_code"] for result in system.wait(receipts)] == ["UNREADABLE_ENVELOPE"] * 2
    assert system.decide([application("after-rubbish")])[0]["outcome"] == "eligible"


def test_a_record_on_traces_that_the_registrar_did_not_write_is_passed_over(system):
    (receipt,) = system.send([application("genuine")])
    system.wait([receipt])
    (record,) = system.store.by_receipts([receipt])
    record.request_id = "altered"
    rubbish = [None, b"[" * 100_000, dumps(record)]
    name = Topics(system.settings).name("traces")
    outputs = [client.Output(name, None, value, partition=partition) for value in rubbish for partition in (0, 1)]
    client.deliver_all(client.producer(system.settings), outputs)

    assert system.decide([application("after-foreign")])[0]["outcome"] == "eligible"
    assert system.sql("SELECT 1 FROM trace_log WHERE request_id = 'altered'") == []


def test_a_replay_header_with_an_impossible_time_is_ignored(system):
    header = {"format": "replay/1", "receipt": f"{1:032}:0:0", "received_at": "0001-01-01T00:00:00+23:00"}
    headers = [("decisis-replay", dumps(header | {"channel": "intake", "attempt": 1}))]
    output = client.Output(Topics(system.settings).name("operators"), None, encoded(application("ancient")), headers)
    client.deliver_all(client.producer(system.settings), [output])

    eventually(lambda: system.host.stop.is_set() or on_topic(system, "decisions", "ancient"))
    assert not system.host.stop.is_set()


def test_fused_mode_gives_the_decisions_and_traces_of_staged_mode(system, settings):
    requests = [application(f"mode-{n}", earned_income=f"${n * 900:,}", household_size=n) for n in range(6)]

    def run(pipeline):
        results = pipeline.decide(requests)
        records = sorted(pipeline.store.decisions(r["trace_id"] for r in results), key=lambda record: record.trace_id)
        traces = [json.loads(record.body) for record in records]
        traces = [t | {"received_at": 0, "record": None, "timings": list(t["timings"])} for t in traces]
        return [*map(timeless, results), *traces]

    with running(settings, fused=True) as fused:
        for in_fused, in_staged in zip(run(fused), run(system), strict=True):
            assert in_fused == in_staged
        assert fused.messages("validated") == []
