"""The ruling table at the top of infra/kafka/registrar.py, with no server."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from infra.kafka.docket import Entry, Head, attempt_key, duplicate_key
from infra.kafka.registrar import _PartitionChanges, _rule, docket_key
from schemas.codes import ReasonCode
from schemas.envelope import Refusal
from schemas.trace import GENESIS, Action
from tests.support.pipeline import application, encoded

OURS, EARLIER = "topic:0:7", "topic:0:1"
UNREAD = Refusal("parse", ReasonCode.UNKNOWN_FIELD, "It could not be parsed.")
UNDECIDED = Refusal("condition-validate", ReasonCode.UNKNOWN_TENANT, "It was parsed, and then refused.")


@pytest.fixture(scope="module")
def decided():
    (envelope,) = InProcess(LocalPorts()).envelopes([encoded(application("a"))])
    assert envelope.refusal is None
    return arriving(envelope, OURS)


@pytest.fixture
def changes():
    return _PartitionChanges(0, 0, Head("chain", 0, GENESIS, 0, 1))


def arriving(envelope, receipt, refusal=None, **origin):
    return replace(envelope, origin=replace(envelope.origin, receipt=receipt, **origin), refusal=refusal)


def noted(envelope, receipt, attempt=0):
    return {attempt_key(receipt, attempt): Entry(envelope.identity.request_hash, receipt)}


@pytest.mark.parametrize("won_in", ["the docket", "this batch"])
@pytest.mark.parametrize(
    ("receipt", "same_content", "refusal", "kind", "code"),
    [
        (OURS, True, None, None, None),
        (OURS, True, UNDECIDED, None, None),
        (OURS, False, None, None, None),
        (EARLIER, True, None, "duplicate", None),
        (EARLIER, True, UNDECIDED, "duplicate", None),
        (EARLIER, False, None, "dead_letter", ReasonCode.REQUEST_ID_CONFLICT),
        (EARLIER, False, UNDECIDED, "dead_letter", ReasonCode.REQUEST_ID_CONFLICT),
        (EARLIER, False, UNREAD, "dead_letter", UNREAD.reason_code),
    ],
)
def test_a_later_arrival_never_displaces_the_first(
    decided, changes, won_in, receipt, same_content, refusal, kind, code
):
    winner = {docket_key(decided): Entry(decided.identity.request_hash if same_content else "sha256:other", receipt)}
    known, changes.entries = (winner, {}) if won_in == "the docket" else ({}, dict(winner))
    before = dict(changes.entries)
    ruling = _rule(changes, arriving(decided, OURS, refusal), known)
    assert (ruling and ruling.kind, changes.entries) == (kind, before | (noted(decided, OURS) if kind else {}))
    if kind == "duplicate":
        assert (ruling.receipt, ruling.body.first_receipt) == (OURS, EARLIER)
    if kind == "dead_letter":
        assert (ruling.receipt, ruling.body.reason_code, ruling.item.refusal.reason_code) == (OURS, code, code)


def test_the_first_decision_enters_the_docket(decided, changes):
    ruling = _rule(changes, decided, {"another": Entry("sha256:other", EARLIER)})
    assert (ruling.kind, ruling.receipt, ruling.who) == ("decision", OURS, decided.identity)
    assert changes.entries == {decided.identity.trace_id: Entry(decided.identity.request_hash, OURS)}


@pytest.mark.parametrize("refusal", [UNREAD, UNDECIDED])
def test_a_refusal_claims_no_id_so_the_request_can_still_be_decided(decided, changes, refusal):
    ruling = _rule(changes, arriving(decided, EARLIER, refusal), {})
    assert (ruling.kind, ruling.body.reason_code, changes.entries) == (
        "dead_letter",
        refusal.reason_code,
        noted(decided, EARLIER),
    )
    assert _rule(changes, decided, {}).kind == "decision"


@pytest.mark.parametrize("origin", [{}, {"attempt": 1}, {"attempt": 1, "entrance": "operators:0:3"}])
@pytest.mark.parametrize("winner", [None, "the same content", "other content"])
@pytest.mark.parametrize("first", [None, UNREAD, UNDECIDED])
@pytest.mark.parametrize("repeat", [None, UNREAD, UNDECIDED])
def test_the_first_result_for_an_entrance_record_is_final(decided, changes, origin, winner, first, repeat):
    if winner:
        content = decided.identity.request_hash if winner == "the same content" else "sha256:other"
        changes.entries[docket_key(decided)] = Entry(content, EARLIER)
    assert _rule(changes, arriving(decided, OURS, first, **origin), {}) is not None
    assert _rule(changes, arriving(decided, OURS, repeat, **origin), {}) is None
    assert (
        _rule(_PartitionChanges(0, 0, changes.head), arriving(decided, OURS, repeat, **origin), changes.entries) is None
    )


def test_each_replay_is_a_new_entrance_record_even_with_the_same_attempt(decided, changes):
    assert _rule(changes, arriving(decided, OURS, UNDECIDED), {}).kind == "dead_letter"
    assert _rule(changes, arriving(decided, OURS, UNDECIDED, attempt=1, entrance="ops:0:3"), {}).kind == "dead_letter"
    assert _rule(changes, arriving(decided, OURS, attempt=1, entrance="ops:0:4"), {}).kind == "decision"


def test_a_restored_docket_knows_a_replay_by_its_attempt(decided, changes):
    restored = noted(decided, OURS, 1)
    assert _rule(changes, arriving(decided, OURS, attempt=1, entrance="ops:0:3"), restored) is None
    assert _rule(changes, arriving(decided, OURS, attempt=2, entrance="ops:0:4"), restored).kind == "decision"


@pytest.mark.parametrize("origin", [{"attempt": 2}, {"attempt": 2, "entrance": "ops:0:3"}])
def test_a_restored_docket_knows_every_replay_of_a_duplicate(decided, changes, origin):
    entry = Entry(decided.identity.request_hash, EARLIER)
    restored = {docket_key(decided): entry, duplicate_key(OURS): entry}
    assert _rule(changes, arriving(decided, OURS, **origin), restored) is None


def test_an_action_is_recorded_once_and_does_not_claim_the_request_that_it_is_about(decided, changes):
    action = Action("a" * 32, "replay", "operator", datetime(2026, 3, 10, tzinfo=UTC))
    about = replace(action, action_id="b" * 32, trace_id=decided.identity.trace_id)
    rulings = [_rule(changes, item, {}) for item in (action, about)]
    assert [(r.kind, r.who.trace_id) for r in rulings] == [("action", action.action_id), ("action", about.trace_id)]
    assert _rule(changes, action, {}) is None
    assert _rule(_PartitionChanges(0, 0, changes.head), about, changes.entries) is None
    assert _rule(changes, decided, {}).kind == "decision"
