from datetime import datetime

import pytest

from rules.last_day import days_left, running_out
from schemas.structure import Structure

PACK = Structure("aid", "1", "condition-event-rule", timezone="America/New_York", last_day="2026-12-31")


@pytest.mark.parametrize(
    ("now", "left", "words"),
    [
        ("2026-10-02T03:59Z", 91, None),
        ("2026-10-02T04:00Z", 90, "aid 1 runs out on 2026-12-31, in 90 days"),
        ("2027-01-01T04:59Z", 0, "aid 1 runs out on 2026-12-31, today"),
        ("2027-01-01T05:00Z", -1, "aid 1 ran out on 2026-12-31"),
    ],
)
def test_the_warning_begins_90_days_before_the_last_day_in_the_packs_time_zone(now, left, words):
    warning = running_out(PACK, datetime.fromisoformat(now))
    assert (days_left(PACK, datetime.fromisoformat(now)), warning and warning.partition(". ")[0]) == (left, words)


def test_a_pack_with_no_last_day_never_runs_out():
    assert running_out(Structure("aid", "1", "cer"), datetime.fromisoformat("9000-01-01T00:00Z")) is None
