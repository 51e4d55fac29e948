"""`audit sql`, `audit show` and `audit report`."""

import csv
import io
import json
from decimal import Decimal

import pytest
from lxml import html
from msgspec.structs import replace

from decisis.operations.audit.explain import readable
from decisis.operations.audit.export import cell
from schemas.decided import Evaluated
from schemas.results import trace_of
from schemas.rollout import Legacy, Sides, Trial
from stages.common.rollout import legacy
from tests.support.checks import resolution
from tests.support.pipeline import application
from tests.support.trail import CER_REQUEST, visit

HOSTILE = '=cmd|"/c calc"!A1 <script>alert(1)</script> [red]'


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1+1", "'-1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("  =1", "'  =1"),
        ("\t=1", "'\t'=1"),
        ("＝1", "'＝1"),
        ("a;=1", "a;'=1"),
        ("a\n=1", "a\n'=1"),
        (Decimal("-29.75000000"), "-29.75"),
        (Decimal("1E+2"), "100"),
        (-3, "-3"),
        ("case-1", "case-1"),
        (None, ""),
        ({"a": Decimal("1.50")}, '{"a":"1.5"}'),
    ],
)
def test_no_csv_cell_can_become_a_formula_and_numbers_stay_numbers(value, written):
    assert cell(value) == written


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            [{"from": None, "value": False}, {"from": "2003-02-11", "value": True}],
            "at first: false; from 2003-02-11: true",
        ),
        ([{"$class": "Member", "$object": "Member[0]"}], "Member[0]"),
        (
            [{"age": 9, "pay": [{"a": None}]}, {"age": 8, "tags": ["x"]}],
            'age = 9, pay = (a = null); age = 8, tags = ["x"]',
        ),
        ([], "[]"),
        ({}, "{}"),
    ],
)
def test_timelines_objects_and_records_are_shown_in_words(value, text):
    assert readable(value) == text


def test_sql_gives_a_table_csv_or_json_and_binds_parameters(trail, capsys, tmp_path):
    trail.decide([visit("v-1", subject_id=HOSTILE)])
    query = (
        "SELECT subject_id AS `=who`, amounts['award'] AS award FROM eligibility_traces WHERE subject_id = {s:String};"
    )
    bound = (query, "--param", f"s={HOSTILE}")
    assert HOSTILE in trail.cli(capsys, "sql", *bound)[1]
    assert json.loads(trail.cli(capsys, "sql", *bound, "--json")[1]) == [{"=who": HOSTILE, "award": "200.26"}]
    trail.cli(capsys, "sql", *bound, "-o", tmp_path / "out.csv")
    written = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert written == [["'=who", "award"], [f"'{HOSTILE}", "200.26"]]
    assert trail.cli(capsys, "sql", *bound, "-o", "-")[1] == (tmp_path / "out.csv").read_bytes().decode()
    assert trail.cli(capsys, "sql", query, "--param", "s=' OR 1 --", "--csv")[1] == "'=who,award\r\n"


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT nothing FROM eligibility_traces", "nothing"),
        ("SELEC 1", "Syntax error"),
        ("TRUNCATE TABLE trace_log", "ACCESS_DENIED"),
        ("SELECT {n:UInt8}", "--param"),
        ("SELECT 1 FORMAT CSV", "--csv"),
        (
            "SELECT randomPrintableASCII(9999), throwIf(number = 300) FROM numbers(999) SETTINGS max_block_size = 9",
            "throwIf",
        ),
    ],
)
def test_a_bad_query_is_explained_and_leaves_no_file(database, capsys, tmp_path, query, said):
    code, _, err = database.cli(capsys, "sql", query, "-o", tmp_path / "out.csv")
    assert code == 2 and said in err
    assert list(tmp_path.iterdir()) == []


def test_show_prints_each_rule_with_its_version_citation_inputs_and_results(trail, capsys):
    trail.decide([visit("v-1", income="$1,970.25", ssn="987-65-4320", claims={"bills": "7772"})])
    code, out, _ = trail.cli(capsys, "show", "v-1")
    assert code == 0
    for line in (
        "v-1  clinic  eligible",
        "HALF 3.2.1  Act, s. 1",
        "reads income = 1970.25",
        "bills = 7771.00  [registry]",
        "← 100.13 * size",
        "'$1,970.25' read as 1970.25",
        "claimed 7772.00, registry says 7771.00",
        "Event Award",
    ):
        assert line in out
    shown = json.loads(trail.cli(capsys, "show", "v-1", "--json")[1])
    assert (shown["outcome"], shown["calculations"][-1]["results"]) == ("eligible", {"award": "200.26"})


def test_show_cannot_restyle_the_terminal(trail, capsys):
    trail.decide([visit("v-1", size=7)])
    trail.decide([resolution("v-1", note="\x1b[2J[bold]x")], channel="operators")
    out = trail.cli(capsys, "show", "v-1")[1]
    assert "\x1b" not in out and "\\x1b[2J[bold]x" in out and "needs_review" in out


def test_show_says_why_it_has_nothing_to_show(trail, capsys):
    letter, *_ = trail.decide([visit("bad", size=0), visit("twice"), visit("twice", tenant="b")])
    for args, said in [(["bad"], letter.receipt), (["twice"], "--tenant"), (["none"], "No stored"), ([], "--subject")]:
        code, _, err = trail.cli(capsys, "show", *args)
        assert code == 2 and said in err


def report(trail, capsys, *args):
    code, out, _ = trail.cli(capsys, "report", "-o", "-", *args)
    page = html.fromstring(out)
    return code, page, [" ".join(proof.text_content().split()) for proof in page.find_class("proof")]


def test_a_report_on_a_person_is_self_contained_and_keeps_text_as_text(trail, capsys):
    who = {"subject_id": HOSTILE}
    question = {"request_id": "q", "question": "What counts as income?"}
    trail.decide(
        [visit("v-1", **who), application("s-1", **who), json.loads(CER_REQUEST.read_text()) | who, question | who]
    )
    trail.sign()
    trail.decide([visit("v-2", income=9000, **who), visit("someone-else")])
    code, page, proofs = report(trail, capsys, "--subject", HOSTILE)
    assert code == 0
    assert [proof.partition(".")[0] for proof in proofs] == ["Verified"] * 4 + ["Not yet signed"]
    assert page.findtext(".//h1") == f"Decisions for {HOSTILE}"
    assert page.xpath("//script | //link | //*[@src] | //b | //a[not(starts-with(@href, '#'))]") == []
    for text in ("Clinic <b>support", "Version 3.2.1 · Act, s. 1", "100.13 * size", "Apply → Award", "7 CFR 273"):
        assert text in page.text_content()
    assert [h.text for h in page.iter("h2") if h.text.startswith("Figures and functions of snap-ny")] != []
    assert "someone-else" not in page.text_content()
    drawn = [group.findtext("text") for group in page.xpath("//*[@id='d1']//svg/g")]
    assert {group.findtext("text") for group in page.xpath("//*[@id='d1']//svg/g[@class='ran']")} == {"Apply", "Award"}
    assert "Renew" in drawn


def test_a_report_does_not_credit_the_rules_with_what_the_legacy_system_decided(trail, capsys):
    (envelope,) = trail.run([visit("v-1", legacy_result={"outcome": "ineligible"})])
    program = trail.publish(envelope.validated.ruleset)
    sides = Sides(Trial("r-1", "shadow", program.ref["hash"], "", legacy=Legacy()), "baseline")
    trace = replace(
        trace_of(envelope),
        validated=replace(envelope.validated, sides=sides),
        evaluated=Evaluated(legacy.answer(program, envelope.parsed, [])),
    )
    trail.store([trail.link("decision", envelope.identity, envelope.origin.receipt, trace)])
    code, _, (proof,) = report(trail, capsys, "v-1")
    assert code == 0 and "The legacy system decided" in proof and "stored rules" not in proof


def test_people_are_told_that_the_newest_records_were_deleted_and_not_that_they_were_cut(trail, capsys):
    trail.decide([visit("v-1"), visit("v-2")])
    trail.sign()
    trail.tamper("ALTER TABLE trace_log DELETE WHERE request_id = 'v-2'")
    assert "Deleted from the end, record 2" in report(trail, capsys, "v-1")[2][0]
    assert "deleted from the end" in trail.cli(capsys, "verify")[1]


def test_a_report_on_an_edited_decision_says_so_and_exits_1(trail, capsys):
    trail.decide([visit("v-1"), visit("v-2")])
    trail.sign()
    trail.tamper("ALTER TABLE trace_log UPDATE body = replaceAll(body, '200.26', '900.26') WHERE request_id = 'v-1'")
    code, _, (proof,) = report(trail, capsys, "v-1")
    assert code == 1
    assert proof.startswith("Failed. Edited, record 1") and "stored as 900.26; deciding again gives 200.26" in proof
    assert report(trail, capsys, "v-2")[0] == 0
