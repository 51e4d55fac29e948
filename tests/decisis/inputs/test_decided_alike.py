"""However a household's facts are written, it gets one decision."""

import csv

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from decisis.inputs import read_values
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from rules.loader import SHIPPED
from schemas.jsonio import dumps, loads
from tests.support.rollouts import decisis


def decided(values):
    envelopes = list(InProcess(LocalPorts()).envelopes(values))
    assert [envelope.refusal for envelope in envelopes if envelope.refusal] == []
    return envelopes


def results(envelopes):
    return [(e.identity.trace_id, dumps(e.evaluated.evaluation)) for e in envelopes]


@pytest.fixture(scope="module")
def clean():
    return decided(list(read_values(SHIPPED / "snap-ny" / "cases.jsonl", "snap-ny"))[:40])


def test_a_legacy_export_gives_the_same_decisions_and_its_conversions_are_recorded(clean, tmp_path):
    def legacy(name, value):
        if isinstance(value, bool):
            return "Y" if value else "N"
        return str(value).upper() if name in ("household_size", "region", "utility_class") else f"${value:,.2f}"

    requests = [loads(envelope.origin.value) for envelope in clean]
    names = list(requests[0]["facts"])
    with (tmp_path / "export.csv").open("w", encoding="utf-16", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows(
            [["Monthly export"], [], ["Request ID", "As Of", *(n.replace("_", " ").title() for n in names)]]
        )
        writer.writerows([r["request_id"], r["as_of"], *(legacy(n, r["facts"][n]) for n in names)] for r in requests)
    converted = decided(read_values(tmp_path / "export.csv", "snap-ny"))
    assert results(converted) == results(clean)
    assert [conversion.path for conversion in converted[0].validated.case.conversions] == names
    assert clean[0].validated.case.conversions == []


def test_the_facts_in_a_trace_give_the_same_decision_again(clean):
    again = (
        {"request_id": e.identity.request_id, "program": "snap-ny", "as_of": case.as_of, "facts": case.facts}
        for e in clean
        for case in [e.validated.case]
    )
    assert results(decided(map(dumps, again))) == results(clean)


@pytest.mark.parametrize("content", ["", "[]", "request_id,household_size\n"])
def test_decide_says_so_when_a_file_holds_no_requests(content, tmp_path):
    (path := tmp_path / "requests").write_text(content)
    result = CliRunner().invoke(build(["decide"]), ["decide", str(path)])
    assert (result.exit_code, result.stdout) == (0, "")
    assert "holds no requests" in result.stderr


def test_an_extra_column_is_refused_with_the_flag_that_makes_it_metadata(tmp_path):
    (path := tmp_path / "a.csv").write_text("request_id,As Of Date,household_size,Case Worker\na,2026-03-10,3,north\n")
    refused = loads(decisis("decide", path, "--program", "snap-ny").out)
    assert (refused["reason_code"], "--metadata NAME" in refused["message"]) == ("UNKNOWN_FACT", True)
    decided = decisis("decide", path, "--program", "snap-ny", "--metadata", "Case Worker").json()
    assert (decided["as_of"], decided["metadata"]) == ("2026-03-10", {"Case Worker": "north"})
