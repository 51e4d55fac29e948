"""The author's commands, run as the author runs them."""

import json
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from itertools import combinations
from pathlib import Path

import jsonschema
import pytest
from lxml import etree, html
from msgspec.structs import replace
from typer.testing import CliRunner

from decisis.cli.rules import app
from rules import loader
from rules.tools import graph
from rules.tools.generate import probes
from rules.tools.testing import run_tests
from rules.values import reader, scalars
from schemas.errors import Refused, UsageError
from schemas.structure import Condition, EventInfo, Structure

CER = Path(__file__).parents[3] / "examples" / "cer-household"
NOW = datetime(2026, 3, 10, tzinfo=UTC)
RULES = """<ruleSet name="grant" version="1.0.0" title="A &lt;script&gt;grant&lt;/script&gt;">
  <description>Pays a share of income.</description>
  <condition id="C-1" name="income" type="AMOUNT" minimum="0"><description>&lt;img src=x&gt;</description></condition>
  <condition id="C-2" name="size" type="INTEGER" minimum="1" maximum="9"/>
  <output name="share"/>
  <event name="Applied" entry="true"/>
  <event name="Decided" final="true"/>
  <rule id="SHARE" priority="1" appliesToEvent="Applied" eventTrigger="Decided" citation="Act s. 1">
    <action>share = if size > 4 then income * 0.2 else income * 0.1</action>
  </rule>
  <rule id="LIMIT" priority="1" appliesToEvent="Decided" citation="Act s. 2">
    <action>eligible = income &lt;= 2000</action>
  </rule>
</ruleSet>
"""


def case(expected, **facts):
    return {"id": "c", "as_of": "2026-03-10", "facts": {"income": 100, "size": 1} | facts, "expected": expected}


@pytest.fixture
def pack(tmp_path):
    def pack(*cases, rules=RULES, name="grant"):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "rules.xml").write_text(rules)
        (folder / "cases.jsonl").write_text("".join(f"{c if isinstance(c, str) else json.dumps(c)}\n" for c in cases))
        return folder

    return pack


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return result.exit_code, result.stdout


def run_json(*words):
    code, text = run(*words, "--json")
    return code, json.loads(text)


class TestCheck:
    def test_a_sound_pack_passes_by_folder_or_by_name(self, pack, tmp_path):
        clean = (0, {"errors": [], "warnings": []})
        assert run_json("check", pack(name="folder")) == clean
        assert run_json("check", "grant", "--rules", tmp_path) == clean
        assert run_json("check", "airline", "--as-of", "2026-03-10") == clean

    def test_every_fault_comes_with_its_file_and_line(self, pack):
        folder = pack(rules=RULES.replace("size > 4", "sise > 4").replace("income &lt;=", "nope(income) &lt;="))
        code, report = run_json("check", folder)
        assert (code, [(e["file"], e["line"]) for e in report["errors"]]) == (1, [("rules.xml", 9), ("rules.xml", 12)])
        assert set(report["errors"][0]) == {"file", "line", "code", "message"}
        assert f"{folder}/rules.xml:9: error " in run("check", folder)[1]

    def test_a_folder_of_packs_is_checked_pack_by_pack(self, pack, tmp_path):
        pack()
        pack(rules=RULES.replace('"grant"', '"other"').replace("size > 4", "sise > 4"), name="other")
        assert [e["file"] for e in run_json("check", tmp_path)[1]["errors"]] == ["other/rules.xml"]

    def test_curam_components_with_no_manifest_give_one_migration_report(self, tmp_path):
        for name in ("CREOLE_Rule_Sets", "rates"):
            shutil.copytree(CER / name, tmp_path / name)
        code, report = run_json("check", tmp_path)
        assert (code, len(report["migration"]["rule_sets"])) == (0, 2)
        assert "HouseholdSupport" in run("check", tmp_path)[1]
        with pytest.raises(UsageError, match=r"cer\.toml"):
            run("doc", tmp_path)

    def test_a_misspelt_program_gets_a_suggestion(self):
        with pytest.raises(UsageError, match="Did you mean snap-ny"):
            run("check", "snap-nyc")


class TestTest:
    def test_a_wrong_expectation_fails_with_its_line_and_both_values(self, pack):
        code, text = run("test", pack(case({"share": 10}), case({"share": "10.01"})))
        assert code == 1
        assert "cases.jsonl:2: FAILED c: share: expected 10.01, got 10" in text

    @pytest.mark.parametrize(
        "line",
        [
            case({"outcome": "ineligible", "reasons": ["LIMIT"]}, income=2001),
            case({"outcome": "undetermined", "missing": ["income"], "share": None}, income=None),
            case({"reason_code": "INVALID_FACT"}, size=0),
            case({"reason_code": "UNKNOWN_FACT", "message": "pets"}, pets=1),
        ],
    )
    def test_a_case_may_expect_more_than_outputs(self, pack, line):
        code, results = run_json("test", pack(line))
        assert (code, results["passed"], results["warnings"]) == (0, 1, [])

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            (case({}), "cannot fail"),
            (case({"shar": 10}), "Did you mean share?"),
            (case({"share": True}, income=10), "expected true"),
            (case({"share": 10}, size=0), "refused as INVALID_FACT"),
            (case({"reason_code": "AMBIGUOUS_VALUE"}, size=0), "refused as INVALID_FACT"),
            (case({"reason_code": "INVALID_FACT"}), "expected INVALID_FACT, got null"),
            (case({"share": 0}, income=None), "got null (missing: income)"),
            (case({"share": 10}) | {"asOf": "2026-03-10"}, "Write as_of"),
            ('{"facts": {}}', "`expected`"),
            ("{oops", "not valid JSON"),
        ],
    )
    def test_a_case_that_proves_nothing_fails_and_the_rest_still_run(self, pack, line, cause):
        code, results = run_json("test", pack(line, case({"share": 10})))
        assert (code, results["cases"], results["passed"]) == (1, 2, 1)
        assert cause in results["failures"][0]["message"]

    def test_fractions_of_a_cent_match_only_the_nearest_cent_and_are_counted(self, pack):
        folder = pack(*(case({"share": share}, income="100.04") for share in ("10.00", "10.01", "10.003", "10.004")))
        results = run_json("test", folder)[1]
        assert ([f["line"] for f in results["failures"]], results["rounded"]) == ([2, 3], {"share": 1})
        assert [f["line"] for f in run_json("test", folder, "--exact")[1]["failures"]] == [1, 2, 3]

    def test_coverage_counts_written_cases_only_and_names_each_gap(self, pack, tmp_path):
        folder = pack(case({"share": 10}), case({"outcome": "ineligible"}, income=2001))
        code, results = run_json("test", folder)
        assert (code, results["rules"]["covered"], results["rules"]["total"]) == (0, 2, 2)
        assert {(b["owner"], b["line"]) for b in results["branches"]["missed"]} == {("SHARE", 9)}
        assert run("test", folder, "--strict")[0] == 1
        (more := tmp_path / "more.json").write_text(json.dumps([case({"share": 20}, size=5)], indent=1))
        assert run("test", folder, folder / "cases.jsonl", more, "--strict")[0] == 0

    def test_a_generated_boundary_finds_a_division_by_zero(self, pack):
        folder = pack(case({"share": 10}), rules=RULES.replace("income &lt;= 2000", "round_up(income / income) > 0"))
        (warning,) = run_json("test", folder)[1]["warnings"]
        assert (warning["case"], "RULE_ERROR" in warning["message"]) == ("income: the minimum", True)

    def test_generated_cases_catch_a_limit_that_is_not_enforced(self, pack, monkeypatch):
        monkeypatch.setattr(scalars, "_within", lambda value, low, high: value)
        results = run_tests(loader.read_pack(pack()), NOW)
        assert not results.ok
        assert {fault.case for fault in results.failures} == {
            "income: just below the minimum",
            "size: just below the minimum",
            "size: just above the maximum",
        }

    def test_a_curam_program_is_tested_the_same_way(self, tmp_path):
        request = json.loads((CER / "request.json").read_text())
        line = {"as_of": request["as_of"], "facts": request["facts"], "expected": {"household_size": -1}}
        (cases := tmp_path / "cases.jsonl").write_text(json.dumps(line))
        code, results = run_json("test", CER, cases)
        assert (code, len(results["failures"])) == (1, 1)
        assert results["failures"][0]["message"].startswith("household_size: expected -1, got ")
        assert min(results["rules"]["covered"], results["branches"]["covered"], *results["generated"].values()) > 0


KINDS = Condition("kinds", "ENUM", values=("Wages", "Rent", "Gift"))
CONDITIONS = [
    Condition("a", "AMOUNT", minimum="0.005", maximum="9" * 28),
    Condition("b", "DECIMAL", minimum="-1.5", maximum="1.125"),
    Condition("c", "INTEGER", maximum="-1"),
    Condition("d", "DATE", minimum="2020-02-29", maximum="9999-12-31"),
    Condition("e", "DATETIME", minimum="2030-01-01T00:00:00-05:00"),
    Condition("f", "STRING", minimum="2", maximum="4"),
    Condition("g", "STRING", pattern=r"\d{5}", example="10001"),
    Condition("h", "BOOLEAN"),
    KINDS,
    replace(KINDS, name="some", multiple=True, ignore_case=True, minimum="1", maximum="2"),
]
CONDITIONS.append(Condition("z", "LIST", item=Condition("z", "RECORD", fields=tuple(CONDITIONS)), minimum="2"))


@pytest.mark.parametrize("condition", CONDITIONS, ids=lambda condition: condition.name)
def test_each_generated_value_is_judged_as_its_reader_judges_it(condition):
    generated = list(probes(condition, None, "2026-03-10"))
    assert {probe.is_accepted for probe in generated} == {True, False}
    for probe in generated:
        try:
            is_accepted = reader(condition)(probe.value, "fact", []) is not None
        except Refused:
            is_accepted = False
        assert is_accepted == probe.is_accepted, probe.label


def test_boundaries_lie_one_step_either_side_of_a_limit():
    generated = probes(Condition("a", "AMOUNT", minimum="0", maximum="10"), None, "2026-03-10")
    values = {probe.value: probe.is_accepted for probe in generated if probe.kind == "boundary"}
    assert values == {Decimal("-0.01"): False, 0: True, 10: True, Decimal("10.01"): False}


class TestGraph:
    def structure(self, **events):
        infos = tuple(EventInfo(name, next=tuple(following)) for name, following in events.items())
        return Structure("p", "1", "condition-event-rule", events=infos)

    def test_mermaid_has_each_event_with_its_rules_and_each_edge(self, pack):
        lines = run("graph", pack())[1].splitlines()
        assert lines == [
            "flowchart TD",
            '    n0(["Applied<br/>(entry)<br/>SHARE"])',
            '    n1["Decided<br/>LIMIT"]',
            "    n0 --> n1",
        ]

    def test_the_outputs_name_chooses_svg(self, pack, tmp_path):
        run("graph", pack(), "-o", tmp_path / "flow.svg")
        assert {"Applied", "Decided", "LIMIT"} <= set(etree.parse(tmp_path / "flow.svg").getroot().itertext())

    def test_a_name_stays_text(self):
        structure = self.structure(**{'"]<script>&': ""})
        assert '"]<script>&' in etree.fromstring(graph.svg(structure)).itertext()
        assert graph.mermaid(structure).splitlines()[1] == '    n0["#34;#93;#60;script#62;#38;"]'

    def test_long_edges_and_cycles_are_drawn_and_no_boxes_overlap(self):
        drawing = etree.fromstring(graph.svg(self.structure(a="bcd", b="d", c="d", d="a", e="")))
        boxes = [[float(r.get(k)) for k in ("x", "y", "width", "height")] for r in drawing.iterfind("{*}g/{*}rect")]
        assert (len(boxes), len(drawing.findall("{*}path"))) == (5, 6)
        for (x, y, w, h), (x2, y2, w2, h2) in combinations(boxes, 2):
            assert x + w < x2 or x2 + w2 < x or y + h < y2 or y2 + h2 < y


class TestDoc:
    def test_a_packs_text_stays_text_and_the_page_loads_nothing(self, pack):
        page = html.fromstring(run("doc", pack())[1])
        assert not page.xpath("//script | //img | //link | //*[@src]")
        for text in ("A <script>grant</script>", "<img src=x>", "Act s. 2", "income <= 2000", "at most 9"):
            assert text in page.text_content()

    @pytest.mark.parametrize("name", ["snap-ny", CER])
    def test_every_rule_and_table_is_there_and_every_link_leads_somewhere(self, name):
        page = html.fromstring(run("doc", name)[1])
        structure = loader.load(loader.read_pack(loader.SHIPPED / name)).structure
        assert len(page.xpath("//article")) == len(structure.rules)
        assert structure.tables and {table.name for table in structure.tables} <= set(
            page.xpath("//h3/text() | //code/text()")
        )
        assert {link[1:] for link in page.xpath("//@href")} <= set(page.xpath("//@id"))


class TestTool:
    def test_sourced_facts_are_only_a_checklist(self):
        function = run_json("tool", "airline")[1]["function"]
        parameters = function["parameters"]
        assert (function["name"], parameters["required"]) == ("decide_airline", ["reservation_id"])
        assert [name for name in parameters["properties"] if not name.startswith("expected_")] == ["reservation_id"]
        assert "24 hours" in function["description"]
        jsonschema.validate({"reservation_id": "R", "expected_cabin": "business"}, parameters)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"reservation_id": "R", "cabin": "business"}, parameters)

    @pytest.mark.parametrize(("style", "key"), [("anthropic", "input_schema"), ("mcp", "inputSchema")])
    def test_a_fact_keeps_its_limits_and_is_never_required(self, pack, style, key):
        schema = run_json("tool", pack(), "--format", style)[1][key]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert (schema["properties"]["size"], schema["required"]) == (
            {"type": "integer", "minimum": 1, "maximum": 9},
            [],
        )
