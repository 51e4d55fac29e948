import pytest

from infra.model import ChatModel
from schemas.dialogue import DialogueSettings
from schemas.model import ExtractedFact
from schemas.structure import Condition, Structure
from stages.common.extraction import Proposal, extract, extractable, ground
from tests.support.model import ModelServer, hang
from tests.support.replies import Replier

STRUCTURE = Structure(
    "p",
    "1",
    "condition-event-rule",
    conditions=(
        Condition("income", "AMOUNT"),
        Condition("size", "INTEGER"),
        Condition("disabled", "BOOLEAN"),
        Condition("cabin", "ENUM", values=("economy", "basic_economy")),
        Condition("born", "DATE"),
        Condition("code", "STRING"),
        Condition("wage", "AMOUNT", source="wages"),
    ),
)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


def kept(text, name, value, quote=None):
    found = ground([Proposal(name, value, text if quote is None else quote)], text, extractable(STRUCTURE))
    assert bool(found.facts) != bool(found.dropped)
    return found.facts[0].value if found.facts else None


@pytest.mark.parametrize(
    ("text", "name", "value", "expected"),
    [
        ("Wages:\n $2,400.50", "income", "2400.5", "2400.5"),
        ("I have no income", "income", "0", "0"),
        ("We are three people.", "size", 3, 3),
        ("Size: ３", "size", "3", 3),
        ("Disabled: yes", "disabled", True, True),
        ("Nobody is disabled", "disabled", "false", False),
        ("I flew Basic Economy", "cabin", "basic_economy", "basic_economy"),
        ("born March 4, 1960", "born", "1960-03-04", "1960-03-04"),
        ("nació el 4 de marzo de 1960", "born", "1960-03-04", "1960-03-04"),
        ("Code ZX-9.", "code", "ZX-9", "ZX-9"),
    ],
)
def test_a_value_that_its_quote_holds_is_kept(text, name, value, expected):
    assert kept(text, name, value) == expected


@pytest.mark.parametrize(
    ("text", "name", "value", "quote"),
    [
        ("I rent a flat", "income", "1500", "I earn 1500"),
        ("I rent a flat", "income", "1500", None),
        ("I rent a flat", "income", "0", ""),
        ("Wages $2,400", "income", "400", "400"),
        ("Wages $2,400", "income", "400", None),
        ("Wages $2,400", "income", "2", "Wages $2"),
        ("Wages $2,400", "income", "2", "Wages $2,"),
        ("Wages $2,400", "income", "400", ",400"),
        ("Balance -$40", "income", "40", "$40"),
        ("Balance -$40", "income", "40", None),
        ("Wages 2.400,50", "income", "2.4", None),
        ("Wages $600 a week", "income", "2600", None),
        ("Wages two thousand", "income", "2", None),
        ("Wages 1e3", "income", "1e3", None),
        ("Size 2.5", "size", "2.5", None),
        ("I am not disabled", "disabled", "true", None),
        ("I am not disabled", "disabled", "true", "disabled"),
        ("I rent a flat", "disabled", "false", None),
        ("I flew basic economy", "cabin", "economy", None),
        ("I flew basic economy", "cabin", "economy", "economy"),
        ("born 03/04/1960", "born", "1960-03-04", None),
        ("wage 100", "wage", "100", None),
        ("age 4", "age", "4", None),
    ],
)
def test_an_invented_altered_or_sourced_value_is_dropped(text, name, value, quote):
    assert kept(text, name, value, quote) is None


def test_two_values_for_one_fact_are_both_dropped():
    proposals = [Proposal("income", "1", "was 1"), Proposal("income", "2", "is 2")]
    found = ground(proposals, "It was 1 and is 2", extractable(STRUCTURE))
    assert (found.facts, found.dropped) == ([], ["income: two different values were proposed"])


def test_facts_come_with_their_quotes_and_the_call_is_recorded(server):
    server.says('```json\n{"facts": [{"name": "income", "quote": "earn $10.10", "value": 10.10}]}\n```')
    found = extract("I earn $10.10.", STRUCTURE, ChatModel(server.url, "m"), DialogueSettings())
    assert found.facts == [ExtractedFact("income", "10.10", "earn $10.10")]
    assert [call.purpose for call in found.calls] == ["extract"]


@pytest.mark.parametrize("behaviour", ["not json", "[]", '{"facts": 3}', '{"facts": [{"name": 1}]}', "{}", hang])
def test_bad_or_late_output_gives_no_facts_and_says_why(server, behaviour):
    server.says(behaviour)
    found = extract("text", STRUCTURE, ChatModel(server.url, "m"), DialogueSettings(model_timeout_ms=300))
    assert not found.facts and found.failure.startswith("MODEL_") and len(found.calls) == 1


@pytest.mark.parametrize("settings", [DialogueSettings(document_chars=3), DialogueSettings(extract=False)])
def test_a_document_that_may_not_be_sent_is_not(server, settings):
    assert extract("text", STRUCTURE, ChatModel(server.url, "m"), settings).failure and not server.requests


def test_extracted_facts_go_to_review_and_never_to_an_outcome(server):
    server.says({"facts": [{"name": "earned_income", "quote": "I earn $99,000", "value": "99000"}]})
    reply = Replier(server, reword=False).reply({"program": "snap-ny", "document": "I earn $99,000 a month."})
    assert reply.decision["outcome"] == "needs_review" and "99" not in reply.text
    assert reply.envelope.evaluated.extraction.facts[0].quote == "I earn $99,000"
