"""A tenant is decided and answered under its own name, by its own programs, on its own day."""

import json
import unicodedata
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from decisis.runtime import knowledge
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.tenants import load_tenants
from decisis.runtime.wiring import LocalPorts
from infra.model import ChatModel
from rules import loader
from rules.outline import Outline
from rules.replies.templates import phrasebook
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused, UsageError
from schemas.jsonio import dumps
from schemas.knowledge import Document, Passage
from stages.order import STAGES
from stages.parse import parse
from tests.support.model import ModelServer
from tests.support.replies import Reply, shipped, snap

NEW_YEAR = datetime(2027, 1, 1, 0, 30, tzinfo=UTC)
REFUND, ADULT = "Can I get a refund?", "Can a single adult get the zorb grant?"
RULES = """<ruleSet name="{name}" version="1" title="The {name} grant" timezone="{zone}">
<condition name="age" type="INTEGER"/>
<event name="Apply" entry="true"/>
<rule id="AGE" version="1" appliesToEvent="Apply"><action>age >= 19</action></rule>
</ruleSet>"""
PASSAGES = """version = 1
[[passage]]
id = "adult"
title = "The zorb grant for adults"
questions = ["Can a single adult get the zorb grant?"]
text = "An adult can get the zorb grant with up to $1,000."
end = 2026-12-31
[[passage]]
id = "young"
title = "The zorb grant at 19 and 20"
text = "A young adult who lives with a parent can get the zorb grant with up to $2,000."
"""


class World:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        monkeypatch.setenv("DECISIS_HOME", str(folder / "home"))
        monkeypatch.setenv("DECISIS_TENANTS_FILE", str(folder / "tenants.toml"))
        monkeypatch.delenv("DECISIS_KAFKA", raising=False)
        self.rules, self.model = [], None
        self.tenants("")

    def tenants(self, text):
        (self.folder / "tenants.toml").write_text(f"version = 1\n{text}", "utf-8")

    def pack(self, name, zone, passages=PASSAGES):
        (self.folder / name / "passages").mkdir(parents=True)
        (self.folder / name / "rules.xml").write_text(RULES.format(name=name, zone=zone))
        (self.folder / name / "passages/en.toml").write_text(passages)
        self.rules.append(self.folder / name)

    def document(self, tenant, title, text, **fields):
        knowledge.store([Document(title, tenant, (Passage(title, title, text, tenant=tenant, **fields),))], None)

    def send(self, **request):
        self.ports = LocalPorts(self.rules)
        self.ports.model = self.model
        origin = Origin("t:0:0", NEW_YEAR, dumps({"request_id": "r", **request}))
        return StageRunner(STAGES, self.ports).run([Envelope(origin)])[0]

    def ask(self, question, **request):
        return Reply(self.send(question=question, **request))

    def refusal(self, **request):
        refusal = self.send(**request).refusal
        return refusal and refusal.reason_code


@pytest.fixture
def world(tmp_path, monkeypatch):
    return World(tmp_path, monkeypatch)


def test_with_no_list_a_question_searches_only_the_documents_and_the_program_that_it_names(world):
    unanswered = world.ask(REFUND, tenant="shop")
    assert (unanswered.cited, unanswered.fallback) == ([], "KB_NO_HIT") and "Airline" not in unanswered.text
    assert world.ask(REFUND).cited == world.ask(REFUND, tenant="shop", program="airline").cited == ["airline/refund"]
    world.document("shop", "Returns", "We refund within 30 days.")
    assert world.ask(REFUND, tenant="shop").cited == ["Returns"]
    history = [{"role": "user", "content": REFUND}]
    assert "airline/refund" not in world.ask("What about the airline?", tenant="shop", history=history).cited
    assert world.refusal(**snap(), tenant="shop") is None


@pytest.mark.parametrize("tenant", ["albany", "default"])
def test_a_list_says_which_programs_decide_and_answer(world, tenant):
    world.pack("zorb", "UTC")
    world.tenants(f'[tenants.{tenant}]\nprograms = ["zorb"]')
    world.document(None, "Refunds", "A refund takes a week.", program="airline")
    assert world.ask(ADULT, tenant=tenant, as_of="2026-05-01").cited == ["zorb/adult"]
    assert world.ask(REFUND, tenant=tenant).cited == []
    assert world.refusal(tenant=tenant, program="zorb", facts={"age": 30}) is None
    assert world.refusal(tenant=tenant, program="airline", question=REFUND) == "UNKNOWN_PROGRAM"
    refusal = world.send(**snap(), tenant=tenant).refusal
    assert refusal.reason_code == "UNKNOWN_PROGRAM" and refusal.message.endswith("The programs are: zorb.")


def test_a_question_compiles_no_pack(world, monkeypatch):
    monkeypatch.setattr(loader, "load", lambda *_, **__: pytest.fail("a pack was compiled"))
    assert world.ask(REFUND).cited == ["airline/refund"]
    assert "Which of these" in world.ask("Who won the football?").text


@pytest.mark.parametrize("language", ["en", "es"])
def test_an_outline_has_the_title_and_the_time_zone_of_the_compiled_pack(language):
    for name, program in shipped().items():
        outline, book = Outline(name, program.files), phrasebook(program.files, program.structure, language)
        assert (outline.title(language), outline.timezone) == (book.title, program.structure.timezone)


def test_a_model_can_neither_search_nor_try_another_tenants_programs(world):
    trial = {"action": "try_rules", "program": "snap-ny", "facts": [{"name": "assets", "value": "5", "quote": "$5"}]}
    with ModelServer() as server:
        server.says({"action": "search_knowledge", "query": "refund"}, trial, {"action": "give_up"})
        world.model = ChatModel(server.url, "test")
        reply = world.ask("I have $5. Can I get a refund?", tenant="shop")
    assert [call["status"] for call in reply.trace["tool_calls"]] == ["no_hit", "no_hit", "refused"]
    assert "household_size" not in json.dumps(server.requests)


@pytest.mark.parametrize("as_of", [None, "2027-01-01T00:30:00Z", "2027-01-01T09:30:00+09:00", "2026-12-31"])
def test_a_question_takes_its_day_from_the_packs_time_zone(world, as_of):
    world.pack("zorb", "America/New_York")
    reply = world.ask(ADULT, as_of=as_of, tenant="a", program="zorb")
    assert (reply.cited, reply.decision["as_of"]) == (["zorb/adult"], "2026-12-31")


def test_an_overlay_answers_with_the_passages_and_in_the_time_zone_of_its_import(world):
    world.pack("zorb", "America/New_York")
    world.rules.append(overlay := world.folder / "county")
    overlay.mkdir()
    imported = '<import pack="zorb" version="1" folder="../zorb"/>'
    (overlay / "rules.xml").write_text(f'<ruleSet name="county" version="1">{imported}</ruleSet>')
    world.tenants('[tenants.a]\nprograms = ["county", "zorb"]')
    for program in ("county", "zorb", None):
        reply = world.ask(ADULT, tenant="a", program=program)
        assert (reply.cited, reply.decision["as_of"]) == (["zorb/adult"], "2026-12-31")


def test_each_pack_and_each_tenants_documents_have_their_own_day(world):
    world.pack("zorb", "Pacific/Honolulu")
    world.pack("blip", "Asia/Tokyo", PASSAGES.replace("zorb", "blip"))
    world.tenants('[tenants.a]\nprograms = ["blip", "zorb"]\n[tenants.b]\ntimezone = "America/Chicago"')
    replies = [world.ask(ADULT.replace("zorb", name), tenant="a") for name in ("zorb", "blip")]
    assert [(r.cited, r.decision["as_of"]) for r in replies] == [(["zorb/adult"], "2026-12-31"), ([], "2027-01-01")]
    world.document(None, "Sale", "The sale is on.", end=NEW_YEAR.date().replace(2026, 12, 31))
    assert [world.ask("Is the sale on?", tenant=tenant).cited for tenant in "bc"] == [["Sale"], []]


@pytest.mark.parametrize(
    ("question", "earlier"), [(ADULT, None), ("And a single adult?", "Is there a zorb grant at 19?"), ("Why?", ADULT)]
)
def test_when_the_right_passage_has_ended_the_reply_says_so_and_gives_no_other_groups_rule(world, question, earlier):
    world.pack("zorb", "America/New_York")
    history = [{"role": "user", "content": earlier}] if earlier else []
    with ModelServer() as server:
        world.model = ChatModel(server.url, "test")
        reply = world.ask(question, tenant="a", program="zorb", as_of="2027-01-01T05:00:00Z", history=history)
    assert '"The zorb grant for adults" ended on December 31, 2026' in reply.text and "$" not in reply.text
    assert (reply.cited, reply.fallback, server.requests) == ([], "KB_NO_HIT", [])


@pytest.mark.parametrize(
    "successor",
    [
        'title = "The zorb grant for adults, 2027"\ntext = "It is now $1,100."',
        'title = "Adults"\nquestions = ["Can a single adult get the zorb grant?"]\ntext = "An adult can get $1,100."',
    ],
)
def test_a_passage_that_has_been_replaced_gives_way_to_its_successor(world, successor):
    world.pack("zorb", "UTC", f'{PASSAGES}[[passage]]\nid = "new"\neffective = 2027-01-01\n{successor}')
    assert world.ask(ADULT, program="zorb").cited == ["zorb/new"]


@pytest.mark.parametrize(
    "name",
    [
        "Albany",
        "ALBANY",
        " albany",
        "albany\xa0",
        "al bany",
        "alb\u200bany",
        "ａｌｂａｎｙ",
        "Default",
        unicodedata.normalize("NFD", "bogotá"),
    ],
)
def test_a_name_that_only_looks_like_a_known_tenants_is_refused(world, name):
    world.tenants('[tenants.albany]\n[tenants."bogotá"]')
    assert world.refusal(**snap(), tenant=name) == world.refusal(question="Hi", tenant=name) == "UNKNOWN_TENANT"
    stored = parse(Envelope(Origin("t:0:0", NEW_YEAR, dumps({"request_id": "r", "question": "Hi", "tenant": name}))))
    assert stored.identity.tenant == name and stored.refusal is None


def test_a_tenant_is_also_known_by_its_documents_and_its_keys(world, monkeypatch):
    world.document("shop", "Returns", "We refund within 30 days.")
    monkeypatch.setenv("DECISIS_API_KEYS", f"erie=sha256:{'0' * 64}")
    assert "'shop', which owns the document Returns," in world.send(question="Hi", tenant="Shop").refusal.message
    found = [world.refusal(question="Hi", tenant=name) for name in ("Erie", "erie", "shop", "shops")]
    assert found == ["UNKNOWN_TENANT", None, None, None]


def test_a_closed_file_admits_only_the_tenants_that_it_names(world):
    world.tenants("closed = true\n[tenants.albany]\n[tenants.Albany]")
    found = [world.refusal(question="Hi", tenant=name) for name in ("albany", "Albany", "ALBANY", "erie", None)]
    assert found == [None, None, *["UNKNOWN_TENANT"] * 3]


def test_a_case_that_is_stored_under_another_spelling_gets_the_tenants_guardrail(world):
    world.tenants('[tenants.albany.guardrail]\nmask = "#"')
    assert [load_tenants()(name).guardrail.mask for name in ("Albany", "erie")] == ["#", "***"]


def test_the_commands_refuse_what_a_request_would_be_refused_for(world):
    def run(*arguments):
        return CliRunner().invoke(build(["ask", "kb"]), arguments, catch_exceptions=False)

    world.tenants('[tenants.albany]\nprograms = ["snap-ny"]')
    (page := world.folder / "a.txt").write_text("We open at nine.")
    assert "UNKNOWN_TENANT" in run("ask", "Hi", "--tenant", "Albany").stderr
    for command in (("add", str(page)), ("search", "open")):
        with pytest.raises(Refused, match="Write it as 'albany'"):
            run("kb", *command, "--tenant", "Albany")
    for command in (("kb", "add", str(page)), ("ask", "Hi")):
        with pytest.raises(UsageError, match="airline"):
            run(*command, "--tenant", "albany", "--program", "airline")
    assert knowledge.documents(None) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('closed = "yes"', "closed: must be true or false"),
        ('[tenants.a]\nprograms = "snap-ny"', "tenants.a.programs: "),
        ('[defaults]\ntimezone = "New York"', "defaults: `timezone` must name"),
    ],
)
def test_a_faulty_setting_is_named(world, text, message):
    world.tenants(text)
    with pytest.raises(UsageError, match=message):
        load_tenants()
