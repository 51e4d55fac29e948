"""What a program does not know is missing or refused: a class left out, a code, a misspelt rate."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rules import loader
from rules.curam.folder import Folder
from rules.slips import Spellings
from rules.tools.testing import run_tests
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING
from schemas.jsonio import dumps
from tests.support.curam import (
    BOOLEAN,
    NUMBER,
    TODAY,
    attribute,
    cls,
    compare,
    encoded,
    given,
    java,
    over_time,
    pack,
    prop,
    readall,
    ref,
    rule,
    then,
    timeline_of,
    x,
)

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
MANIFEST = 'name = "it"\nversion = "1"\nentry = "T"\noutcome = "it"\n'
STORED = [json.loads(line) for line in Path(__file__).with_name("first_release.jsonl").read_text().splitlines()]
"""Packs and decisions as release 0.1.0 made them."""


def decide(files, facts):
    program = loader.load(files)
    return program.evaluate(program.validate(facts, now=NOW))


def incomes(setting="", read="Income", abstract=None):
    return pack(
        cls(
            "T",
            attribute("it", prop("isEmpty", readall(read)), BOOLEAN),
            given("main", rule("Wage")),
            given("people", java("List", rule("Person"))),
        ),
        cls("Person", given("incomes", java("List", rule("Income")))),
        cls("Income", abstract=abstract),
        cls("Wage", extends="Income"),
        cls("Pension", extends="Income"),
        cls("Unread"),
        **{"cer.toml": MANIFEST + setting},
    )


@pytest.mark.parametrize(
    ("options", "facts", "missing"),
    [
        ({}, {}, ["Income"]),
        ({}, {"Income": None}, ["Income"]),
        ({}, {"Income": []}, []),
        ({"setting": "required = []"}, {}, ["Income"]),
        ({"setting": 'none_if_absent = ["Wage"]'}, {}, ["Income"]),
        ({}, {"Wage": [{}]}, ["Income"]),
        ({}, {"main": {}}, ["Income"]),
        ({}, {"people": [{"incomes": []}, {"incomes": [{}]}]}, []),
        ({}, {"people": [{"incomes": []}, {}]}, ["Income"]),
        ({"setting": 'required = ["Income"]'}, {"people": [{"incomes": []}]}, ["Income"]),
        ({"read": "Wage"}, {"Income": []}, []),
        ({"read": "T"}, {}, []),
        ({"abstract": "true"}, {}, ["Wage", "Pension"]),
        ({"abstract": "true"}, {"Wage": []}, ["Pension"]),
        ({"abstract": "true"}, {"Income": []}, []),
    ],
)
def test_a_class_that_the_program_reads_must_be_given(options, facts, missing):
    found = decide(incomes(**options), facts)
    assert (found.missing, found.outcome == "undetermined", found.assumed) == (missing, bool(missing), [])


def test_a_declared_absence_is_reported_where_the_decision_rests_on_it():
    files = incomes('none_if_absent = ["Income", "Unread"]')
    found = decide(files, {})
    assert (found.outcome, found.assumed) == ("eligible", [{"fact": "Income", "value": []}])
    assert decide(files, {"Income": []}).assumed == []
    assert loader.load(files).structure.conditions[-1].absent == "[]"
    (error,) = loader.check(incomes('none_if_absent = ["Income"]\nrequired = ["Income"]')).errors
    assert "both required and none_if_absent" in error.message


def test_rule_sets_that_are_no_program_tell_what_they_took_to_be_none():
    files, assumed = incomes(), []
    del files["cer.toml"]
    assert (Folder(files).evaluate("T.it", {}, TODAY, assumed), assumed) == (True, ["Income"])


def table(*codes, status="ENABLED"):
    return x("codetables", x("codetable", *(x("code", value=code, status=status) for code in codes), name="Fuel"))


def fuels(setting="", **tables):
    fuel = x("codetableentry", table="Fuel")
    return pack(
        cls(
            "T",
            attribute("it", x("equals", ref("fuel"), x("Code", "FT9", table="Fuel")), BOOLEAN),
            given("fuel", fuel),
            given("past", timeline_of(fuel)),
            given("others", java("List", fuel)),
            given("roof", x("codetableentry", table="Roof")),
        ),
        **{"cer.toml": MANIFEST + setting, **tables},
    )


TABLES = {"core/CT_Fuel.ctx": table("FT1"), "custom/more.CTX": table("FT2", status="DISABLED")}


def test_a_code_is_known_from_any_file_of_its_table_or_from_a_rule():
    files = fuels(**TABLES)
    outcomes = [decide(files, {"fuel": code, "roof": "any"}).outcome for code in ("FT1", "FT2", "FT9")]
    assert outcomes == ["ineligible", "ineligible", "eligible"]
    assert [warning.code for warning in loader.check(files).warnings] == ["UNKNOWN_CODE"]
    assert loader.load(files).structure.conditions[0].values == ("FT1", "FT2", "FT9")
    results = run_tests(files, NOW)
    assert (results.failures, [each for each in results.warnings if each.case.startswith(("fuel", "past"))]) == ([], [])


@pytest.mark.parametrize(
    ("facts", "path"),
    [
        ({"fuel": "FT01"}, "fuel"),
        ({"fuel": "ft1"}, "fuel"),
        ({"others": ["FT1", "FT01"]}, "others[1]"),
        ({"past": [{"from": None, "value": "FT01"}]}, "past[0].value"),
    ],
)
def test_an_unknown_code_is_refused(facts, path):
    with pytest.raises(Refused, match=r"not in the code table Fuel\. The nearest code is FT1") as caught:
        decide(fuels(**TABLES), facts)
    assert (caught.value.code, caught.value.message.partition(":")[0]) == (ReasonCode.INVALID_FACT, path)


def test_the_refusal_of_a_sensitive_code_does_not_give_it_away():
    with pytest.raises(Refused) as caught:
        decide(fuels('sensitive = ["T.fuel"]', **TABLES), {"fuel": "FT01"})
    assert "FT" not in caught.value.message


def test_the_codes_count_in_the_hash_and_a_broken_table_is_an_error():
    hashes = {loader.load(fuels(**files)).ref["hash"] for files in ({}, TABLES, {"a.ctx": table("FT1")})}
    assert len(hashes) == 3
    assert [(e.file, e.code) for e in loader.check(fuels(**{"a.ctx": "<codetables>"})).errors] == [
        ("a.ctx", "MALFORMED_XML")
    ]


def rated(row):
    limit = x("rate", table="Heating", row="IncomeLimit", column="Monthly")
    within = attribute("it", over_time(compare(ref("income"), "<=", then(limit))), timeline_of(BOOLEAN))
    rates = f"table,row,column,from,value,citation\nHeating,IncomeLimit,Monthly,2025-01-01,1800,\n{row}\n"
    return pack(cls("T", within, given("income", NUMBER)), **{"cer.toml": MANIFEST, "rates/r.csv": rates})


def stopping(files):
    return [(each.file, each.line, each.code) for each in loader.check(files).errors]


@pytest.mark.parametrize(
    "cell", ["Heating,IncomeLimt,Monthly", "Heatnig,IncomeLimit,Monthly", "heating,Income Limit,Montly"]
)
def test_a_misspelt_rate_is_an_error_and_decides_nothing(cell):
    files = rated(f"{cell},2026-01-01,2000,")
    assert stopping(files) == [("rates/r.csv", 3, "MISSPELT_RATE")]
    with pytest.raises(Refused, match=r"rates/r\.csv:3.*one reads Heating/IncomeLimit/Monthly"):
        decide(files, {"income": 1900})


@pytest.mark.parametrize(
    "row",
    ["Heating,AssetLimit,Monthly,2026-01-01,9,", 'Heating,IncomeLimits,Monthly,2025-01-01,9,"two\nlines"'],
    ids=["another name", "a sibling from the same day"],
)
def test_a_cell_that_is_only_unread_is_no_error(row):
    assert stopping(rated(row)) == []


@pytest.mark.parametrize(
    ("known", "other", "alike"),
    [
        ("Rent", "Rnet", True),
        ("INCOME_LIMIT", "INCOME_LIMT", True),
        ("IncomeLimit", "IncmeLimt", True),
        ("ZoneA", "zonea", True),
        ("ZoneA", "ZoneB", False),
        ("RegionI", "RegionII", False),
        ("RRT1001", "RRT1002", False),
        ("MinimumIncome", "MaximumIncome", False),
        ("EarnedIncome", "UnearnedIncome", False),
        ("Weekly", "BiWeekly", False),
    ],
)
def test_a_slip_is_told_from_another_name(known, other, alike):
    assert Spellings([known]).meant(other) == [known] * alike


def test_rates_in_a_folder_that_is_not_read_are_an_error():
    files = rated("")
    files |= {"custom/rates/2026.csv": files["rates/r.csv"], "docs/rates/notes.csv": b"a,b"}
    assert stopping(files) == [("custom/rates/2026.csv", 1, "INVALID_RATE")]


@pytest.mark.parametrize("character", ["\x1b", "\x07", "\x9b", "\u202e"])
def test_a_control_character_in_a_cell_is_an_error(character):
    assert stopping(rated(f"Heating,IncomeLimit,Monthly,2026-01-01,2000,a{character}b")) == [
        ("rates/r.csv", 3, "INVALID_RATE")
    ]


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored["name"])
def test_what_the_first_release_stored_loads_under_its_hash_and_reproduces(stored):
    program = loader.load(encoded(stored["files"]))
    sent = {"now": NOW, "as_of": "2026-06-15", "claims": stored["claims"]}
    case = program.validate(stored["facts"], **sent, reading=FIRST_READING)
    assert program.ref["hash"] == stored["hash"]
    assert (dumps(case).decode(), dumps(program.evaluate(case)).decode()) == (stored["case"], stored["evaluation"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows_before", [0, 6000])
def test_a_rate_file_reads_alike_however_it_was_saved(encoding, rows_before):
    rows = [f"Other,Row{at},Monthly,2026-01-01,1,section one" for at in range(rows_before)]
    files = rated("\n".join([*rows, "Heating,IncomeLimit,Monthly,2026-01-01,2000,Décret § 4"]))
    files["rates/r.csv"] = files["rates/r.csv"].decode().encode(encoding)
    assert loader.load(files).structure.tables[0].rows[-1][-1] == "Décret § 4"
