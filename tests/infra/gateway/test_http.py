import base64
import gzip
import hashlib
import logging
import ssl

import pytest

from schemas.jsonio import dumps
from tests.support.loopback import closed_address, write_certificate
from tests.support.sources import answers, drips_body, drips_headers, hangs, hangs_up

WAGES = 'fields = { income = "wages.0.monthly" }'


def test_a_call_is_mapped_and_recorded_with_hashes_of_what_was_sent_and_received(http):
    body = b'{"wages": [{"monthly": 2400.10}], "name": "Ada"}'
    server, ask = http(answers(body), 'path = "/people/{person}/wages"', WAGES)
    answer = ask(person="p 7", month="2026-03", verified=True, absent=None)
    assert (answer.status, answer.fields) == ("ok", {"income": "2400.10"})
    assert server.received[0].path == "/v1/people/p%207/wages?month=2026-03&verified=true"
    assert answer.request == f"GET {server.url}{server.received[0].path}"
    assert answer.request_hash == "sha256:" + hashlib.sha256(answer.request.encode()).hexdigest()
    assert (answer.response, answer.response_hash) == (body.decode(), "sha256:" + hashlib.sha256(body).hexdigest())


def test_a_post_carries_the_other_parameters_as_json(http):
    server, ask = http(answers({"ok": True}), 'method = "POST"', 'path = "/cases/{case}"')
    assert ask(case="7", size=3, income="10.50").fields == {"ok": True}
    (sent,) = server.received
    assert (sent.method, sent.path, sent.body) == ("POST", "/v1/cases/7", b'{"income":"10.50","size":3}')
    assert sent.headers["Content-Type"] == "application/json"


def test_numbers_keep_every_digit_and_lose_their_exponent(http):
    _, ask = http(answers(b'{"a": 12345678901234567890.01, "b": 2.4e3, "c": [{"d": 0.10}], "e": 9007199254740993}'))
    assert ask().fields == {"a": "12345678901234567890.01", "b": "2400", "c": [{"d": "0.10"}], "e": 9007199254740993}


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<html>",
        b"\xff\xfe\xfd",
        b"[]",
        b'{"error": "try later"}',
        b'{"wages": []}',
        b'{"wages": [{"monthly": null}]}',
        b'{"wages": [{"monthly": NaN}]}',
        b'{"wages": [{"monthly": 1e999999}]}',
        b'{"wages": [{"monthly": 1, "monthly": 2}]}',
        b'{"wages": [{"monthly": "\\ud800"}]}',
        pytest.param(b"[" * 20000, id="deep"),
    ],
)
def test_rubbish_is_invalid_gives_no_fields_and_can_still_be_recorded(http, body):
    server, ask = http(answers(body), WAGES)
    answer = ask()
    assert (answer.status, answer.fields, len(server.received)) == ("invalid", {}, 1)
    assert b"the response" in dumps(answer)


def test_an_optional_field_may_be_absent(http):
    _, ask = http(answers({"a": 0}), 'fields = { a = "a", b = "b" }', 'optional = ["b"]')
    assert ask().fields == {"a": 0}


@pytest.mark.parametrize(
    ("code", "status", "attempts"),
    [(404, "not_found", 1), (401, "unavailable", 1), (429, "unavailable", 2), (500, "unavailable", 2)],
)
def test_not_found_is_not_unavailable_and_only_passing_trouble_is_retried(http, code, status, attempts):
    server, ask = http(answers({"wages": [{"monthly": 1}]}, code), WAGES, "backoff_ms = 0")
    answer = ask()
    assert (answer.status, answer.detail, answer.fields) == (status, f"HTTP {code}", {})
    assert answer.attempts == len(server.received) == attempts


def test_a_source_may_say_not_found_with_another_code(http):
    _, ask = http(answers(b"", 204), "not_found = [204]")
    assert ask().status == "not_found"


def test_a_refused_or_dropped_connection_is_unavailable(http, source):
    assert http(hangs_up)[1]().status == "unavailable"
    with closed_address() as not_listening:
        answer = source('kind = "http"', f'url = "http://{not_listening}"')()
    assert (answer.status, answer.detail.partition(":")[0]) == ("unavailable", "cannot connect")


def test_a_redirect_is_not_followed(http, serve):
    elsewhere = serve(answers({"a": 1}))
    _, ask = http(answers(b"", 302, {"Location": elsewhere.url}))
    assert (ask().status, elsewhere.received) == ("unavailable", [])


def test_no_parameter_leaves_its_place_in_the_address(http, serve):
    elsewhere = serve(answers({"a": 1}))
    server, ask = http(answers({"a": 1}), 'path = "/{person}/wages"')
    host = elsewhere.url.removeprefix("http://")
    values = [elsewhere.url, f"//{host}", f"@{host}", "a?b=c", "a#b", "a/b", "%2e%2e", "é", "{other}"]
    assert {ask(person=value, other="x&admin=1").status for value in values} == {"ok"}
    for sent in server.received:
        path, query = sent.path.split("?")
        _, version, _, last = path.split("/")
        assert (version, last, query) == ("v1", "wages", "other=x%26admin%3D1")
    assert (len(server.received), elsewhere.received) == (len(values), [])


@pytest.mark.parametrize("value", ["..", ".", "", "/", "../admin", "a\\..\\b", "..;", "a\r\nHost: b", "x" * 513])
def test_a_key_that_cannot_be_sent_is_not_found_so_that_a_caller_cannot_force_a_fallback(http, value):
    server, ask = http(answers({"a": 1}), 'path = "/{person}"')
    answer = ask(person=value)
    assert (answer.status, answer.attempts, server.received) == ("not_found", 0, [])


def test_a_parameter_that_the_rules_did_not_give_is_named(http):
    answer = http(answers({}), 'path = "/{person}"')[1](persno="7")
    assert answer.status == "invalid"
    assert "'person'" in answer.detail


def test_credentials_are_sent_but_never_recorded_or_logged_even_when_echoed(http, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("TOKEN", "t0ken/s3cret")
    monkeypatch.setenv("KEY", "k3y-s3cret")

    def echo(exchange):
        exchange.reply({"seen": [exchange.headers["Authorization"], {"key": exchange.headers["X-Key"]}]})

    server, ask = http(echo, 'token_env = "TOKEN"', 'headers_env = { X-Key = "KEY" }')
    answer = ask(person="p-771")
    headers = server.received[0].headers
    assert (headers["Authorization"], headers["X-Key"]) == ("Bearer t0ken/s3cret", "k3y-s3cret")
    assert answer.fields == {"seen": ["Bearer [credential]", {"key": "[credential]"}]}
    assert b"s3cret" not in dumps(answer)
    assert "p-771" not in caplog.text


def test_a_credential_that_happens_to_occur_in_a_figure_does_not_change_the_figure(http, monkeypatch):
    monkeypatch.setenv("LOGIN", "agency:2400")
    server, ask = http(answers(b'{"income": 2400.50}'), 'basic_env = "LOGIN"')
    assert ask().fields == {"income": "2400.50"}
    assert server.received[0].headers["Authorization"] == "Basic " + base64.b64encode(b"agency:2400").decode()


def test_a_connection_is_reused_but_no_cookie_passes_from_one_applicant_to_the_next(http):
    server, ask = http(answers({}, headers={"Set-Cookie": "person=1"}))
    ask(), ask()
    first, second = server.received
    assert (second.client_port, second.headers["Cookie"]) == (first.client_port, None)


def test_the_size_limit_is_exact_and_an_endless_response_is_cut_off(http):
    def endless(exchange):
        exchange.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            exchange.wfile.write(b"1" * 4096)

    assert http(answers(b'{"a": 123}'), "max_response_bytes = 10")[1]().status == "ok"
    assert http(answers(b'{"a": 1234}'), "max_response_bytes = 10")[1]().status == "invalid"
    server, ask = http(endless)
    answer = ask()
    assert (answer.status, answer.response) == ("invalid", "")
    assert "65536 bytes" in answer.detail
    assert server.cut_off.wait(10)


def test_a_compressed_response_is_never_inflated(http):
    _, ask = http(answers(gzip.compress(b" " * 10_000_000 + b"{}"), headers={"Content-Encoding": "gzip"}))
    assert "compressed" in ask().detail


@pytest.mark.parametrize("behaviour", [hangs, drips_headers, drips_body], ids=["hangs", "headers", "body"])
def test_the_deadline_is_overall_and_the_next_call_is_unharmed(http, behaviour):
    server, ask = http(behaviour, "retries = 5")
    answer = ask(budget_ms=400)
    assert (answer.status, answer.detail, answer.attempts) == ("timeout", "no answer within 400 ms", 1)
    assert behaviour is hangs or server.cut_off.wait(10)
    server.behaviour = answers({"a": 1})
    assert ask().fields == {"a": 1}


@pytest.fixture
def tls(tmp_path):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=write_certificate(tmp_path))
    context.load_cert_chain(tmp_path / "server.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def test_tls_verifies_the_server_presents_a_certificate_and_keeps_the_deadline(serve, source, tls):
    server = serve(answers({"a": 1}), tls)
    address = ('kind = "http"', f'url = "{server.url}"', "retries = 0")
    assert "CERTIFICATE_VERIFY_FAILED" in source(*address)().detail
    assert source(*address, 'ca_file = "server.crt"')().status == "unavailable"
    ask = source(*address, 'ca_file = "server.crt"', 'cert_file = "server.crt"', 'key_file = "server.pem"')
    assert ask().fields == {"a": 1}
    server.behaviour = drips_headers
    assert ask(budget_ms=400).status == "timeout"
    assert server.cut_off.wait(10)
