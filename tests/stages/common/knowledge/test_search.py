import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import pytest

from decisis.runtime.tenants import Tenants
from rules.replies import passages
from schemas.knowledge import Passage, Query
from schemas.tenant import KnowledgeSettings, TenantSettings
from stages.common.knowledge import KnowledgeBase
from tests.support.replies import shipped as packs

DAY = date(2026, 3, 10)
SHELF = (
    Passage("rent", "Shelter", "Rent is deducted from income.", program="snap"),
    Passage("snap", "SNAP", "SNAP helps with groceries.", program="snap"),
    Passage("refund", "Refunds", "A refund takes a week.", program="air"),
    Passage("hours", "Office hours", "The office opens at nine."),
    Passage("es", "Deducción", "El alquiler se deduce de los ingresos.", language="es"),
    Passage("zh", "申请", "您可以在网上申请粮食券。", language="zh"),
    Passage("zh-2", "退款", "退款需要五天。", language="zh"),
)


def pack(version, text):
    source = "version = 1\n" + "".join(
        f'[[passage]]\nid = "{rule}"\ntitle = "Rule"\ntext = "{text}"\nrule_ids = ["{rule}"]\n' for rule in "AB"
    )
    return SimpleNamespace(ref={"name": "snap", "hash": version}, files={"passages/en.toml": source.encode()})


class World:
    def __init__(self, *added, packs=(), **settings):
        self.added, self.packs, self.current = added, {p.ref["hash"]: p for p in packs}, list(packs[-1:])
        tenants = Tenants(TenantSettings(KnowledgeSettings(**settings)))
        self.base = KnowledgeBase(self, tenants, lambda: self.added)

    def live(self, tenant):
        return {program.ref["name"]: program for program in self.current}

    def pinned(self, ruleset_hash):
        return self.packs[ruleset_hash]

    def hits(self, text, tenant="default", language="en", on=DAY, **more):
        return self.base.search(Query(text, tenant, language, on, **more))

    def ids(self, *arguments, **more):
        return [hit.passage.id for hit in self.hits(*arguments, **more)]


@pytest.mark.parametrize(
    ("question", "language", "expected"),
    [
        ("deductions", "en", "rent"),
        ("What are FOOD STAMPS?", "en", "snap"),
        ("my mortgage is 1,250", "en", "rent"),
        ("when does the ｏｆｆｉｃｅ open", "en-US", "hours"),
        ("¿deduccion por la renta?", "es_MX", "es"),
        ("怎么申请食品券", "zh", "zh"),
    ],
)
def test_stems_synonyms_and_chinese_words_find_a_passage(question, language, expected):
    assert World(*SHELF).ids(question, language=language)[:1] == [expected]


@pytest.mark.parametrize(
    "question", ["Who won the World Cup?", "Where can I rent a kayak in Paris?", "what is the", "", "?!", "\ud800", "7"]
)
def test_a_question_about_something_else_or_nothing_has_no_hit(question):
    assert World(*SHELF).ids(question) == []


def test_chinese_function_words_do_not_count_against_a_question():
    world = World(Passage("zh", "申请", "您可以在网上申请粮食券。", language="zh", program="snap"))
    asked = ("请问我怎么申请食品券", "怎么申请护照和签证")
    assert [world.ids(text, language="zh") for text in asked] == [["zh"], []]


def test_the_threshold_and_top_k_are_the_tenants():
    assert World(*SHELF, threshold=0).ids("Where can I rent a kayak in Paris?") == ["rent"]
    many = [Passage(str(number), "Rent", "Rent counts.") for number in range(9)]
    assert (len(World(*many).ids("rent")), len(World(*many, top_k=5).ids("rent"))) == (3, 5)


def test_a_tenant_adds_synonyms_and_may_extend_a_built_in_group():
    world = World(*SHELF, synonyms=(("bureau", "office"), ("calfresh", "food stamps")))
    assert (world.ids("bureau"), world.ids("calfresh")[0]) == (["hours"], "snap")


def test_a_program_sees_its_own_passages_and_those_of_no_program():
    world = World(*SHELF)
    assert [world.ids(text, program="air") for text in ("rent", "refund", "office")] == [[], ["refund"], ["hours"]]


def test_a_language_sees_only_its_own_passages():
    assert World(*SHELF).ids("office", language="es") == World(*SHELF).ids("office", language="fr") == []


def test_one_tenant_never_sees_anothers_passages_nor_feels_them_in_its_scores():
    private = Passage("private", "Rent", "Rent rent rent.", tenant="b", rule_ids=("A",))
    world = World(*SHELF, private)
    assert world.ids("rent", tenant="b")[0] == "private"
    assert world.hits("rent") == World(*SHELF).hits("rent")
    assert world.ids("", rule_ids=("A",)) == []


@pytest.mark.parametrize(("day", "found"), [(9, []), (10, ["dated"]), (20, ["dated"]), (21, [])])
def test_a_passage_is_in_force_from_its_first_day_through_its_last(day, found):
    world = World(Passage("dated", "Rent", "Rent.", rule_ids=("A",), effective=DAY, end=DAY.replace(day=20)))
    assert (
        world.ids("rent", on=DAY.replace(day=day)) == world.ids("", on=DAY.replace(day=day), rule_ids=("A",)) == found
    )


def test_of_passages_that_match_alike_the_higher_authority_comes_first():
    ranks = ["statute", "regulation", "guidance", "other"]
    world = World(*(Passage(rank, "Rent", "Rent counts.", authority=rank) for rank in reversed(ranks)), top_k=4)
    assert world.ids("rent") == ranks


def test_a_decision_gets_its_rules_passages_in_order_from_its_pinned_rule_set():
    world = World(*SHELF, packs=[pack("v1", "Old words."), pack("v2", "New words.")])
    hits = world.hits("office", rule_ids=("B", "NONE", "A"), ruleset_hash="v1")
    assert [hit.passage.id for hit in hits] == ["snap/B", "snap/A", "hours"]
    assert hits[0].passage.text == "Old words."


def test_answers_are_cached_until_passages_or_live_packs_change():
    world = World(packs=[pack("v1", "Old words."), pack("v2", "New words.")])
    query = Query("words", "default", "en", DAY)
    assert world.base.cached(query) is None
    assert world.base.search(query) is world.base.cached(query) is world.base.search(query)
    world.current = [world.packs["v1"]]
    assert world.hits("words")[0].passage.text == "Old words."
    world.added = (Passage("added", "Words", "Words."),)
    assert world.ids("words")[0] == "added"


def test_a_decisions_look_up_needs_no_search_on_any_date_and_follows_the_dates_in_force():
    dated = Passage("dated", "Rent", "Rent.", rule_ids=("A",), authority="statute", effective=DAY, end=DAY)
    world = World(dated, packs=[pack("v1", "Words.")], top_k=1)
    queries = [Query("", "a", "en", DAY.replace(day=day), "snap", ("A",), "v1") for day in (9, 10, 11)]
    found = [world.base.cached(query) for query in queries]
    assert [[hit.passage.id for hit in hits] for hits in found] == [["snap/A"], ["dated"], ["snap/A"]]
    assert found == [list(world.base.search(query)) for query in queries]
    world.added = ()
    assert world.base.cached(queries[1])[0].passage.id == "snap/A"


@pytest.fixture(scope="module")
def shipped():
    return KnowledgeBase(packs(), Tenants())


@pytest.mark.parametrize(
    ("language", "question", "expected"),
    [
        ("en", "How much can I make and get Medicaid?", "medicaid-ny/limits"),
        ("en", "What is the SNAP income limit for 6 people?", "snap-ny/limits"),
        ("en", "how much are food stamps for a family of 2", "snap-ny/maximum"),
        ("en", "I make $2,000 a month, do I qualify for food stamps?", "snap-ny/limits"),
        ("en", "Can my 7 year old daughter get Medicaid?", "medicaid-ny/child"),
        ("en", "I am 70, can I get Medicaid?", "medicaid-ny/other-coverage"),
        ("en", "Does my car count for Medicaid?", "medicaid-ny/no-asset-test"),
        ("en", "Does my car count for SNAP?", "snap-guidance/vehicles"),
        ("en", "Does Medicaid cover dental?", None),
        ("en", "Can I buy beer with food stamps?", None),
        ("es", "¿Cuánto puedo ganar y tener Medicaid?", "medicaid-ny/limits"),
        ("es", "Tengo 70 años, ¿puedo tener Medicaid?", "medicaid-ny/other-coverage"),
        ("es", "No tengo papeles, ¿puedo recibir SNAP?", "snap-ny/immigration"),
        ("es", "Perdí mi trabajo, ¿puedo pedir estampillas?", "snap-guidance/job-loss"),
        ("es", "¿Qué hora es?", None),
        ("es", "¿Quién ganó el partido?", None),
    ],
)
def test_an_applicants_question_finds_its_passage_or_none_rather_than_a_wrong_one(
    shipped, language, question, expected
):
    hits = shipped.search(Query(question, "default", language, DAY))
    assert (hits[0].passage.id if hits else None) == expected


def test_the_cache_keeps_to_its_size():
    world = World(*SHELF, cache_size=1)
    world.hits("rent"), world.hits("office")
    assert world.base.cached(Query("rent", "default", "en", DAY)) is None


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.exhaustive
def test_each_shipped_passage_comes_first_for_its_own_title_and_questions(shipped, language):
    def first(query):
        hits = shipped.search(query)
        return getattr(hits[0].passage if hits else shipped.why_none(query), "id", None)

    once = {p.id: p for name, pack in packs().items() for p in passages.read(pack.files, name, language)}
    missed = [
        (text, found)
        for passage in once.values()
        for text in (passage.title, *passage.questions)
        if (found := first(Query(text, "default", language, passage.effective or DAY, passage.program))) != passage.id
    ]
    assert missed == []


def test_a_look_up_by_rule_loads_no_search_library():
    program = """
import sys, datetime
from decisis.runtime.knowledge import knowledge_base
from decisis.runtime.packs import Packs
from decisis.runtime.tenants import load_tenants
from schemas.knowledge import Query
packs = Packs()
query = Query("", "a", "en", datetime.date(2026, 3, 10), "snap-ny", ("SNAP-BENEFIT",), packs["snap-ny"].ref["hash"])
print(knowledge_base(packs, load_tenants()).search(query)[0].passage.id)
print({"numpy", "Stemmer", "stages.knowledge.bm25"} & set(sys.modules))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["snap-ny/benefit", "set()"]
