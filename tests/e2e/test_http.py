"""The HTTP API as its callers meet it: a real server in front of the real pipeline."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given
from hypothesis import settings as hypothesis_settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from decisis.http.dialogue import DialogueResponse
from decisis.http.server import opened
from decisis.operations.access import local_actor
from decisis.operations.decisions.service import DecisionService
from decisis.operations.decisions.tickets import Ticket
from decisis.operations.migrate import migrate
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.tenants import load_tenants
from infra.gateway import Gateway
from infra.kafka.creation import create_topics
from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.kafka.topics import MissingTopic, Topics
from infra.local.stack import LocalStack
from infra.settings import HttpSettings, Secret
from schemas.errors import Unavailable, UsageError
from schemas.identity import trace_id
from schemas.limits import REQUEST_BYTES
from tests.support import checks
from tests.support.checks import check
from tests.support.loopback import closed_address
from tests.support.pipeline import Pipeline, application, eventually, workers
from tests.support.rollouts import decisis
from tests.support.services import Services, environment_of, fresh_settings
from tests.support.sources import SourceServer, errs

DECISIONS, DIALOGUE = "/v1/decisions", "/mid/dialogue/respond"
KEYS = {tenant: f"key-of-{tenant}-0123456789" for tenant in ("default", "north", "south", "hasty")}
TENANTS = """version = 1
[tenants.hasty.dialogue]
turn_timeout_ms = 1
try_later = { en = "We are busy. Write to 123-45-6789, or ask again soon." }
"""


def turn(message="What is the gross income limit for SNAP?", **fields):
    return {"session_id": "s-1", "user_message": message, "history": []} | fields


def key(tenant, **headers):
    return {"X-API-Key": KEYS[tenant]} | {name.replace("_", "-"): value for name, value in headers.items()}


@contextmanager
def serving(settings, keys=True, **options):
    listed = Secret(",".join(f"{tenant}={secret}" for tenant, secret in KEYS.items())) if keys else None
    http = HttpSettings(**{"api_keys": listed, "http_rate": 10_000, "http_accept_ms": 8000} | options)
    with opened(settings, http, load_tenants(), "127.0.0.1", 0) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            headers = key("default") if keys else None
            with httpx.Client(base_url=server.url, headers=headers, timeout=30, trust_env=False) as client:
                eventually(lambda: client.get("/ready").is_success)
                yield client
        finally:
            server.stop()
            thread.join()


def settled(client, response, **options):
    """The response or, after a 202, what its Location comes to."""
    if response.status_code != 202:
        return response
    location = response.headers["Location"]
    return eventually(lambda: (polled := client.get(location, **options)).status_code != 202 and polled)


def code(response):
    return response.status_code, response.json()["reason_code"]


@pytest.fixture(scope="module")
def pipeline(services, tmp_path_factory):
    """No worker reads `intake`, so a batch there is a backlog for good."""
    home = tmp_path_factory.mktemp("http")
    (home / "tenants.toml").write_text(TENANTS)
    with (
        SourceServer(checks.behave) as source,
        fresh_settings(services, home, partitions=1) as settings,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DECISIS_TENANTS_FILE", str(home / "tenants.toml"))
        patch.setenv("DECISIS_SOURCES_FILE", str(checks.write_sources(home / "sources.toml", source)))
        migrate(local_actor(), settings, rules=[checks.write_pack(home / "checks")])
        with workers(settings, ["interactive", "segment", "recorder"]):
            running = Pipeline(settings)
            running.source = source
            running.decide([application("warm-up"), {"request_id": "warm", "question": "income"}], "interactive")
            yield running


@pytest.fixture(scope="module")
def api(pipeline):
    with serving(pipeline.settings) as client:
        yield client


@pytest.fixture(scope="module")
def keyless(pipeline):
    with serving(pipeline.settings, keys=False, http_body_ms=500) as client:
        yield client


def stored(pipeline, tenant, request_id):
    return eventually(lambda: pipeline.store.trace(trace_id(tenant, request_id)))


def test_a_decision_passes_a_batch_backlog_and_is_the_one_on_kafka_and_in_the_audit_trail(api, pipeline):
    pipeline.send(application(f"batch-{n}") for n in range(20))
    parent = f"00-{'a' * 32}-{'b' * 16}-01"
    response = api.post(DECISIONS, json=application("first"), headers={"traceparent": parent})
    assert (response.status_code, response.json()["outputs"]["monthly_benefit"]) == (200, "494")
    assert response.headers["Cache-Control"] == "no-store"
    (message,) = [m for m in pipeline.messages("decisions") if m.key().decode() == response.json()["trace_id"]]
    assert message.value() == response.content
    assert dict(message.headers())["traceparent"] == parent.encode()
    trace = stored(pipeline, "default", "first")
    assert (trace.channel, trace.traceparent, trace.input) == ("interactive", parent, response.request.content.decode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("tenant", ["", '"tenant": null,', '"tenant": " ",'])
def test_a_body_that_names_no_tenant_gets_the_keys_and_keeps_its_numbers(api, pipeline, encoding, tenant):
    request_id = f"exact-{encoding}-{len(tenant)}"
    text = json.dumps(application(request_id, assets="@")).replace('"@"', "90071992547409.930")
    response = api.post(DECISIONS, content=f"{{{tenant}{text[1:]}".encode(encoding), headers=key("north"))
    assert response.json()["tenant"] == "north"
    assert '"assets": 90071992547409.930' in stored(pipeline, "north", request_id).input


def test_a_repeat_gets_the_stored_decision_from_any_server_and_other_content_is_a_conflict(api, keyless):
    with ThreadPoolExecutor(4) as threads:
        racing = list(threads.map(lambda _: api.post(DECISIONS, json=application("twice")), range(4)))
    again = [client.post(DECISIONS, json=application("twice")) for client in (api, keyless)]
    assert {(response.status_code, response.content) for response in racing + again} == {(200, racing[0].content)}
    assert code(api.post(DECISIONS, json=application("twice", household_size=4))) == (409, "REQUEST_ID_CONFLICT")


def test_a_refusal_is_a_dead_letter_and_the_corrected_request_is_welcome(api, pipeline):
    refused = api.post(DECISIONS, json=application("mend", household_size="many"))
    assert code(refused) == (422, "INVALID_FACT") and "household_size" in refused.json()["message"]
    assert "mend" in [letter["request_id"] for letter in pipeline.read("dlq")]
    assert api.post(DECISIONS, json=application("mend")).status_code == 200
    review = {"request_id": "mend", "review": {"reviewer": "me", "verdict": "approve"}}
    assert code(api.post(DECISIONS, json=review)) == (422, "REVIEW_NOT_ALLOWED")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "EMPTY_MESSAGE"),
        (b"[]", "MALFORMED_INPUT"),
        (b'{"request_id": "\xff"}', "MALFORMED_INPUT"),
        (b'{"request_id": "x", "tenant": "default", "tenant": "north"}', "DUPLICATE_KEY"),
        (b'{"request_id": "x", "tenant": ["north"]}', "INVALID_REQUEST"),
        (b'{"program": "snap-ny"}', "INVALID_REQUEST"),
        pytest.param(b"[" * 100_000, "LIMIT_EXCEEDED", id="deep"),
    ],
)
def test_a_body_whose_id_or_tenant_cannot_be_read_is_a_400(api, body, reason):
    assert code(api.post(DECISIONS, content=body)) == (400, reason)


def test_a_late_decision_is_polled_from_a_later_server_and_a_prompt_one_needs_no_recorder(migrated):
    settings = migrated.settings
    bodies = [application("late"), application("late", household_size=4), application("bad", household_size=-1)]
    with serving(settings, http_deadline_ms=100) as first:
        accepted = [first.post(DECISIONS, json=body) for body in bodies]
        assert [response.status_code for response in accepted] == [202] * 3
        assert first.get(accepted[0].headers["Location"]).json() == accepted[0].json()
    with workers(settings, ["interactive", "segment"]), serving(settings) as second:
        eventually(lambda: migrated.messages("decisions"))
        prompt = [second.post(DECISIONS, json=application("prompt")) for _ in range(2)]
        assert [response.json()["outcome"] for response in prompt] == ["eligible"] * 2
        assert not list(migrated.store.records("kind = 'decision'"))
        with workers(settings, ["recorder"]):
            assert [settled(second, response).status_code for response in accepted] == [200, 409, 422]


@pytest.mark.parametrize(
    "fault", [None, Unavailable("Go back."), MissingTopic("Join again.")], ids=["smooth", "rewound", "restarted"]
)
def test_a_slow_source_holds_up_only_its_own_request_and_none_is_lost_or_repeated(api, pipeline, monkeypatch, fault):
    released, fetch, resume, faults = threading.Event(), Gateway.fetch, StageRunner.resume, [fault] if fault else []

    def slow(gateway, need):
        if need.calls[0].params["person"] == "rich":
            released.wait(60)
        return fetch(gateway, need)

    def faltering(chain, waiting):
        if released.is_set() and faults:
            raise faults.pop()
        return resume(chain, waiting)

    def uncommitted():
        first, end = Groups(pipeline.settings, reader).unread("interactive", "interactive")[0]
        return end - first

    monkeypatch.setattr(Gateway, "fetch", slow)
    monkeypatch.setattr(StageRunner, "resume", faltering)
    ids = [f"{name}-{type(fault).__name__}" for name in ("slow", "quick", "refused", "last")]
    with Reader(pipeline.settings) as reader:
        late = [
            api.post(DECISIONS, json=check(ids[0], "Apply", person), headers={"Prefer": "respond-async"})
            for person in ("rich", "poor")
        ]
        passing = (check(ids[1], "Apply", "poor"), application(ids[2], household_size=0))
        assert [settled(api, api.post(DECISIONS, json=body)).status_code for body in passing] == [200, 422]
        assert uncommitted() == 4
        released.set()
        assert [settled(api, response).status_code for response in late] == [200, 409]
        assert settled(api, api.post(DECISIONS, json=application(ids[3]))).status_code == 200
        eventually(lambda: uncommitted() == 0)
    recorded = [record["request_id"] for record in pipeline.read("traces-interactive")]
    assert ([each for each in recorded if each in ids], faults) == ([ids[n] for n in (1, 2, 0, 0, 3)], [])


def test_a_case_that_waits_for_review_links_to_its_resolution(api, pipeline):
    waiting = settled(api, api.post(DECISIONS, json=check("visit", "Apply", "poor", size=6)))
    address = waiting.links["successor-version"]["url"]
    assert (waiting.json()["outcome"], api.get(address).status_code) == ("needs_review", 404)
    stored(pipeline, "default", "visit")
    with workers(pipeline.settings, ["fused"]):
        (resolved,) = pipeline.decide([checks.resolution("visit")], "operators")
    assert (api.get(address).json(), resolved["outcome"]) == (resolved, "eligible")
    assert api.get(address, headers=key("north")).status_code == 404


def test_a_failed_source_is_a_502_and_the_same_request_is_decided_once_it_is_back(api, pipeline, monkeypatch):
    body = check("bad-gateway", "Apply", "poor")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.source, "behaviour", errs)
        failed = settled(api, api.post(DECISIONS, json=body))
    assert (*code(failed), failed.json()["outcome"]) == (502, "SOURCE_UNAVAILABLE", "rejected")
    assert settled(api, api.post(DECISIONS, json=body)).json()["outcome"] == "eligible"


@pytest.mark.parametrize(
    ("where", "method"), [(Gateway, "fetch"), (DecisionService, "decide")], ids=["stage", "server"]
)
def test_a_fault_is_a_500_that_quotes_nothing_and_the_request_can_be_sent_again(api, monkeypatch, where, method):
    body = check(f"fault-{method}", "Apply", "poor")
    with monkeypatch.context() as patch:
        patch.setattr(where, method, lambda *_: int("a private fact"))
        failed = settled(api, api.post(DECISIONS, json=body))
    assert code(failed) == (500, "INTERNAL_ERROR") and "private" not in failed.text
    assert settled(api, api.post(DECISIONS, json=body)).json()["outcome"] == "eligible"


def test_one_tenant_cannot_tell_anothers_decision_from_none(api):
    accepted = api.post(DECISIONS, json=application("private"), headers=key("north", Prefer="respond-async"))
    assert accepted.status_code == 202
    decision = settled(api, accepted, headers=key("north")).json()
    address = f"{DECISIONS}/{decision['trace_id']}"
    assert api.get(address, headers=key("north")).json() == decision
    paths = (address, accepted.headers["Location"], f"{DECISIONS}/{'0' * 32}")
    assert len({(r.status_code, r.content) for r in (api.get(path, headers=key("south")) for path in paths)}) == 1
    assert api.get(address, headers=key("south")).status_code == 404
    own = api.post(DECISIONS, json=application("private", household_size=4), headers=key("south"))
    assert (own.status_code, own.json()["tenant"]) == (200, "south")


def test_a_ticket_made_up_for_anothers_trace_stays_pending(api, pipeline):
    decision = api.post(DECISIONS, json=application("sought"), headers=key("north")).json()
    stored(pipeline, "north", "sought")
    ticket = Ticket(decision["trace_id"], decision["request_hash"], 0)
    address = f"{DECISIONS}/{ticket.trace_id}?ticket="
    assert api.get(address + ticket.text("north"), headers=key("north")).status_code == 200
    assert api.get(address + ticket.text("south"), headers=key("south")).status_code == 202


def test_a_tenants_passages_answer_only_its_own_users(api, pipeline, tmp_path):
    (tmp_path / "office.md").write_text("# Zebulon office\n\nThe Zebulon office opens at nine on weekdays.\n")
    assert decisis("kb", "add", "--tenant", "north", tmp_path / "office.md", settings=pipeline.settings)[0] == 0

    def ask(tenant):
        return api.post(DIALOGUE, json=turn("When does the Zebulon office open?"), headers=key(tenant)).text

    eventually(lambda: "opens at nine" in ask("north"))
    assert "Zebulon" not in ask("south")


@pytest.mark.parametrize(("path", "body"), [(DECISIONS, application("barred")), (DIALOGUE, turn())])
def test_a_request_with_no_good_key_or_for_another_tenant_is_not_sent(api, pipeline, path, body):
    before = len(pipeline.messages("interactive"))
    for wrong in ("", KEYS["north"][:-1], "é".encode()):
        assert code(api.post(path, json=body, headers={"X-API-Key": wrong})) == (401, "UNAUTHENTICATED")
    assert code(api.post(path, json=body, headers=key("south", X_Tenant_Id="north"))) == (403, "WRONG_TENANT")
    for other in ("north", "default", 7):
        assert code(api.post(path, json=body | {"tenant": other}, headers=key("south"))) == (403, "WRONG_TENANT")
    assert len(pipeline.messages("interactive")) == before
    bearer = {"X-API-Key": "", "Authorization": f"Bearer {KEYS['south']}", "X-Tenant-Id": "south"}
    assert api.post(path, json=body, headers=bearer).status_code == 200


def test_with_no_keys_the_caller_chooses_the_tenant_and_other_sites_are_refused(keyless):
    accepted = keyless.post(DECISIONS, json=application("open", tenant="north"), headers={"Prefer": "wait=0"})
    assert settled(keyless, accepted).json()["tenant"] == "north"
    own = {"X-Tenant-Id": "south", "Origin": str(keyless.base_url), "Sec-Fetch-Site": "same-origin"}
    assert keyless.post(DECISIONS, json=application("open"), headers=own).json()["tenant"] == "south"
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example:8000"},
    ):
        assert code(keyless.post(DIALOGUE, json=turn(), headers=headers)) == (403, "FOREIGN_ORIGIN")
        assert code(keyless.get(accepted.headers["Location"], headers=headers)) == (403, "FOREIGN_ORIGIN")


@pytest.mark.parametrize("path", [DECISIONS, DIALOGUE])
def test_a_body_is_limited_in_size_chunked_or_not_and_in_time(api, keyless, path):
    large = b" " * REQUEST_BYTES + b"{}"
    assert code(api.post(path, content=large)) == (413, "LIMIT_EXCEEDED")
    assert code(api.post(path, content=iter([large[:1000], large[1000:]]))) == (413, "LIMIT_EXCEEDED")
    assert api.post(path, content=b"{}", headers={"Content-Encoding": "gzip"}).status_code == 415
    with socket.create_connection((keyless.base_url.host, keyless.base_url.port), timeout=30) as slow:
        slow.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{{".encode())
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


def test_a_chunked_body_of_exactly_the_limit_is_decided(api):
    body = json.dumps(application("full")).encode().ljust(REQUEST_BYTES)
    assert api.post(DECISIONS, content=iter([body[:50], body[50:]])).status_code == 200


def test_a_key_past_its_rate_is_told_when_to_return_and_others_go_on(pipeline):
    with serving(pipeline.settings, http_rate=0.01, http_burst=2) as client:
        responses = [client.post(DECISIONS, headers=key(tenant)) for tenant in ("north", "north", "north", "south")]
    assert [response.status_code for response in responses] == [400, 400, 429, 400]
    assert 1 <= int(responses[2].headers["Retry-After"]) <= 100


def test_a_turn_is_answered_in_segments_audited_and_repeated_from_the_store(api, pipeline):
    body = turn(user_id="u-7", humanize_config={"min_delay_ms": 777, "max_delay_ms": 777})
    response = api.post(DIALOGUE, json=body, headers={"X-Request-Id": "turn-1"})
    reply = DialogueResponse.model_validate_json(response.content)
    assert (reply.trace.request_id, reply.trace.generation_id) == ("turn-1", trace_id("default", "turn-1"))
    assert reply.trace.kb_hit and reply.trace.citations and reply.segments[0]["delay_after"] == 777
    trace = stored(pipeline, "default", "turn-1")
    assert "".join(segment["text"] for segment in reply.segments) == trace.guarded.text
    assert (trace.session_id, json.loads(trace.input)["subject_id"]) == ("s-1", "u-7")
    assert api.post(DIALOGUE, json=body, headers={"X-Request-Id": "turn-1"}).content == response.content
    assert api.post(DIALOGUE, json=turn("Other"), headers={"X-Request-Id": "turn-1"}).status_code == 409


def test_a_turns_language_is_detected_and_a_hand_over_keeps_the_bot_silent(api):
    asked = api.post(DIALOGUE, json=turn("转人工")).json()
    assert asked["trace"]["handover"] == "requested" and "人工客服" in asked["segments"][0]["text"]
    history = [{"role": "human", "content": "I will take it from here."}]
    silent = DialogueResponse.model_validate_json(api.post(DIALOGUE, json=turn(history=history)).content)
    assert (silent.trace.handover, silent.segments) == ("active", [])
    resumed = api.post(DIALOGUE, json=turn(history=history, resume=True)).json()
    assert resumed["trace"]["handover"] is None and resumed["segments"]


def test_an_interruption_reaches_the_reply_and_a_malformed_one_is_only_noted(api):
    cut = api.post(DIALOGUE, json=turn()).json()["segments"][0]
    interrupted = [{"segment_id": cut["segment_id"], "content": cut["text"]}]
    second = api.post(DIALOGUE, json=turn(interrupted_segments=interrupted)).json()
    assert second["trace"]["interrupt_consumed"] and cut["text"] not in [s["text"] for s in second["segments"]]
    third = api.post(DIALOGUE, json=turn(interrupted_segments=[{"segment_id": 1.5}])).json()
    assert third["segments"] and [w["code"] for w in third["trace"]["warnings"]] == ["INTERRUPTION_IGNORED"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"user_message": "Hello", "history": []}, "session_id"),
        ({"session_id": "s", "user_message": "Hello"}, "history"),
        (turn(""), "user_message"),
        (turn(" \n"), "user_message"),
        (turn("x" * 2001), "user_message"),
        (turn(history=[{"role": "system", "content": "x"}]), "history.0.role"),
        (turn(humanize_config={"enabled": "yes"}), "humanize_config.enabled"),
        (turn(humanize_config={"min_delay_ms": 9, "max_delay_ms": 1}), "min_delay_ms"),
    ],
)
def test_an_invalid_turn_is_a_400_that_names_the_field(api, body, field):
    response = api.post(DIALOGUE, json=body)
    assert code(response) == (400, "INVALID_REQUEST") and field in response.json()["message"]


def test_a_late_turn_is_a_fixed_reply_that_has_passed_the_guardrail_and_is_on_record(api, pipeline):
    response = api.post(DIALOGUE, json=turn(), headers=key("hasty"))
    reply = DialogueResponse.model_validate_json(response.content)
    assert "".join(segment["text"] for segment in reply.segments) == "We are busy. Write to ***, or ask again soon."
    trace = reply.trace
    assert (trace.mode, trace.fallback_reason_code, trace.guardrail_triggered) == ("fixed", "TURN_TIMEOUT", True)
    assert trace.timeout_profile["timed_out"]
    where = "kind = 'action' AND trace_id = {id:String}"
    (record,) = eventually(lambda: list(pipeline.store.records(where, {"id": trace.generation_id})))
    action = json.loads(record.body)
    assert (record.tenant, action["action"], action["details"]["segments"]) == ("hasty", "late_reply", reply.segments)
    assert stored(pipeline, "hasty", trace.request_id)


def test_with_clickhouse_down_new_requests_are_decided_and_a_poll_is_a_503(pipeline):
    with closed_address() as closed:
        url = Secret(f"http://writer:x@{closed}/decisis")
        with serving(pipeline.settings.replace(clickhouse_url=url)) as client:
            decision = client.post(DECISIONS, json=application("no-store")).json()
            assert code(client.get(f"{DECISIONS}/{decision['trace_id']}")) == (503, "UNAVAILABLE")


@pytest.mark.slow
def test_with_kafka_down_nothing_is_called_accepted_and_the_server_recovers(local_software, tmp_path):
    stack = LocalStack(tmp_path / "stack")
    try:
        stack.start()
        with fresh_settings(Services("local", stack.environment()), tmp_path / "home") as settings:
            migrate(local_actor(), settings)
            with serving(settings, http_deadline_ms=1, http_accept_ms=2000) as client:
                eventually(lambda: client.post(DECISIONS, json=application("before")).status_code == 202)
                stack.kafka.kill()
                for path, body in ((DECISIONS, application("during")), (DIALOGUE, turn())):
                    assert code(client.post(path, json=body)) == (503, "UNAVAILABLE")
                eventually(lambda: client.get("/ready").status_code == 503)
                assert client.get("/live").status_code == 200
                stack.kafka.start()
                eventually(lambda: client.post(DECISIONS, json=application("during")).status_code == 202)
                eventually(lambda: client.get("/ready").status_code == 200)
    finally:
        stack.stop()


def test_a_missing_topic_stops_the_start_and_later_gives_a_503_not_a_202_or_a_fixed_reply(settings):
    with pytest.raises(UsageError, match="decisis migrate"), serving(settings):
        pass
    topics = Topics(settings)
    create_topics(settings)
    with serving(settings, http_deadline_ms=1, http_accept_ms=300) as client:
        name = topics.name("interactive")
        topics.admin.delete_topics([name])[name].result()
        eventually(lambda: client.get("/ready").status_code == 503)
        for path, body in ((DECISIONS, application("lost")), (DIALOGUE, turn())):
            response = client.post(path, json=body)
            assert code(response) == (503, "UNAVAILABLE") and "Location" not in response.headers
        assert client.get("/live").status_code == 200


def test_the_command_serves_logs_no_key_or_fact_and_ends_cleanly(pipeline):
    environment = environment_of(pipeline.settings) | {"DECISIS_API_KEYS": f"north={KEYS['north']}"}
    command = [sys.executable, "-m", "decisis", "serve", "--port", "0", "--json"]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=url, headers=key("north"), timeout=30, trust_env=False) as client:
                eventually(lambda: client.get("/ready").is_success)
                decided = client.post(f"{DECISIONS}?key={KEYS['north']}", json=application("cli", assets="31337.25"))
                assert "swagger" in client.get("/docs").text
                for asked in ("ab" * 16, "31337.25"):  # only one that has the right form is logged
                    client.get(f"{DECISIONS}/{asked}")
        finally:
            server.send_signal(signal.SIGTERM)
        log = server.communicate(timeout=60)[1]
    assert (urlsplit(url).hostname, decided.status_code, server.returncode) == ("127.0.0.1", 200, 0)
    assert decided.json()["trace_id"] in log and KEYS["north"] not in log and "31337.25" not in log
    assert f'"trace_id": "{"ab" * 16}"' in log


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize(
    ("method", "path"), [("POST", DECISIONS), ("GET", DECISIONS + "/{trace_id}"), ("POST", DIALOGUE)]
)
@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_undocumented_response(api, method, path, mode):
    operation = schemathesis.openapi.from_dict(api.get("/openapi.json").json())[path][method]
    statuses = set()

    @hypothesis_settings(
        max_examples=int(os.environ.get("DECISIS_TEST_EXAMPLES", "8")),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def holds(case):
        headers = {name: value for name, value in (case.headers or {}).items() if name.lower() != "x-tenant-id"}
        case.headers = headers | key("default")
        response = case.call(base_url=str(api.base_url), proxies={"http": ""})
        statuses.add(response.status_code)
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    holds()
    assert statuses - {401, 403, 429}


@pytest.mark.parametrize("tenant", ["default", "north"])
def test_a_misspelt_tenant_is_refused_to_the_caller_that_sent_it(api, keyless, tenant):
    request = application("misspelt", tenantId="south", metadata={"a": "b"})
    refused = settled(api, api.post(DECISIONS, json=request, headers=key(tenant)), headers=key(tenant))
    assert code(refused) == (422, "UNKNOWN_FIELD")
    assert (refused.json()["tenant"], refused.json()["metadata"]) == (tenant, {"a": "b"})
    assert code(keyless.post(DECISIONS, json=request)) == (400, "UNKNOWN_FIELD")


def test_a_damaged_id_or_a_field_in_the_query_is_refused_at_once(keyless):
    assert code(keyless.post(DECISIONS, json=application("2.02603E+11"))) == (400, "INVALID_REQUEST")
    assert code(keyless.post(DECISIONS, json=application("a"), headers={"X-Tenant-Id": "null"}))[0] == 400
    assert code(keyless.post(f"{DECISIONS}?asOf=2026-03-10", json=application("a"))) == (400, "UNKNOWN_FIELD")


def test_a_turn_refuses_an_unknown_field_and_gives_its_metadata_back(api):
    for fields in ({"userId": "u-7"}, {"humanize_config": {"enable": False}}):
        assert code(api.post(DIALOGUE, json=turn(**fields))) == (400, "UNKNOWN_FIELD")
    assert api.post(DIALOGUE, json=turn(metadata={"a": "b"})).json()["trace"]["metadata"] == {"a": "b"}
