import json
import re
from html import unescape

import pytest

from decisis.cli.decide import decide
from schemas.errors import UsageError
from tests.support.replies import snap

YEAR = {"period": {"from": "2026-03-10", "to": "2027-02-28"}}


@pytest.fixture
def report(tmp_path):
    def write(*requests, name="sheet.html"):
        lines = (
            json.dumps({"request_id": f"r{at}", "subject_id": "case-7", **each}) for at, each in enumerate(requests)
        )
        (tmp_path / "in.jsonl").write_text("\n".join(lines))
        decide(tmp_path / "in.jsonl", report=tmp_path / name)
        assert (tmp_path / name).stat().st_mode & 0o077 == 0
        return (tmp_path / name).read_text("utf-8")

    return write


def words(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])).split())


def test_a_denial_is_worked_out_with_no_services_and_claims_no_proof(report, capfd):
    page = report(snap(earned_income="3373") | {"metadata": {"note": "<script>x</script>"}})
    text = words(page)
    assert text.startswith("Worksheet for case-7") and "Not stored." in text and "<script>" not in page
    assert "Primary reason gross_income : Categorical eligibility income limit (7 CFR 273.2(j)(2)" in text
    assert "3373 <= 3332 is false ($41 over)" in text and "earned_income_deduction 674.6" in text
    assert not re.search("Verified|matches its hash|Deciding it again|Record hash", text)
    assert json.loads(capfd.readouterr().out)["outcome"] == "ineligible"


def test_a_case_over_time_shows_its_payments_changes_and_adjustments(report):
    raise_ = {
        "on": "2026-04-12",
        "reported": "2026-07-20",
        "cause": "household_error",
        "facts": {"earned_income": 3400},
    }
    text = words(
        report(snap() | YEAR, {"program": "snap-ny", "as_of": "2026-07-20", "amends": "r0", "changes": [raise_]})
    )
    assert "Amends r0" in text and "Overpaid 988" in text and "Difference 2026-06 2026-09 494 0 -494" in text
    assert "2026-04-12 2026-07-20 2026-07-20 household_error earned_income = 3400.00" in text
    assert "Each month 2026-03 2026-03 345 2026-04 2026-09 494 2026-10 2027-02 527" in text


def test_the_input_is_never_overwritten_and_a_long_file_is_refused(report, tmp_path):
    with pytest.raises(UsageError, match=r"must end in \.html"):
        report(snap(), name="in.jsonl")
    with pytest.raises(UsageError, match="at most 100 requests"):
        report(*[snap()] * 101)
    assert not (tmp_path / "sheet.html").exists()
