"""When a rollout's figures let it answer more requests."""

import pytest

from decisis.operations.rollout.figures import Figures, Place
from tests.decisis.runtime.test_rollout_state import Log


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        (Figures(), "0 comparisons, fewer than the minimum sample of 100"),
        (Figures(99), "99 comparisons"),
        (Figures(100, expected=100), None),
        (Figures(100, 2, differences=[Place("NET", False, "a")]), "most start at NET"),
        (Figures(100, not_compared=1), None),
        (Figures(100, not_compared=2), "2 decisions were not compared"),
        (Figures(100, 1, not_compared=1), "1 decisions were not compared"),
    ],
)
def test_a_promotion_needs_enough_comparisons_and_few_enough_that_differ_or_could(figures, said):
    log = Log()
    log.start("r", "2", min_sample=100, threshold="1")
    objection = figures.objection(log.state.rollouts["r"].terms, Figures())

    assert objection is None if said is None else said in objection
