from datetime import UTC, datetime

from decisis.operations.decisions.tickets import Ticket
from schemas.codes import ReasonCode
from schemas.jsonio import dumps
from schemas.trace import Letter, Record

TRACE, HASH = "a" * 32, "sha256:" + "b" * 64
TICKET = Ticket(TRACE, HASH, 2000)


def record(kind, seq, received_seconds=2, request_hash=HASH):
    received = datetime.fromtimestamp(received_seconds, UTC)
    letter = Letter("parse", ReasonCode.UNKNOWN_PROGRAM, "", received, "interactive", 0, None, None, False)
    return Record(1, "c", seq, "", kind, 0, TRACE, "r", request_hash, "north", "", "", "", dumps(letter).decode())


def test_a_ticket_reads_back_only_for_its_trace_and_tenant():
    text = TICKET.text("north")
    assert Ticket.read(text, TRACE, "north") == Ticket.read(text, TRACE, None) == TICKET
    assert Ticket.read(text, TRACE, "south") is Ticket.read(text, "c" * 32, "north") is None
    assert Ticket.read("2" + text[1:], TRACE, None) is None


def test_an_earlier_refusal_of_the_same_request_and_a_decision_on_other_content_settle_nothing():
    assert TICKET.settled_by([record("dead_letter", 1, 1), record("decision", 2, request_hash="other")]) is None


def test_the_decision_outranks_any_refusal_and_the_last_refusal_the_others():
    refusals = [record("dead_letter", 3), record("dead_letter", 1)]
    assert TICKET.settled_by(refusals).seq == 3
    assert TICKET.settled_by([*refusals, record("decision", 2)]).kind == "decision"
