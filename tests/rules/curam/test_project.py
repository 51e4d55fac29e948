"""A checkout read in place: which files count, its languages, its periods, and its display rules."""

import pytest

from rules import loader
from rules.curam.project import MARK
from rules.tools.checking import check
from tests.support.curam import (
    BOOLEAN,
    MANIFEST,
    NUMBER,
    Xml,
    attribute,
    call,
    cls,
    compare,
    create,
    ctx,
    day,
    decided,
    dmx,
    given,
    java,
    num,
    pack,
    prop,
    ref,
    rule,
    ruleset,
    timeline,
    written,
    x,
)

AGENCY = "EJBServer/components/Agency"
RULES = f"{AGENCY}/CREOLE_Rule_Sets"
TRUE = attribute("it", True, BOOLEAN)


def said(*arguments, key="k"):
    return x("ResourceMessage", *arguments, key=key, resourceBundle="a.b.Texts")


def project(folder, *attributes, settings='[outputs]\ntext = "text"', classes=(), **files):
    return written(
        folder,
        {
            f"{RULES}/Main.xml": ruleset("Main", cls("T", *attributes), *classes),
            "cer.toml": MANIFEST + settings,
            **files,
        },
    )


def test_of_a_checkout_only_the_live_rules_and_the_data_that_they_need_are_read(tmp_path):
    other = ruleset("Main", cls("T"))
    noise = {
        f"{AGENCY}/rulesets/Old.xml": other,
        f"{AGENCY}/tests/Fixture.xml": other,
        f"{AGENCY}/data/initial/clob/Copy.xml": other,
        f"{AGENCY}/data/initial/blob/Page.xml": "<page",
        f"{AGENCY}/data/initial/blob/Screen.properties": "a=b",
        f"{AGENCY}/data/initial/USERS.dmx": '<table name="USERS"><row>',
        f"{AGENCY}/data/demo/RATEHEADER.dmx": dmx("RATEHEADER"),
        "webclient/components/Agency/Main.xml": other,
    }
    only_copy = {f"{AGENCY}/data/initial/clob/Other.xml": ruleset("Other")}
    folder = project(tmp_path, TRUE, settings="", **noise, **only_copy)
    assert set(loader.read_pack(folder)) == {MARK, "cer.toml", f"{RULES}/Main.xml", *only_copy}
    assert decided(folder, {})["outcome"] == "eligible"
    for inner in ("EJBServer", "EJBServer/components"):
        assert loader.find_packs(folder / inner) == [folder / inner]
        assert check(folder / inner).errors == []


def test_a_product_is_not_stopped_by_another_that_shares_its_base_class(tmp_path):
    base = cls("Base", attribute("it", ref("test"), BOOLEAN), attribute("test", True))
    broken = cls("Other", attribute("test", [ref("nothing"), call("gov.Db.absent")]), extends="Base")
    folder = written(
        tmp_path,
        pack(
            base,
            broken,
            cls("T", extends="Base"),
            **{"cer.toml": MANIFEST, "Old.xml": "", "t.ctx": '<codetables><codetable name="X">'},
        ),
    )
    assert (decided(folder, {})["outcome"], len(check(folder).errors)) == ("eligible", 3)
    assert "PROGRAM_INCOMPLETE" not in [each.code for each in check(folder).warnings]


def test_a_broken_rule_that_only_shows_when_it_runs_is_a_rule_error(tmp_path):
    untyped = [attribute("thing", create("Broken")), attribute("it", ref("test", ref("thing")), BOOLEAN)]
    folder = project(tmp_path, *untyped, settings="", classes=[cls("Broken", attribute("test", ref("nothing")))])
    assert decided(folder, {})["reason_code"] == "RULE_ERROR"


@pytest.mark.parametrize(
    ("pattern", "argument", "english", "french"),
    [
        ("{0,number}", num("1234.5678"), "1,234.568", "1\u202f234,568"),
        ("{0,number,integer}", num("2.5"), "2", "2"),
        ("{0,number,percent}", num("0.3"), "30%", "30\xa0%"),
        ("{0,number,currency}", num("1234.5"), "$1,234.50", "1\u202f234,50\xa0$US"),
        ("{0,number,0.00}", num("2.675"), "2.68", "2,68"),
        ("{0,number,$#,##0}", num("-1234"), "-$1,234", "-$1\u202f234"),
        ("{0, date, yyyy-MM-dd}", day("2026-07-04"), "2026-07-04", "2026-07-04"),
        ("{0,date}", day("2026-07-04"), "Jul 4, 2026", "4 juil. 2026"),
        ("{0,date,long}", day("2026-07-04"), "July 4, 2026", "4 juillet 2026"),
        ("{0,date,EEEE d MMMM}", day("2026-07-04"), "Saturday 4 July", "samedi 4 juillet"),
        ("{0,fecha,yyyy}", day("2026-07-04"), "2026-07-04", "2026-07-04"),
        ("{0,date}", None, "null", "null"),
        ("{0}", x("Code", "F1", table="Fuel"), "Gas", "Gaz"),
        ("{0}", x("Code", "F2", table="Other"), "F2", "F2"),
    ],
)
def test_a_placeholder_is_formatted_for_the_language_of_its_text(pattern, argument, english, french, tmp_path):
    files = {
        f"{AGENCY}{suffix}/CREOLE_Rule_Sets/Resource/a/b/Texts.properties": f"k={pattern}" for suffix in ("", "_fr")
    }
    files |= {
        f"{AGENCY}/codetable/a.ctx": ctx("Fuel", "F1", "en", "Gas"),
        f"{AGENCY}_fr/codetable/a.ctx": ctx("Fuel", "F1", "fr", "Gaz"),
    }
    folder = project(tmp_path, TRUE, attribute("text", said(argument)), **files)
    assert [decided(folder, {}, locale=each)["outputs"]["text"] for each in ("en", "fr", "de")] == [
        english,
        french,
        english,
    ]


def resource(path, locale=""):
    return dmx("APPRESOURCE", {"NAME": "a.b.Texts.properties", "localeIdentifier": locale, "content": path})


def translated(folder, french="k=Oui", outcome=TRUE):
    files = {
        f"{AGENCY}/data/initial/Texts.APPRESOURCE.DMX": resource("./Agency/data/initial/BLOB/letters/en.txt"),
        f"{AGENCY}/data/initial/blob/letters/en.txt": "k=Yes\nother=Else",
        f"{AGENCY}_fr/data/initial/r.dmx": resource("./../build/svr/creole.gen/Resource/a/b/Texts.properties", "fr"),
        f"{AGENCY}_fr/CREOLE_Rule_Sets/Resource/a/b/Texts.properties": french,
    }
    return project(folder, outcome, attribute("text", [said(), said(key="other")]), **files)


def test_a_resource_row_finds_a_bundle_and_an_untranslated_key_is_in_english(tmp_path):
    assert decided(translated(tmp_path), {})["outputs"]["text"] == ["Yes", "Else"]
    assert decided(tmp_path, {}, locale="fr-CA")["outputs"]["text"] == ["Oui", "Else"]


def test_a_locale_cannot_change_an_outcome(tmp_path):
    outcome = attribute("it", x("equals", prop("toString", x("concat", [said()])), "Yes"), BOOLEAN)
    assert decided(translated(tmp_path, outcome=outcome), {}, locale="fr")["outcome"] == "eligible"


def test_a_translation_is_in_the_hash_but_not_of_a_pack_that_the_first_release_stored(tmp_path):
    def hashes(french):
        bundles = {"a/b/Texts.properties": "k=Yes"} | ({"a/b/Texts_fr.properties": french} if french else {})
        stored = pack(cls("T", TRUE, attribute("text", said())), **bundles, **{"cer.toml": MANIFEST})
        return [loader.load(each).ref["hash"] for each in (stored, loader.read_pack(written(tmp_path, stored)))]

    plain, one, other = hashes(""), hashes("k=Oui"), hashes("k=Si")
    assert plain[0] == plain[1] == one[0] == other[0]
    assert len({plain[1], one[1], other[1]}) == 3


def test_each_period_of_a_product_is_decided_by_its_own_class(tmp_path):
    def limit(amount):
        return given("income", NUMBER), attribute("it", compare(ref("income"), "<", amount), BOOLEAN)

    periods = '[[periods]]\nfrom = 2025-01-01\nto = 2025-12-31\nentry = "Old"\n'
    periods += "[[periods]]\nfrom = 2026-01-01\nto = 2026-12-31"
    folder = project(tmp_path, *limit(200), settings=periods, classes=[cls("Old", *limit(100))])
    assert [(p["from"], p["to"], p["outcome"]) for p in decided(folder, {"income": 150})["periods"]] == [
        ("2025-01-01", "2025-12-31", "ineligible"),
        ("2026-01-01", "2026-12-31", "eligible"),
    ]
    assert decided(folder, {"income": 150}, "2027-01-01")["reason_code"] == "NO_RULES_IN_FORCE"
    assert [each.code for each in check(folder, day("2026-12-01")).warnings] == ["RUNNING_OUT"]


def shown(name, rule_, type_=NUMBER, tag="Display"):
    return attribute(name, rule_, type_, [x(tag)])


def test_display_rules_explain_the_decision_and_one_that_fails_does_not_stop_it(tmp_path):
    income = ref("income", create("T"))
    words = Xml(f"<XmlMessage>You earn <b><replace>{income}</replace></b> a month.</XmlMessage>")
    tab = cls(
        "Tab",
        shown("why", timeline(None, (day("2026-01-01"), words))),
        shown("broken", call("gov.Db.absent")),
        shown("secret", ref("illness", create("T"))),
        attribute("unmarked", 1),
        shown("rows", [create("Row")], java("List", rule("Row")), "DisplaySubscreen"),
    )
    settings = 'display = ["Tab"]\nsensitive = ["T.illness"]'
    folder = project(
        tmp_path,
        TRUE,
        given("income", NUMBER),
        given("illness", BOOLEAN),
        settings=settings,
        classes=[tab, cls("Row", shown("amount", 5))],
    )
    decision = decided(folder, {"income": 900, "illness": True})
    lines = [(each["rule_id"], each.get("text") or each["results"]) for each in decision["reasons"][1:]]
    assert lines == [("Main.Tab.why", "You earn 900 a month."), ("Main.Row.amount", {"amount": "5"})]
    assert "You earn 900 a month." in " ".join(each["text"] for each in decision["segments"])
    assert (decision["outcome"], [each["code"] for each in decision["warnings"]]) == (
        "eligible",
        ["EXPLANATION_INCOMPLETE"],
    )
    assert "DISPLAY_INCOMPLETE" in [each.code for each in check(folder).warnings]


@pytest.mark.parametrize("folder", ["data/initial/blob", "CREOLE_Rule_Sets/Resource/a"])
def test_a_bundles_name_may_end_as_a_locale_does(folder, tmp_path):
    files = {f"{AGENCY}/{folder}/Texts_msg.properties": "k=Yes", f"{AGENCY}_fr/{folder}/Texts_msg.properties": "k=Oui"}
    rows = [{"name": "a.Texts_msg", "content": "./" + path.partition("components/")[2]} for path in files]
    files |= {f"{AGENCY}/data/initial/a.dmx": dmx("APPRESOURCE", *rows)} if "blob" in folder else {}
    project(tmp_path, TRUE, attribute("text", x("ResourceMessage", key="k", resourceBundle="a.Texts_msg")), **files)
    assert [decided(tmp_path, {}, locale=each)["outputs"]["text"] for each in ("en", "fr")] == ["Yes", "Oui"]
