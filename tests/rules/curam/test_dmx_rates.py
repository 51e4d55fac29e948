import pytest

from rules import loader
from rules.curam import check
from rules.curam.failures import EvaluationError
from tests.support.curam import (
    BOOLEAN,
    MANIFEST,
    attribute,
    call,
    cls,
    compare,
    ctx,
    dmx,
    evaluate,
    over_time,
    pack,
    ref,
    steps,
    then,
    timeline_of,
    x,
)

DATA = "components/Agency/data/initial/"


def version(number, start, *cells, folder=DATA):
    """Each cell is a row, a column, and its other columns."""
    rows, columns = ({cell[at]: f"{number}{cell[at]}" for cell in cells} for at in (0, 1))
    header = {"rateHeaderID": number, "RATETABLETYPE": "T", "effectiveDate": start, "rateStatus": "RS1"}
    return {
        f"{folder}a{number}.dmx": dmx("RateHeader", header),
        f"{folder}b{number}.DMX": dmx(
            "RATEROW", *({"rateRowID": v, "rateHeaderID": number, "rateRowType": k} for k, v in rows.items())
        ),
        f"{folder}c{number}.dmx": dmx(
            "RATECOLUMN",
            *({"rateColumnID": v, "rateHeaderID": number, "rateColumnType": k} for k, v in columns.items()),
        ),
        f"{folder}d{number}.dmx": dmx(
            "RATECELL",
            *(
                {"rateCellID": f"{number}-{at}", "rateRowID": rows[r], "rateColumnID": columns[c], **more}
                for at, (r, c, more) in enumerate(cells)
            ),
        ),
    }


def cell(row, figure, column="C", **more):
    return row, column, {"rateCellValue": figure, "blankCellInd": 0, **more}


def reading(*versions, rule=None, settings="", **more):
    files = {path: text for each in versions for path, text in each.items()}
    figure = attribute("figure", rule or x("rate", table="T", row="A", column="C"))
    outcome = attribute("it", over_time(compare(then(ref("figure")), ">", 0)), timeline_of(BOOLEAN))
    return pack(cls("T", figure, outcome), **files, **more, **{"cer.toml": MANIFEST + settings})


OLD = version(1, "2025-1-01", cell("A", 10), cell("B", 1))


@pytest.mark.parametrize(
    "newer", [cell("B", 2), cell("A", 0, blankCellInd=1), cell("A", "")], ids=["absent", "blank", "empty"]
)
def test_a_cell_that_a_newer_version_lacks_has_no_value_and_check_says_so(newer):
    files = reading(OLD, version(2, "2026-01-01", newer))
    assert evaluate(files, "T.figure") == steps(None, "2025-01-01", "10", "2026-01-01", None)
    assert [each.code for each in check(files).warnings] == ["RATE_WITHOUT_VALUE"]
    assert loader.load(files).structure.last_day == "2025-12-31"


def test_a_csv_row_gives_what_a_version_lacks():
    row = "table,row,column,from,value\nT,A,C,2026-01-01,11\n"
    files = reading(OLD, version(2, "2026-01-01", cell("B", 2)), **{"rates/more.csv": row})
    assert evaluate(files, "T.figure") == steps(None, "2025-01-01", "10", "2026-01-01", "11")
    assert (check(files).warnings, loader.load(files).structure.last_day) == ([], None)


def test_a_cell_with_two_values_is_an_error_of_that_cell_alone():
    other = check(reading(version(1, "2025-01-01", cell("A", 10), cell("A", "10.0"), cell("B", 1), cell("B", 2))))
    assert (other.errors, len(other.unreached)) == ([], 1)
    own = check(reading(version(1, "2025-01-01", cell("A", 10), cell("A", 11))))
    assert (own.program, [each.code for each in own.errors]) == (None, ["INVALID_RATE"])


@pytest.mark.parametrize(("flag", "expected"), [("_override", "12"), ("_remove", None)])
def test_a_component_overrides_or_removes_a_row_of_a_later_one(flag, expected):
    row = {"rateCellID": "2-0", "rateRowID": "2A", "rateColumnID": "2C", "rateCellValue": 12, flag: "true"}
    custom = {"components/custom/data/initial/cells.dmx": dmx("RATECELL", row)}
    files = reading(OLD, version(2, "2026-01-01", cell("A", 11)), custom, settings='components = ["custom", "Agency"]')
    assert evaluate(files, "T.figure")[-1] == {"from": "2026-01-01", "value": expected}


def bands(number, start, top):
    def band(index, least, most, figure):
        bounds = cell("A", 0, "Band", blankCellInd=1, rateCellIndex=index, rateCellMin=least, rateCellMax=most)
        return bounds, cell("A", figure, rateCellIndex=index)

    return version(number, start, *band(2, 101, "", top), *band(1, 0, 100, 5))


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        (100, steps(None, "2025-01-01", "5")),
        (101, steps(None, "2025-01-01", "8", "2026-01-01", "9")),
        (-1, steps(None, "2025-01-01", None)),
    ],
)
def test_a_plug_in_reads_the_bracket_of_an_amount_over_time(amount, expected, plug_in):
    plug_in(band=lambda context, amount: context.bracket("T", "A", "C", amount))
    files = reading(bands(1, "2025-01-01", 8), bands(2, "2026-01-01", 9), rule=call("gov.Java.band", amount))
    assert (check(files).errors, check(files).unreached, evaluate(files, "T.figure")) == ([], [], expected)


def test_brackets_are_listed_from_the_lowest_are_in_the_hash_and_are_no_plain_rate(plug_in):
    plug_in(bands=lambda context: [[each.least, each.most, each.figures["C"]] for each in context.brackets("T", "A")])
    one, other = (reading(bands(1, "2025-01-01", top), rule=call("gov.Java.bands")) for top in (8, 9))
    assert evaluate(one, "T.figure") == [["0", "100", "5"], ["101", None, "8"]]
    assert loader.load(one).ref != loader.load(other).ref
    with pytest.raises(EvaluationError, match="rate table T"):
        evaluate(reading(bands(1, "2025-01-01", 8)), "T.figure")


def test_a_plug_in_gets_no_figure_that_a_misspelt_row_should_have_ended(plug_in):
    plug_in(cap=lambda context: context.rate("T", "Limit", "C"))
    rows = "table,row,column,from,value\nT,Limit,C,2025-01-01,1\nT,Limt,C,2026-01-01,2\n"
    with pytest.raises(EvaluationError, match=r"rates/r\.csv:3"):
        evaluate(reading(rule=call("gov.Java.cap"), **{"rates/r.csv": rows}), "T.figure")


@pytest.mark.parametrize(
    ("change", "listed", "errors"),
    [
        ((">T\n", ">t\n"), "T", ["MISSPELT_RATE"]),
        ((">T\n", ">t\n"), "t", []),
        (("RS1", "rs1"), "T", ["INVALID_RATE"]),
    ],
)
def test_a_slip_in_a_header_does_not_leave_the_older_version_in_force(change, listed, errors):
    newer = {path: text.replace(*change) for path, text in version(2, "2026-01-01", cell("A", 20)).items()}
    codes = {"components/Agency/codetable/a.ctx": ctx("RateTableType", listed, "en", "Limits")}
    files = reading(version(1, "2025-01-01", cell("A", 10)), newer, **codes)
    report = check(files)
    assert [each.code for each in (*report.errors, *report.new_errors)] == errors
