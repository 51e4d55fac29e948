import json
import runpy
import shutil

import pytest

import decisis
from decisis.operations.access import Actor
from decisis.operations.curam import import_project
from rules import loader
from rules.curam import plugins
from rules.tools.checking import check
from schemas.errors import UsageError
from tests.support.curam import (
    BOOLEAN,
    EXAMPLE,
    NUMBER,
    attribute,
    call,
    cls,
    dmx,
    given,
    ref,
    ruleset,
    timeline,
    timeline_of,
    written,
)
from tests.support.install_plug_in import install

PROJECT = EXAMPLE.with_name("curam-heating") / "project"
DATA = "components/A/data/initial"


def run(project, pack, product=None):
    return import_project(Actor("analyst"), project, pack, product)


def case(name, rule=None):
    return cls(name, attribute("isEligibleTimeline", rule or timeline(True), timeline_of(BOOLEAN)))


def rules(*classes, component="A", name="Main"):
    return {f"components/{component}/CREOLE_Rule_Sets/{name}.xml": ruleset(name, *classes)}


def test_the_pack_has_the_rule_files_unchanged_and_its_skeletons_lead_to_a_decision(tmp_path, monkeypatch):
    report = run(PROJECT, pack := tmp_path / "pack")
    sources = [
        path.relative_to(PROJECT)
        for path in PROJECT.rglob("*")
        if path.suffix in (".xml", ".dmx", ".ctx", ".properties")
    ]
    assert len(sources) > 50
    assert all((pack / path).read_bytes() == (PROJECT / path).read_bytes() for path in sources)
    assert [(row["frees"], row["needed_by_program"]) for row in report["missing"]] == [
        (35, True),
        (1, False),
        (0, True),
    ]
    assert {row["type"]: row["parents"] for row in report["evidence"]}["HeatingBill"] == ["Dwelling"]

    module = pack / "plug-in/heating_allowance_methods.py"
    assert "def share_of_cost(context: Context, monthly_income: Decimal) -> Timeline[Decimal]:" in module.read_text()
    install(module.parent)
    monkeypatch.syspath_prepend(module.parent)
    plugins.plug_ins.cache_clear()
    try:
        assert plugins.plug_ins() == ({}, [])  # an unwritten function fills no gap
    finally:
        plugins.plug_ins.cache_clear()

    def constant(number):
        return plugins.Method("", lambda context, _: context.timeline([(None, number)]), "methods 1")

    found = {
        name: constant(40 if "age" in name.rpartition(".")[2] else 1) for name in runpy.run_path(module)["METHODS"]
    }
    monkeypatch.setattr(plugins, "plug_ins", lambda: (found, []))
    request = json.loads((pack / "request.json").read_text())
    assert decisis.decide(request, rules=[pack])["warnings"] == []
    facts = request["facts"] | {f"{name}DataRuleSet.{name}": [] for name in ("Sanction", "Absence")}
    facts["HeatingBillDataRuleSet.HeatingBill"][0]["monthlyCost"] = 100
    facts["HeatingBillDataRuleSet.HeatingBill"][0]["dwelling"]["mainHome"] = True
    assert decisis.decide(request | {"facts": facts}, rules=[pack])["outputs"] == {
        "entitled": [True, False],
        "amounts": [["100"], ["0"]],
    }


def test_a_projects_own_manifest_is_kept_and_gives_the_same_hash_in_place(tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "project")
    run(project, tmp_path / "pack")
    assert (tmp_path / "pack/cer.toml").read_bytes() == (project / "cer.toml").read_bytes()
    assert loader.load(loader.read_pack(tmp_path / "pack")).ref == loader.load(loader.read_pack(project)).ref
    request = json.loads((tmp_path / "pack/request.json").read_text())
    assert decisis.decide(request, rules=[tmp_path / "pack"])["outcome"] in ("eligible", "ineligible")


def test_each_product_and_period_has_the_class_that_the_tables_name(tmp_path):
    links = [{"creoleRuleClassLinkID": n, "creoleRuleSetID": 1, "ruleClassName": n} for n in ("Old", "New", "Gone")]
    periods = [
        {"productID": 7, "decisionRCLID": "Gone"},
        {"productID": 8, "decisionRCLID": "New", "startDate": "2026-01-01", "endDate": "0001-01-01"},
        {"productID": 8, "decisionRCLID": "Old", "startDate": "2025-01-01", "endDate": "2025-12-31"},
    ]
    tables = {
        f"{DATA}/a.dmx": dmx("CREOLERULECLASSLINK", *links),
        f"{DATA}/b.dmx": dmx("CREOLERULESET", {"creoleRuleSetID": 1, "name": "RentRuleSet"}),
        f"{DATA}/c.dmx": dmx("CREOLEPRODUCTPERIOD", *periods),
    }
    project = written(
        tmp_path / "project", tables | rules(case("Old", timeline(False)), case("New"), name="RentRuleSet")
    )
    assert run(project, tmp_path / "pack")["program"] == "rent"
    decision = decisis.decide(json.loads((tmp_path / "pack/request.json").read_text()), rules=[tmp_path / "pack"])
    assert [(p["from"], p["outcome"]) for p in decision["periods"]] == [
        ("2025-01-01", "ineligible"),
        ("2026-01-01", "eligible"),
    ]
    with pytest.raises(UsageError, match=r"c\.dmx:2: the project has no class"):
        run(project, tmp_path / "other", "7")


def test_with_no_product_tables_each_case_class_is_a_product(tmp_path):
    project = written(tmp_path / "project", rules(case("FoodCase"), case("RentCase")))
    assert run(project / "components", tmp_path / "pack", "RentCase")["program"] == "rent-case"
    assert check(tmp_path / "pack").program is not None
    with pytest.raises(UsageError, match="Did you mean food-case"):
        run(project, tmp_path / "other", "fod-case")


@pytest.mark.parametrize(("order", "errors"), [("B,A,PDC", []), ("A,PDC", ["DUPLICATE_RULE_SET"])])
def test_the_projects_order_of_components_is_used_only_if_it_has_them_all(order, errors, tmp_path):
    files = rules(case("T", timeline(False))) | rules(case("T"), component="B")
    project = written(
        tmp_path / "project", files | {"SetEnvironment.bat": f"@echo off\r\nset SERVER_COMPONENT_ORDER={order}\r\n"}
    )
    assert [each["code"] for each in run(project, tmp_path / "pack")["errors"]] == errors
    if not errors:
        assert decisis.decide({"request_id": "r", "program": "t"}, rules=[tmp_path / "pack"])["outcome"] == "eligible"


def test_names_from_rule_files_stay_text_in_the_skeleton_and_the_report(tmp_path):
    names = ["a.B.import", "c.D.import", 'a.B.9\'"""\nraise SystemExit\n<b>|']
    calls = attribute("it", [call(name, ref("context"), ref("context")) for name in names])
    run(written(tmp_path / "project", rules(cls("T", calls, given("context", NUMBER)))), tmp_path / "pack")
    methods = runpy.run_path(tmp_path / "pack/plug-in/agency_methods.py")["METHODS"]
    assert (set(methods), len(set(methods.values()))) == (set(names), 3)
    assert "<b>" not in (tmp_path / "pack/MIGRATION.md").read_text()


def test_nothing_is_written_over_or_left_behind(tmp_path):
    project = written(tmp_path / "project", rules(case("T")))
    written(tmp_path / "pack", {"cer.toml": "mine"})
    written(tmp_path / "other", {"notes.txt": ""})
    for source, target, problem in (
        (project, tmp_path / "pack", "already exists"),
        (project, project / "pack", "inside the project"),
        (tmp_path / "other", tmp_path / "new", "No Cúram rule set"),
        (tmp_path / "absent", tmp_path / "new", "does not exist"),
    ):
        with pytest.raises(UsageError, match=problem):
            run(source, target)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "pack", "project"]
    assert (tmp_path / "pack/cer.toml").read_text() == "mine"
