"""The documented questions as reports. tests/e2e/console/test_auditor.py runs them."""

from decisis.operations.audit.questions import questions
from tests.support.staff import staff
from tests.support.trail import QUERIES


def test_the_manual_prints_the_very_queries_that_the_reports_run():
    """To add or change one, edit decisis/operations/audit/questions.sql, and copy it to docs/audit-sql.md."""
    assert {each.title: f"{each.sql}\n" for each in questions(staff("auditor"))} == QUERIES
