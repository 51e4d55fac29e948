"""Each shipped pack and library pins what it imports or calls."""

from datetime import date

import pytest

from rules.imports import LIBRARIES, SHIPPED
from rules.tools.checking import check, packs_in


@pytest.mark.parametrize("folder", [*packs_in(LIBRARIES), *packs_in(SHIPPED)], ids=lambda folder: folder.name)
def test_it_is_clean_under_a_strict_check(folder):
    """A pin is no part of a hash, so the pins that this prints can all be pasted at once."""
    report = check(folder, date(2026, 3, 10))
    findings = [f"{folder / each.file}:{each.line}: {each.message}" for each in (*report.errors, *report.warnings)]
    if findings:
        pytest.fail("\n".join(findings), pytrace=False)
