"""Work is counted in calls, not timed. `python -m benchmarks.documents` times what a pattern does within one call."""

import random
import sys
from contextlib import suppress

import pytest

from schemas.errors import UsageError
from tests.support.markup import OPENINGS, PIECES


def calls(run):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        with suppress(UsageError):
            run()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.exhaustive
def test_four_times_the_text_takes_about_four_times_the_work(read, seed):
    chance = random.Random(seed)
    kind = chance.choice(["md", "html", "html", "txt"])
    opening, unit = chance.choice(OPENINGS[kind]), "".join(chance.sample(PIECES, chance.randint(1, 3)))
    small, large = (calls(lambda n=n: read(f"a.{kind}", f"{opening}{unit * (n // len(unit))}x")) for n in (1500, 6000))
    assert large < 6 * small, (kind, opening, unit)


def test_a_cell_that_spans_a_billion_places_costs_no_more_than_one_that_spans_two(read):
    page = "<table><tr><th>A<th>B<tr><td colspan={0} rowspan={0}>x<tr></table>".format
    assert read("a.html", page(999_999_999)) == read("a.html", page(2))
    assert calls(lambda: read("a.html", page(999_999_999))) < 1.1 * calls(lambda: read("a.html", page(2)))
