"""What a case over time is paid, and how an amendment changes that. Months that are alike share a sentence."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import groupby

from rules.replies.templates import figures
from rules.replies.templates.reading import Template
from schemas.evaluation import Evaluation

PHRASES = (
    *("paid_in", "paid_from", "unpaid_in", "unpaid_from"),
    *("adjusted_in", "adjusted_from_to", "not_adjusted", "overpaid", "underpaid"),
)
_MOST_RUNS = 4


def sentences(evaluation: Evaluation, stated: str, currency: str, phrases: Mapping[str, Template]) -> Iterator[str]:
    """`stated` is the monthly amount that the reply has already given, and so does not repeat."""

    def say(phrase: str, first: str = "", last: str = "", **amounts: str) -> str:
        values = {name: figures.to_the_cent(amount, currency, phrases) for name, amount in amounts.items()}
        values |= {name: figures.month(month, phrases) for name, month in (("from", first), ("to", last)) if month}
        return phrases[phrase].fill(values)

    said = []
    if evaluation.overpaid is None:
        paid = runs((each["month"], each["amount"]) for each in evaluation.payments)
        usual = next((at for at, (_, _, (amount,)) in enumerate(paid[:2]) if amount == Decimal(stated)), None)
        if usual == 1 and paid[0][0] != paid[0][1]:  # nothing else would say when the first amount ends
            usual = None
        for first, last, (amount,) in (run for at, run in enumerate(paid) if at != usual):
            phrase = f"{'paid' if amount else 'unpaid'}_{'in' if first == last else 'from'}"
            said.append(say(phrase, first, amount=f"{amount:f}"))
    else:
        for first, last, (was, now) in runs((a["month"], a["was"], a["now"]) for a in evaluation.adjustments):
            phrase = "adjusted_in" if first == last else "adjusted_from_to"
            said.append(say(phrase, first, last, was=f"{was:f}", now=f"{now:f}"))
        said = said or [say("not_adjusted")]
    yield from said[:_MOST_RUNS]
    if len(said) > _MOST_RUNS:
        yield say("more_items")
    for phrase, total in (("overpaid", evaluation.overpaid), ("underpaid", evaluation.underpaid)):
        if total and Decimal(total):
            yield say(phrase, amount=total)


def runs(months: Iterable[tuple[str, ...]]) -> list[tuple[str, str, tuple[Decimal, ...]]]:
    """The first and last month of each unbroken stretch with the same amounts."""

    def alike(numbered: tuple[int, tuple[str, ...]]) -> tuple[int, tuple[Decimal, ...]]:
        at, (month, *amounts) = numbered
        return int(month[:4]) * 12 + int(month[5:7]) - at, tuple(map(Decimal, amounts))

    groups = (([row[0] for _, row in rows], amounts) for (_, amounts), rows in groupby(enumerate(months), alike))
    return [(names[0], names[-1], amounts) for names, amounts in groups]
