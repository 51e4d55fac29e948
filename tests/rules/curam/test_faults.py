"""Small packs, in faults/, that each show a fault met in real projects."""

import json
import shutil
from pathlib import Path

import pytest

import decisis
from rules import loader
from rules.curam import plugins
from rules.program import PackError
from rules.tools.checking import check

FAULTS = Path(__file__).with_name("faults")


def decide(folder, **changes):
    return decisis.decide(json.loads((folder / "request.json").read_text()) | changes, rules=[folder])


def edited(name, tmp_path, file, old, new):
    folder = shutil.copytree(FAULTS / name, tmp_path / name)
    path = next(folder.rglob(file))
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return folder


@pytest.mark.parametrize(
    ("name", "outcome", "outputs"),
    [
        ("blank-date", "ineligible", {"waiting": True, "last_day": "0001-01-01"}),
        ("unreachable-error", "eligible", {}),
        ("absent-include", "eligible", {}),
        ("partial-stand-in", "eligible", {}),
        ("bad-rate-row", "eligible", {"limit": "1800"}),
        ("evidence-dates", "eligible", {}),
        ("message-formats", "eligible", {"notice": "We pay 1,234.50 on 7/4/2026 for Gas."}),
        ("message-locale", "eligible", {"notice": "Votre aide est accordée."}),
        ("dmx-rates", "eligible", {"limit": "2000"}),
        ("platform", "eligible", {"cost": "90"}),
    ],
)
def test_each_is_decided_rightly(name, outcome, outputs):
    decision = decide(FAULTS / name)
    warnings = ["LANGUAGE_UNAVAILABLE"] * (name == "message-locale")  # its message is in French, and our reply is not
    assert (decision["outcome"], decision["outputs"]) == (outcome, outputs)
    assert [each["code"] for each in decision["warnings"]] == warnings


@pytest.mark.parametrize(
    ("name", "code", "word"), [("unknown-code", "INVALID_FACT", "fuel"), ("rejection-warnings", "UNKNOWN_FACT", "Bil ")]
)
def test_a_rejection_names_its_cause(name, code, word):
    rejection = decide(FAULTS / name)
    assert rejection["reason_code"] == code
    assert word in rejection["message"]


@pytest.mark.parametrize(
    ("name", "file", "line", "code"),
    [
        ("unreachable-error", "Heating.xml", 17, "UNKNOWN_ATTRIBUTE"),
        ("absent-include", "Heating.xml", 2, "MISSING_INCLUDE"),
        ("bad-rate-row", "rates/rates.csv", 4, "INVALID_RATE"),
        ("misspelt-rate-row", "rates/rates.csv", 3, "MISSPELT_RATE"),
    ],
)
def test_check_reports_an_error_whether_or_not_it_is_reached(name, file, line, code):
    report = check(FAULTS / name)
    assert [(each.file, each.line, each.code) for each in report.errors] == [(file, line, code)]
    assert not [each for each in report.warnings if each.code.startswith("MISSING")]


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "code"),
    [
        ("misspelt-rate-row", "cer.toml", "1.0.0", "1", "MISSPELT_RATE"),
        (
            "unreachable-error",
            "Heating.xml",
            '<Number value="1800"/>',
            '<reference attribute="greeting"><create ruleclass="OldLetter"/></reference>',
            "UNKNOWN_ATTRIBUTE",
        ),
        (
            "absent-include",
            "Heating.xml",
            '<Number value="1800"/>',
            '<reference attribute="limit"><create ruleclass="Summary"/></reference>',
            "MISSING_INCLUDE",
        ),
        (
            "bad-rate-row",
            "rates.csv",
            "Cooling,Grant,Monthly,2026-05",
            "Heating,IncomeLimit,Monthly,2026-05",
            "INVALID_RATE",
        ),
        ("bad-rate-row", "rates.csv", "Cooling,Grant,Monthly,2026-05", ",IncomeLimit,Monthly,2026-05", "INVALID_RATE"),
        ("bad-rate-row", "rates.csv", "Cooling,Grant,Monthly,2026-05", "IncomeLimit,Monthly,2026-05", "INVALID_RATE"),
        ("bad-rate-row", "rates.csv", "2026-01-01,40", '2026-01-01,"40', "INVALID_RATE"),
        ("dmx-rates", "RATEHEADER.dmx", "2026-01-01-00.00.00", "SYSDATE", "INVALID_RATE"),
        ("dmx-rates", "RATECELL.dmx", "2000", "2OOO", "INVALID_RATE"),
        ("dmx-rates", "RATECELL.dmx", "</table>", "", "MALFORMED_XML"),
        ("dmx-rates", "RATEHEADER.dmx", "<value>2</value>", "<value>3</value>", "INVALID_RATE"),
        ("unknown-code", "*.ctx", "</codetables>", "", "MALFORMED_XML"),
    ],
)
def test_an_error_that_the_program_may_reach_stops_it(name, file, old, new, code, tmp_path):
    with pytest.raises(PackError, match=code):
        loader.load(loader.read_pack(edited(name, tmp_path, file, old, new)), stored=False)


@pytest.mark.parametrize("row", ["Cooling,Grant,Monthly,2026-05-01,1,800", "Cooling,Grant,Monthly,2026-01-01,41"])
def test_other_faults_of_an_unread_rate_stop_nothing(row, tmp_path):
    folder = edited("bad-rate-row", tmp_path, "rates.csv", "Cooling,Grant,Monthly,2026-05-01,4O", row)
    assert (len(check(folder).errors), decide(folder)["outcome"]) == (1, "eligible")


def test_a_cancelled_version_is_ignored(tmp_path):
    last_status = "</value></attribute>\n  </row>\n</table>"
    folder = edited("dmx-rates", tmp_path, "RATEHEADER.dmx", f"RS1{last_status}", f"RS2{last_status}")
    assert decide(folder)["outputs"] == {"limit": "1800"}


def test_the_gaps_of_the_program_are_all_named_and_no_others():
    report = check(FAULTS / "hidden-gaps")
    named = [each.message for each in report.warnings if each.code == "PROGRAM_INCOMPLETE"]
    assert len(named) == 7
    assert "nextNumber" not in "".join(named)
    assert [row["name"] for row in report.migration["missing"] if not row["needed_by_program"]] == [
        "org.example.Letters.nextNumber"
    ]


def test_inputs_do_not_count_as_attributes_that_can_run():
    counts = {row["what"]: row["count"] for row in check(FAULTS / "inputs-counted").migration["summary"]}
    assert (counts["calculated attributes that can run now"], counts["calculated attributes"]) == (0, 1)


@pytest.mark.parametrize(("locale", "start"), [("fr-CA", "Votre"), ("de", "Your"), ("en-GB", "Your")])
def test_a_locale_falls_back_to_its_language_and_then_to_english(locale, start):
    assert decide(FAULTS / "message-locale", locale=locale)["outputs"]["notice"].startswith(start)


def test_the_facts_may_still_say_when_undated_evidence_exists():
    assert decide(FAULTS / "evidence-dates", facts={"Boiler": [{"exists": False}]})["outcome"] == "ineligible"


def test_a_plug_in_lists_objects_and_reads_a_rate(monkeypatch):
    monkeypatch.syspath_prepend(FAULTS / "plug-in" / "site")
    plugins.plug_ins.cache_clear()
    try:
        assert decide(FAULTS / "plug-in")["outputs"] == {"grant": "120"}
        assert decide(FAULTS / "plug-in", facts={})["missing"] == ["Bill"]
    finally:
        plugins.plug_ins.cache_clear()
