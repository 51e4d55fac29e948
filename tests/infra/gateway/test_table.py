import pytest

from infra.gateway import from_file
from schemas.errors import UsageError
from schemas.outside import Need, SourceCall


@pytest.fixture
def table(source, tmp_path):
    def configure(text, encoding="utf-8"):
        (tmp_path / "rates.csv").write_text(text, encoding)
        return source('kind = "table"', 'file = "rates.csv"', 'keys = ["size"]')

    return configure


@pytest.mark.parametrize(
    ("as_of", "area", "figures"),
    [
        ("2023-01-01", "hawaii", ("16770", "5910")),
        ("2024-06-15", "alaska", ("18810", "6730")),
        ("2025-12-31T23:59:59-05:00", "contiguous", ("15650", "5500")),
        ("2026-01-01", "contiguous", ("15960", "5680")),
        ("2022-12-31", "contiguous", (None, None)),
        ("2027-01-01", "contiguous", (None, None)),
        ("2026-01-01", "guam", (None, None)),
    ],
)
def test_the_poverty_guidelines_answer_only_for_the_years_and_areas_that_they_cover(as_of, area, figures):
    call = SourceCall("poverty_guidelines", {"as_of": as_of, "area": area}, "R-1")
    (answer,) = from_file(None).fetch(Need("Check", [call], 1))
    assert (answer.fields.get("first_person"), answer.fields.get("each_further_person")) == figures
    assert answer.status == ("ok" if figures[0] else "not_found")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_is_read_however_it_was_saved(table, encoding):
    ask = table("effective,end,size,county\n2026-01-01,,3,Doña Ana\n", encoding)
    assert ask(as_of="2026-03-10", size=3).fields["county"] == "Doña Ana"


def test_an_empty_end_is_open_and_an_empty_cell_is_missing_not_zero(table):
    ask = table("effective,end,size,rate,cap\n2026-01-01,,3,0.10,\n")
    assert ask(as_of="2099-01-01", size=3).fields == {"effective": "2026-01-01", "size": "3", "rate": "0.10"}
    assert [ask(as_of="soon", size=3).status, ask(as_of="2026-01-01").status] == ["invalid", "invalid"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("effective,end\n", ":1: the column 'size'"),
        ("effective,end,size\n2026-01-01,\n", ":2: The header has 3 cells, but this row has 2"),
        ("effective,end,size\n03/04/2026,,1\n", ":2: `effective` is ambiguous.*date_order"),
        ("effective,end,size\n2026-01-02,2026-01-01,1\n", ":2: the row ends before"),
        ("effective,end,size\n2025-01-01,2026-01-01,1\n2026-01-01,,1\n", ":3: the row overlaps that of line 2"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(table, text, message):
    with pytest.raises(UsageError, match=message):
        table(text)
