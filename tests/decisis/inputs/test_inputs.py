import json
import os
import random
import sys
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from decisis.inputs import read_values
from schemas.envelope import Envelope, Origin
from schemas.errors import UsageError
from schemas.limits import REQUEST_BYTES
from stages.parse import parse

CSV = "request_id,program,as_of,household_size,earned_income\nä-1,snap-ny,2026-03-10,3,2400.00\nb,snap-ny,,1,\n"
ROWS = [{"request_id": name, "program": "p", "facts": {"items": [{"note": 'a"}]\\'}]}} for name in "abc"]
A, B, C = map(json.dumps, ROWS)


@pytest.fixture
def write(tmp_path):
    def write(content, name="input"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def parsed(path, program=None):
    return [parse(Envelope(Origin("t:0:0", datetime.now(UTC), value))) for value in read_values(path, program)]


def fates(path, program=None):
    """Each row's id or, if it is refused, its reason code."""
    return [e.refusal.reason_code if e.refusal else e.identity.request_id for e in parsed(path, program)]


def requests(path, program=None):
    return [json.loads(value) for value in read_values(path, program)]


def test_a_row_may_have_a_period_or_be_a_change(write):
    table = write(
        "request_id,Period.From,Period.To,Period.Issue Day,Amends,changes.on,changes.cause,earned_income,period\n"
        "a,2026-01-16,2026-12-31,3,,,,1500,weekly\n"
        "b,,,,a,2026-04-06,violation,1900,\n"
    )
    first, second = requests(table, "p")
    assert first["period"] == {"from": "2026-01-16", "to": "2026-12-31", "issue_day": "3"}
    assert first["facts"] == {"earned_income": "1500", "period": "weekly"}
    assert second["changes"] == [{"on": "2026-04-06", "cause": "violation", "facts": {"earned_income": "1900"}}]
    assert (second["amends"], "facts" in second, fates(table, "p")) == ("a", False, ["a", "b"])


def test_a_table_gives_a_request_a_row_and_leaves_blank_cells_out(write):
    assert requests(write(CSV)) == [
        {
            "request_id": "ä-1",
            "program": "snap-ny",
            "as_of": "2026-03-10",
            "facts": {"household_size": "3", "earned_income": "2400.00"},
        },
        {"request_id": "b", "program": "snap-ny", "facts": {"household_size": "1"}},
    ]


HEADER, BODY = CSV.split("\n", 1)
VARIANTS = {
    **{encoding: CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "cp1252")},
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no final line end": CSV.rstrip(),
    "fenced": f"```csv\n{CSV}```\n",
    "ctrl-z": CSV + "\x1a",
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "sep line": "sep=|\n" + CSV.replace(",", "|"),
    "padded": CSV.replace(",", " , "),
    "quoted": "".join('"' + '","'.join(line.split(",")) + '"\n' for line in CSV.splitlines()),
    "blank rows": "\n,,,,\n" + CSV.replace("\n", "\n\n,,,,\n  \n"),
    "title": "Applications; March, 2026,,,,\nProgram:,SNAP\n\n" + CSV,
    "header case": "Request ID,PROGRAM, As Of ,HouseholdSize,Earned-Income\n" + BODY,
    "repeated header": CSV.replace("\nb,", f"\n\ufeff{HEADER}\nb,"),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CSV.splitlines())),
    "text formula": CSV.replace(",3,", ',="3",'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_untidy_table_gives_the_clean_files_requests(write, variant):
    assert list(read_values(write(VARIANTS[variant], "untidy.csv"))) == list(read_values(write(CSV)))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("request_id", "name"), [("1", "O\u2019Brien"), ("ID3", "José"), ("2", "Pe\x01ña")])
def test_an_accent_is_read_in_a_short_row(write, encoding, request_id, name):
    (row,) = requests(write(f"request_id,name\n{request_id},{name}".encode(encoding)))
    assert row == {"request_id": request_id, "facts": {"name": name}}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_may_come_late(write, encoding):
    start = b"request_id,name\n" + b"a,%s\n" % (b"x" * 1000) * 300
    assert requests(write(start + "b,José\n".encode(encoding)))[-1]["facts"] == {"name": "José"}


def test_the_start_of_a_table_gives_its_encoding_and_a_later_row_in_another_is_refused_alone(write, monkeypatch):
    for size in range(21, 27):  # some of these end inside a character
        monkeypatch.setattr("decisis.inputs.text.START_BYTES", size)
        data = "request_id,name\n办公室,1\nb,2\n".encode() + "c,José\nd,3\n".encode("cp1252")
        assert fates(write(data), "p") == ["办公室", "b", "MALFORMED_INPUT", "d"]


@pytest.mark.parametrize("layout", [b"%s\n%s\n", b"[%s, %s]"])
def test_a_json_request_with_damaged_utf_8_is_refused_alone(write, layout):
    damaged, whole = parsed(write(layout % (A.encode().replace(b"note", b"n\xf3te"), B.encode())))
    assert ("not valid UTF-8" in damaged.refusal.message, whole.refusal) == (True, None)


def test_columns_reach_claims_records_and_the_legacy_result(write):
    header = "id,Expected Cabin,facts.home.Zip,legacy_result.outcome,claims,expected.benefit,humanize_config.enabled"
    assert requests(write(f'{header}\n7,economy,10001,eligible,"{{""a"": 1}}",5,FALSE\n'), "p") == [
        {
            "request_id": "7",
            "expected_cabin": "economy",
            "facts": {"home": {"Zip": "10001"}},
            "legacy_result": {"outcome": "eligible"},
            "claims": {"a": 1},
            "humanize_config": {"enabled": False},
            "program": "p",
        }
    ]


def test_a_header_in_camel_case_is_kept_as_it_is(write):
    assert requests(write("request_id,caseID\na,7\n"))[0]["facts"] == {"caseID": "7"}


def test_a_quoted_cell_may_hold_line_breaks_and_delimiters(write):
    (row,) = requests(write('request_id,question,income\na,"One,\r\n""two""","2,500.00"\n'))
    assert (row["question"], row["facts"]) == ('One,\n"two"', {"income": "2,500.00"})


@pytest.mark.parametrize(
    ("row", "code", "cause"),
    [
        ("x,2,500,1", "MALFORMED_INPUT", "3 cells, but this row has 4"),
        ("x,2,500,", "MALFORMED_INPUT", "3 cells, but this row has 4"),
        ("x,2", "MALFORMED_INPUT", "3 cells, but this row has 2"),
        ('x,"2,1', "MALFORMED_INPUT", "not closed"),
        ("x,1," + "9" * 3 * REQUEST_BYTES, "LIMIT_EXCEEDED", "256 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_stops_no_other_and_parse_refuses_it_for_the_same_cause(write, row, code, cause):
    path = write(f'request_id,income,rent\na,1,2\n{row}\nb,"3",4\nc,5,6\n')
    assert fates(path, "p") == ["a", code, "b", "c"]
    envelope = parsed(path, "p")[1]
    message = envelope.refusal.message
    assert (message.startswith("Line 3: "), cause in message, envelope.identity.request_id) == (True, True, "x")


def test_a_row_whose_tenant_is_uncertain_is_not_filed_under_the_default_one(write):
    (envelope,) = parsed(write("request_id,income,tenant\na,2,500,erie\n"), "p")
    assert (envelope.identity.request_id, envelope.identity.tenant) == ("a", "")


@pytest.mark.parametrize("header", ["request_id,income,Income", "request_id,facts.a,facts.a.b"])
def test_a_repeated_column_is_refused(write, header):
    assert fates(write(f"{header}\na,1,2\n"), "p") == ["DUPLICATE_KEY"]


def test_rows_with_no_id_column_get_ids_from_their_content(write):
    first, second, again = fates(write("Households\nsize,income\n1,5\n2,5\n1,5\n"), "p")
    assert (again, first == second, first[:4]) == (f"{first}-2", False, "row-")


@pytest.mark.parametrize("name", ["input", "input.json", "input.jsonl", "input.csv"])
@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}\n{C}\n",
        f"\ufeff\r\n{A}\r\n\r\n{B}\r\n{C}",
        f"{A}\n{B}\n{C}\n".encode("utf-16"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(ROWS, indent=0),
        f"[\n{A},\n{B},\n{C},\n]\n",
        "\n".join(json.dumps(row, indent=1) for row in ROWS),
    ],
    ids=range(8),
)
def test_every_layout_of_json_gives_the_same_requests(write, text, name):
    assert requests(write(text, name)) == ROWS


def test_a_line_that_needs_nothing_passes_byte_for_byte(write):
    lines = [b'{ "program":"p",  "request_id" : "a", "facts": {"x": 1.50} }', b'{"request_id": "\xff"', b"[1]", b"oops"]
    assert list(read_values(write(b"\n".join(lines)), "other")) == lines


@pytest.mark.parametrize("cut", range(1, len(A)))
def test_a_line_cut_anywhere_takes_no_other_with_it(write, cut):
    assert fates(write(f"{A[:cut]}\n{B}\n{C}\n")) == ["MALFORMED_INPUT", "b", "c"]
    assert fates(write(f"[\n{A[:cut]}\n{B},\n{C}\n]")) == ["MALFORMED_INPUT", "b", "c"]


def test_an_array_that_is_cut_short_does_not_pass_unseen(write):
    assert fates(write(f"[{A}, 5, {B},")) == ["a", "MALFORMED_INPUT", "b", "MALFORMED_INPUT"]
    assert "cut short" in parsed(write(f"[{A}"))[-1].refusal.message


def test_an_array_on_one_line_may_be_far_longer_than_a_request(write):
    rows = [{"request_id": str(n), "program": "p", "question": '\\"},{' * (n + 500)} for n in range(300)]
    assert requests(write(json.dumps(rows))) == rows


@pytest.mark.parametrize("layout", ["{}\n{}\n{}", "[{},{},{}]"])
def test_an_oversized_request_is_refused_and_still_fits_in_a_message(write, layout):
    path = write(layout.format(A, json.dumps({"request_id": "big", "question": "x" * 4 * REQUEST_BYTES}), C))
    assert fates(path) == ["a", "LIMIT_EXCEEDED", "c"]
    assert max(map(len, read_values(path))) == REQUEST_BYTES + 1


def test_a_test_case_is_a_request_once_the_program_is_given(write):
    line = '{"id": "c-1", "as_of": "2026-01-01", "note": "n", "facts": {"x": 1.10}, "expected": {"a": 1}}'
    assert list(read_values(write(line), "p")) == [
        b'{"request_id":"c-1","as_of":"2026-01-01","facts":{"x": 1.10},"program":"p"}'
    ]


def test_filling_in_the_program_does_not_hide_a_repeated_key(write):
    assert fates(write('{"request_id": "a", "facts": {}, "facts": {"x": 1}}'), "p") == ["DUPLICATE_KEY"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04rest", "no sound Excel workbook"),
        (b"\x01\x02\x00\x03\x04", "nor a table"),
        ("a,b\n1,2", "--program"),
    ],
)
def test_a_file_that_holds_no_requests_is_a_usage_error(write, content, cause):
    with pytest.raises(UsageError, match=cause):
        list(read_values(write(content)))


def test_a_missing_file_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*No such file"):
        list(read_values(tmp_path / "absent.csv"))


@pytest.mark.timeout(20)
@pytest.mark.parametrize("text", [f"{A}\n", "request_id,program\na,p\n"])
def test_a_request_on_a_pipe_is_given_before_the_pipe_closes(monkeypatch, text):
    readable, writable = os.pipe()
    with open(readable, "rb") as source, open(writable, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=source))
        sink.write(text.encode())
        assert json.loads(next(read_values("-")))["request_id"] == "a"


@pytest.mark.timeout(60)
@pytest.mark.parametrize("run", ["1", " ", '"', "\\", "{", "."])
def test_a_long_run_of_one_character_hangs_nothing(write, run):
    assert len(fates(write(f"{run * 200_000}x,b,c\n1,2,3\nrequest_id,b\n", "input.csv"), "p")) <= 3
    assert "a" in fates(write(f"[{run * 200_000}x\n{A}\n", "input.jsonl"))


@pytest.mark.exhaustive
def test_seeded_damage_to_any_format_gives_rows_or_a_usage_error(write):
    rng = random.Random(11)
    samples = [CSV, VARIANTS["quoted"], f"{A}\n{B}\n", json.dumps(ROWS, indent=1), json.dumps(ROWS), "facts,a\n{},1\n"]
    scraps = [*(bytes([byte]) for byte in b'"\\{}[],;\n\r\0\xff.'), b"\xef\xbb\xbf", b"[" * 2000, b"\\ud800", b"NaN"]
    seen = set()
    for _ in range(1500):
        data = bytearray(rng.choice(samples).encode(rng.choice(("utf-8", "utf-8", "utf-16"))))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice((0, 1, 7))] = rng.choice(scraps)
        with suppress(UsageError):
            seen.update(fates(write(bytes(data)), rng.choice((None, "p"))))
    assert seen >= {"a", "b", "MALFORMED_INPUT", "INVALID_REQUEST", "LIMIT_EXCEEDED"}


@pytest.mark.parametrize("heading", ["As Of Date", "as_of_date", "asOfDate", "AS-OF DAY"])
def test_a_column_for_the_date_is_read_as_as_of(write, heading):
    assert requests(write(f"request_id,{heading}\na,2026-03-10\n")) == [{"request_id": "a", "as_of": "2026-03-10"}]
    assert fates(write(f"request_id,as_of,{heading}\na,2026-03-10,2026-04-10\n"), "p") == ["DUPLICATE_KEY"]


@pytest.mark.parametrize("heading", ["Tenant ID", "tenantId", "Tenant Name", "Tennant"])
def test_a_column_that_may_be_the_tenant_is_refused_and_filed_under_none(write, heading):
    rows = parsed(write(f"request_id,{heading}\na,albany\nb,albany,1\n"), "p")
    assert [(row.refusal.reason_code, row.identity.tenant) for row in rows] == [("UNKNOWN_FIELD", "")] * 2


@pytest.mark.parametrize("headings", ["facts.tenant_id,is_tenant", "tenant,tenant_id", "tenant_age,metadata.Tenant ID"])
def test_a_fact_about_a_tenant_is_still_a_fact(write, headings):
    assert fates(write(f"request_id,{headings}\na,1,2\n"), "p") == ["a"]


def test_extra_columns_are_named_as_metadata_by_a_flag_or_a_heading(write):
    path = write('request_id,size,Case Worker,metadata.Desk No.,metadata\na,2,Zoë,4,"{""x"": ""y""}"\nTotal,2,Zoë,,\n')
    row, total = map(json.loads, read_values(path, None, ["case_worker"]))
    assert (row["facts"], row["metadata"]) == ({"size": "2"}, {"Case Worker": "Zoë", "Desk No.": "4", "x": "y"})
    assert total["metadata"] == {"Case Worker": "Zoë"}


def test_extra_fields_of_json_are_named_as_metadata_and_no_id_changes(write):
    path = write('{"facts": {"size": 2}, "batch": 1.50, "note": null, "metadata": {"a": "b"}}')
    (row,) = map(json.loads, read_values(path, "p", ["Batch", "note"]))
    assert row.pop("metadata") == {"a": "b", "batch": "1.50", "note": None}
    assert row == {"request_id": requests(path, "p")[0]["request_id"], "facts": {"size": 2}, "program": "p"}


@pytest.mark.parametrize(("name", "cause"), [("Notez", 'The nearest is "Notes"'), ("As Of Date", "request's as_of")])
def test_metadata_must_name_a_column_that_is_no_request_field(write, name, cause):
    with pytest.raises(UsageError, match=cause):
        list(read_values(write("request_id,Notes,As Of Date\n"), "p", [name]))


@pytest.mark.parametrize("field", ['"asOf": "today"', '"effective": "2026-01-01"', '"tips": 9000', '"veteran": true'])
def test_a_test_case_does_not_drop_a_misspelt_field_or_a_stray_fact_as_a_note(write, field):
    assert fates(write(f'{{"id": "c", {field}, "expected": {{"a": 1}}}}'), "p") == ["UNKNOWN_FIELD"]


@pytest.mark.parametrize(
    "table",
    [
        *(f"request_id,size\na,3\nb,1\n{label},4" for label in ("Total", "TOTALS:", "Erie Total", "Total (2)", "Sum")),
        "request_id,size,income\na,3,5\nb,1,5\nAverage,2",
        ",request_id,size\n0,a,3\n1,b,1\n2,Grand Total,4",
        "subject_id,size\na,3\nb,1\nErie Total,4",
        "metadata.name,request_id,size,region\nAnn,71,3,nyc\nTotal,72,1,nyc\nTotal,2,4,",
        ",size\n0,3\n1,1\nTotal,4",
        "metadata.name,size\na,3\nb,1\nAverage,2",
        "name,size\na,3\nb,1\nTotal,4",
        "name,size,region\na,3,nyc\nb,1,nyc\nMean,2,",
        'size,income,region\n3,"$2,400.50",nyc\n1,900,nyc\n4,"$3,300.50",',
    ],
)
def test_a_row_of_totals_is_refused_as_one(write, table):
    *households, total = parsed(write(table), "p")
    assert [each.refusal for each in households] == [None, None]
    assert "is a total of others" in total.refusal.message


@pytest.mark.parametrize(
    "table",
    [
        "size,income\n1,500\n1,500\n2,1000",
        "size,income,region\n1,500,nyc\n1,500,nyc\n2,1000,nyc",
        "size,income,region\n1,500,nyc\n1,500,nyc\n2,900,",
        "disability,income\npartial,500\ntotal,700",
        "employer,request_id\nTotal Wine,a",
        "question\nTotal income limit?",
    ],
)
def test_a_household_is_not_taken_for_a_total(write, table):
    assert [each.refusal for each in parsed(write(table), "p") if each.refusal] == []


@pytest.mark.parametrize(("header", "row"), [("size\n", "{}\n"), ("", '{{"facts": {{"size": {}}}}}\n')])
def test_identical_rows_get_ids_of_their_own_that_sorting_or_adding_rows_does_not_change(write, header, row):
    first, grown = (fates(write(header + "".join(map(row.format, sizes))), "p") for sizes in ("1211", "31112"))
    assert (len(set(first)), set(first) < set(grown)) == (4, True)
