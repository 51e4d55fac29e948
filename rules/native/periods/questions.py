"""What the engine asks a pack's `<overTime>` rules: each event, the records that it gives, and the results it reads."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

from schemas.over_time import Cause
from schemas.structure import Condition, FactType

OPENED = "PeriodOpened"
STARTED = "PaymentsStarted"
CHANGED = "ChangeReported"
UNREPORTED = "MonthUnreported"
AMENDED = "CaseAmended"


class Question(NamedTuple):
    description: str
    given: tuple[Condition, ...]
    needs: Mapping[str, FactType] = {}
    """The results that some rule must give."""
    takes: Mapping[str, FactType] = {}
    """Those that a rule may give."""


def questions(month: Iterable[Condition], currency: str) -> dict[str, Question]:
    """`month` is what rules may read of any month: the pack's outputs and facts that are single values."""

    def record(name: str, base: Iterable[Condition] = (), /, **kinds: Any) -> Condition:
        fields = {field.name: field for field in base}
        fields |= {each: Condition(each, kind, currency=currency) for each, kind in kinds.items()}
        return Condition(name, "RECORD", fields=tuple(fields.values()))

    def many(item: Condition) -> Condition:
        return Condition(item.name, "LIST", item=item)

    result = record("", month, eligible="BOOLEAN", amount="AMOUNT").fields
    period = record("period", first_day="DATE", last_day="DATE", issue_day="INTEGER", event="STRING")
    change = record("", [Condition("cause", "ENUM", values=get_args(Cause))], on="DATE", reported="DATE", acted="DATE")
    timing: dict[str, FactType] = {"takes_effect": "DATE", "corrected_from": "DATE"}
    before, after = record("before", result, unreported="BOOLEAN"), record("after", result)
    flags = dict.fromkeys(("has_new_facts", "is_corrected", "unreported"), "BOOLEAN")
    amounts = dict.fromkeys(("was", "now", "month_before"), "AMOUNT")
    states = dict.fromkeys(("is_mass_change", "in_period", "eligible"), "BOOLEAN")
    return {
        OPENED: Question(
            "A first request has a period.",
            (period, *(record(name, result, payment="AMOUNT") for name in ("first_month", "second_month"))),
        ),
        STARTED: Question(
            "A month is eligible, and the one before it was not, or is outside the period.",
            (period, record("this_month", result, first_day="DATE", number="INTEGER", **flags)),
            {"payment": "AMOUNT"},
            {"closed": "BOOLEAN"},
        ),
        CHANGED: Question(
            "The rules say when one change takes effect.",
            (period, record("change", change.fields), before, after),
            timing,
            {"unreported": "BOOLEAN"},
        ),
        UNREPORTED: Question("A month was issued without a change that is unreported.", (period, before, after)),
        AMENDED: Question(
            "An amendment's months are known, and the rules say what is owed.",
            (
                period,
                record("amendment", acted="DATE", effective="DATE", **amounts, **states),
                many(record("changes", change.fields, unreported="BOOLEAN", **timing)),
                many(record("months", first_day="DATE", was="AMOUNT", now="AMOUNT")),
            ),
            {"overpaid": "AMOUNT", "underpaid": "AMOUNT"},
            {"unsettled": "LIST"},
        ),
    }
