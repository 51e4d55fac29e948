import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from infra.breaker import Breaker
from infra.gateway import from_file
from schemas.outside import Need, SourceCall
from tests.support.sources import answers, errs, hangs, hangs_up, in_turn, talks_rubbish

fine = answers({"a": 1})


def test_a_passing_fault_is_retried(http):
    _, ask = http(in_turn(errs, hangs_up, fine), "retries = 2", "backoff_ms = 1")
    answer = ask()
    assert (answer.status, answer.attempts) == ("ok", 3)


def test_retries_are_bounded_by_their_number_and_by_the_budget(http):
    server, ask = http(errs, "retries = 3", "backoff_ms = 1")
    assert ask().attempts == len(server.received) == 4
    server, ask = http(errs, "retries = 3", "backoff_ms = 10000")
    answer = ask(budget_ms=4000)
    assert (answer.status, len(server.received)) == ("unavailable", 1)


def test_the_shorter_of_the_budget_and_the_timeout_applies(http):
    _, ask = http(hangs, "timeout_ms = 60")
    assert [ask(budget_ms=budget).detail for budget in (30, 5000)] == [f"no answer within {ms} ms" for ms in (30, 60)]


def test_the_calls_of_one_need_run_side_by_side_and_are_answered_in_order(http):
    together = threading.Barrier(4)

    def when_all_have_come(exchange):
        together.wait(10)
        exchange.reply({"path": exchange.path})

    _, ask = http(when_all_have_come)
    fetched = ask.gateway.fetch(Need("Check", [SourceCall("it", {"n": n}, "R-1") for n in range(4)], 5000))
    assert [answer.fields["path"] for answer in fetched] == [f"/v1?n={n}" for n in range(4)]


@pytest.mark.exhaustive
def test_waiting_for_a_connection_does_not_spend_the_budget(http):
    server, ask = http(answers({"a": 1}, after=0.1), "max_concurrent = 1")
    with ThreadPoolExecutor(16) as pool:
        statuses = set(pool.map(lambda n: ask(budget_ms=1200, n=n).status, range(16)))
    assert statuses == {"ok"}
    assert len({sent.client_port for sent in server.received}) == 1


def test_an_open_circuit_spares_the_source(http):
    server, ask = http(errs, "retries = 0", "breaker_failures = 2")
    assert [ask().status for _ in range(4)] == ["unavailable", "unavailable", "circuit_open", "circuit_open"]
    assert len(server.received) == 2


@pytest.mark.parametrize("behaviour", [answers({}, 404), answers({}, 400), talks_rubbish], ids=["404", "400", "html"])
def test_bad_keys_and_bad_records_cannot_open_the_circuit_for_everyone(http, behaviour):
    server, ask = http(behaviour, "breaker_failures = 1")
    ask(), ask()
    server.behaviour = fine
    assert ask().status == "ok"


def test_timeouts_under_a_short_budget_leave_the_circuit_closed_for_a_longer_one(http):
    _, ask = http(answers({"a": 1}, after=0.3), "breaker_failures = 1")
    assert [ask(budget_ms=budget).status for budget in (10, 10, 5000)] == ["timeout", "circuit_open", "ok"]


def test_a_breaker_lets_one_trial_through_and_closes_only_if_it_succeeds():
    breaker = Breaker(failures=2, reset_seconds=10)
    for failed in (True, False, True):
        breaker.record(0, failed=failed)
    assert breaker.admits(0, 1)
    breaker.record(0, failed=True)
    assert [breaker.admits(now, 1) for now in (9.9, 10, 10.5)] == [False, True, False]
    breaker.record(11, failed=True)
    assert [breaker.admits(now, 1) for now in (20, 21)] == [False, True]
    breaker.record(21, failed=False)
    assert [breaker.admits(21, 1), breaker.admits(21, 1)] == [True, True]


def test_a_breaker_can_be_switched_off():
    breaker = Breaker(failures=0, reset_seconds=10)
    breaker.record(0, failed=True)
    assert breaker.admits(0, 1)


def test_nothing_is_cached_unless_asked_for(http):
    server, ask = http(fine)
    assert (ask().cached, ask().cached, len(server.received)) == (False, False, 2)


def test_a_cached_answer_is_a_full_record_for_the_rule_that_asked(http):
    server, ask = http(fine, "cache_seconds = 60")
    first = ask(person="1")
    (again,) = ask.gateway.fetch(Need("Other", [SourceCall("it", {"person": "1"}, "R-2")], 100))
    assert (again.cached, again.attempts, again.call.rule_id, len(server.received)) == (True, 0, "R-2", 1)
    assert (again.fields, again.response, again.response_hash) == (first.fields, first.response, first.response_hash)
    assert first.timestamp.isoformat() in again.detail
    assert not ask(person="2").cached


def test_failures_and_absences_are_not_cached(http):
    _, ask = http(in_turn(errs, answers({}, 404), talks_rubbish, fine), "cache_seconds = 60", "retries = 0")
    assert [ask().status for _ in range(4)] == ["unavailable", "not_found", "invalid", "ok"]


def test_the_cache_forgets_the_least_used(http):
    _, ask = http(fine, "cache_seconds = 60", "cache_entries = 2")
    assert [ask(n=n).cached for n in (0, 1, 0, 2, 0, 1)] == [False, False, True, False, True, False]


def test_the_cache_forgets_the_old(http):
    _, ask = http(fine, "cache_seconds = 0.05")
    ask()
    time.sleep(0.06)
    assert not ask().cached


def test_a_source_that_is_not_configured_is_unavailable_and_says_what_to_do():
    (answer,) = from_file(None).fetch(Need("Check", [SourceCall("wages", {}, "R-1")], 100))
    assert answer.status == "unavailable"
    assert "DECISIS_SOURCES_FILE" in answer.detail
