from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.decided import Evaluated
from schemas.enriched import Enriched
from schemas.envelope import Envelope, Origin
from schemas.evaluation import Evaluation
from stages.common.agreement import disagreement

V = "Your household is not eligible for SNAP."
R = "On March 10, 2026 your gross income is $4,875.25, which is $2,275.25 over the limit of $2,600 (SNAP-GROSS-TEST)."
N = "You can ask for a fair hearing."
TRUE = f"{V} {R} {N}"


def verdict_on(text, clauses=(V, R, N)):
    enriched = Enriched(text, template=TRUE, required=[V, N], clauses=list(clauses))
    origin = Origin("t:0:0", datetime.now(UTC), b"")
    return disagreement(Envelope(origin, evaluated=Evaluated(Evaluation("ineligible")), enriched=enriched))


@pytest.mark.parametrize(
    "text",
    [
        TRUE,
        f"{V}\n\n{N} {R}",
        f"Hello! We’re sorry. {V} Here's why: {R} Also, {N} I hope this helps.",
        f"¡Hola! {TRUE}",
    ],
)
def test_whole_clauses_in_any_order_with_courtesies_agree(text):
    assert verdict_on(text) is None


@pytest.mark.parametrize(
    "text",
    [
        TRUE.replace("not eligible", "eligible"),
        TRUE.replace("$4,875.25", "$4,875"),
        TRUE.replace("gross", "net"),
        TRUE.replace("over", "under"),
        TRUE.replace("March 10", "March 11"),
        TRUE.replace("SNAP-GROSS-TEST", "SNAP-NET-TEST"),
        f"{TRUE} $4,875.25 is less than or equal to $2,600.",
        f"It is false that {TRUE}",
        f"{TRUE} Your application is in.",
        f"Good news! {TRUE}",
        f"{V}? {R} {N}",
        f"{V}{R} {N}",
        f"{TRUE} {V}",
        f"{TRUE} \0",
        f"\u202e{TRUE}",
        f"{V} {R}",
        f"{N} {V} {R}",
        f"{'Hello. ' * 4}{TRUE}",
        "",
    ],
)
def test_a_changed_dropped_or_added_statement_disagrees(text):
    assert verdict_on(text)


def test_a_draft_with_no_clauses_or_without_a_required_one_disagrees():
    assert verdict_on("Hello.", clauses=()) and verdict_on(f"{V} {R}", clauses=(V, R))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(TRUE)), st.text(min_size=1).filter(lambda text: text.strip(" \n")))
def test_nothing_can_be_inserted_anywhere(place, text):
    assert verdict_on(TRUE[:place] + text + TRUE[place:])
