import subprocess
import sys

import pytest

from infra import model as client
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.model import Message
from tests.support.model import ModelServer, hang, trickle

EMPTY = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


def call(model, timeout_ms=5000, **more):
    return model.complete("reword", [Message("user", "hi")], timeout_ms=timeout_ms, max_tokens=20, **more)


@pytest.mark.parametrize("ending", ["", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_environment_names_the_address_model_and_key_and_the_record_holds_no_secret(server, monkeypatch, ending):
    monkeypatch.setenv("DECISIS_MODEL_URL", server.url.removesuffix("/v1") + ending)
    monkeypatch.setenv("DECISIS_MODEL", "small")
    monkeypatch.setenv("DECISIS_MODEL_API_KEY", "sk-secret")
    server.says("hello")
    record = call(client.from_environment(), schema=EMPTY)
    (sent,) = server.requests
    assert (sent["path"], sent["key"], sent["model"]) == ("/v1/chat/completions", "Bearer sk-secret", "small")
    assert sent["response_format"]["json_schema"] == {"name": "reword", "strict": True, "schema": EMPTY}
    assert (record.status, record.output, record.failure) == ("ok", "hello", None)
    assert b"sk-secret" not in dumps(record) and b"127.0.0.1" not in dumps(record)


def test_with_no_address_there_is_no_model_and_nothing_heavy_is_imported():
    code = "import sys, infra.model as m; print(m.from_environment(), {'httpx', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None set()\n"


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://localhost", "http://", "http://localhost:port", "http://[1"])
def test_a_bad_address_is_refused_by_name(monkeypatch, url):
    monkeypatch.setenv("DECISIS_MODEL_URL", url)
    with pytest.raises(UsageError, match="DECISIS_MODEL_URL"):
        client.from_environment()


@pytest.mark.parametrize(
    ("behaviour", "status"),
    [
        (lambda h: h.complete("Your house", "length"), "cut"),
        (lambda h: h.complete("x" * client.RESPONSE_BYTES), "cut"),
        (lambda h: h.complete(None), "malformed"),
        (lambda h: h.complete(" "), "malformed"),
        (lambda h: h.reply(b"<html>"), "malformed"),
        (lambda h: h.reply(b'{"choices": []}'), "malformed"),
        (lambda h: h.reply(b'{"choices": [{"message": {"content": "\\ud800"}}]}'), "malformed"),
        (lambda h: h.reply(b'{"choices": [{"message": {"content": "\xff"}}]}'), "malformed"),
        (lambda h: h.reply(b"", 503), "unavailable"),
        (lambda h: None, "unavailable"),
    ],
)
def test_a_failure_is_a_record_and_not_an_error(server, behaviour, status):
    server.says(behaviour)
    record = call(client.ChatModel(server.url, "m"))
    assert record.status == status and record.detail and record.failure


@pytest.mark.parametrize("behaviour", [hang, trickle])
def test_the_deadline_is_for_the_whole_response(server, behaviour):
    server.says(behaviour)
    assert call(client.ChatModel(server.url, "m"), timeout_ms=150).status == "timeout"


@pytest.mark.parametrize(("status", "calls"), [(503, client.FAILURES_BEFORE_REST), (400, 8)])
def test_a_failing_model_is_left_alone_but_a_refused_prompt_is_not_its_failure(server, status, calls):
    server.says(lambda h: h.reply(b"", status))
    model = client.ChatModel(server.url, "m")
    assert {call(model).status for _ in range(8)} == {"unavailable"}
    assert len(server.requests) == calls


def test_a_model_that_was_left_alone_is_tried_again(server, monkeypatch):
    monkeypatch.setattr(client, "REST_SECONDS", 0)
    server.says(*[lambda h: h.reply(b"", 503)] * client.FAILURES_BEFORE_REST, "back")
    model = client.ChatModel(server.url, "m")
    assert [call(model).output for _ in range(client.FAILURES_BEFORE_REST + 1)][-1] == "back"


def refusal(code, param):
    return dumps({"error": {"message": "The prompt says lupus.", "code": code, "param": param}})


def as_a_reasoning_model(handler):
    sent = handler.server.requests[-1]
    if "max_tokens" in sent:
        handler.reply(refusal("unsupported_parameter", "max_tokens"), 400)
    elif "temperature" in sent:
        handler.reply(refusal("unsupported_value", "temperature"), 400)
    elif sent["max_completion_tokens"] < 2000:
        handler.complete(None, "length")
    else:
        handler.complete("hello")


def test_a_reasoning_model_is_asked_in_its_own_terms_from_the_first_call_on(server):
    server.says(as_a_reasoning_model)
    model = client.ChatModel(server.url, "m")
    assert [call(model).output for _ in range(2)] == ["hello"] * 2
    assert len(server.requests) == 4
    assert (server.requests[0]["max_tokens"], server.requests[0]["temperature"]) == (20, 0)


@pytest.mark.parametrize(
    ("body", "detail", "calls"),
    [
        (refusal("context_length_exceeded", "messages"), "HTTP 400: code context_length_exceeded, param messages", 1),
        (refusal("invalid_value", "max_tokens"), "HTTP 400: code invalid_value, param max_tokens", 1),
        (refusal("unsupported_value", "temperature"), "HTTP 400: code unsupported_value, param temperature", 2),
        (refusal("she has lupus", None), "HTTP 400", 1),
        (refusal(400, ["lupus"]), "HTTP 400", 1),
        (b'{"error": "lupus"}', "HTTP 400", 1),
    ],
)
def test_an_errors_code_and_parameter_are_recorded_and_its_text_is_not(server, body, detail, calls):
    server.says(lambda h: h.reply(body, 400))
    record = call(client.ChatModel(server.url, "m"))
    assert (record.detail, len(server.requests)) == (detail, calls) and b"lupus" not in dumps(record)


@pytest.mark.parametrize(
    ("message", "reason", "detail"),
    [
        ({"content": None, "refusal": "No."}, "stop", "the model refused"),
        ({"content": None}, "length", "finish_reason is length"),
        ({}, "content_filter", "finish_reason is content_filter"),
    ],
)
def test_a_refusal_and_an_answer_cut_before_it_began_are_told_as_such(server, message, reason, detail):
    server.says(lambda h: h.reply(dumps({"choices": [{"message": message, "finish_reason": reason}]})))
    record = call(client.ChatModel(server.url, "m"))
    assert (record.status, record.output, record.detail) == ("cut", "", detail)
