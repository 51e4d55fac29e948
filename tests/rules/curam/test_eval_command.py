import json

import pytest
import typer
from typer.testing import CliRunner

from decisis.cli.rules_eval import evaluate
from rules.loader import SHIPPED
from schemas.errors import UsageError
from tests.support.curam import EXAMPLE, NUMBER, attribute, calc, call, cls, given, ref, ruleset, steps

app = typer.Typer()
app.command()(evaluate)


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    attributes = [attribute("half", calc(7, "/", 8)), given("n", NUMBER), attribute("twice", calc(ref("n"), "*", 2))]
    today = attribute("today", call("curam.util.type.Date.getCurrentDate"))
    (tmp_path / "a.xml").write_text(ruleset("A", cls("T", *attributes, today), cls("Base", abstract="true")))
    (tmp_path / "b.xml").write_text(ruleset("B", cls("T", attribute("today", 1))))
    return tmp_path


def test_with_no_facts_it_evaluates_a_fresh_object(folder):
    result = run(folder, "T.half", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, {"value": "0.875"})
    assert run(folder, "A.T.today", "--as-of", "2024-05-06").stdout == "2024-05-06\n"


def test_facts_come_from_a_file_of_facts_or_a_whole_request(folder):
    assert json.loads(run(folder, "T.twice", "--facts", "-", "--json", stdin='{"n": 0.1}').stdout) == {"value": "0.2"}
    arguments = (EXAMPLE, "SupportCase.householdSize", "--facts", EXAMPLE / "request.json")
    expected = steps("0", "2026-01-01", "2", "2026-04-01", "3", "2026-12-01", "2")
    assert json.loads(run(*arguments, "--json").stdout) == {"value": expected}
    assert "the start of time" in run(*arguments).stdout


def test_a_failure_exits_1_with_the_chain_of_attributes(folder):
    result = run(folder, "T.twice", "--json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["missing"]) == (1, ["n"])
    assert [link["attribute"] for link in printed["chain"]] == ["A.T.twice", "A.T.n"]
    assert "in A.T.twice (a.xml:5)" in result.stderr


def test_an_error_elsewhere_is_told_and_stops_nothing_else(folder):
    (folder / "c.xml").write_text('<RuleSet name="C"><Class name="U">')
    result = run(folder, "T.half")
    assert (result.exit_code, result.stdout) == (0, "0.875\n")
    assert "MALFORMED_XML" in result.stderr
    assert run(folder, "U.it").exit_code == 1


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("T", "Write Class.attribute"),
        ("T.hlaf", "Did you mean half"),
        ("Bass.it", "Did you mean Base"),
        ("T.today", "A.T, B.T"),
        ("Base.description", "abstract"),
    ],
)
def test_a_wrong_target_is_a_usage_error_with_the_fix(folder, target, message):
    with pytest.raises(UsageError, match=message):
        run(folder, target)


def test_a_pack_of_the_other_dialect_is_pointed_to_decide():
    with pytest.raises(UsageError, match="decisis decide"):
        run(SHIPPED / "snap-ny", "A.b")
