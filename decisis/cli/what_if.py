"""Printing a what-if for a person."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from decisis.cli.chart import bars
from decisis.cli.output import plain
from decisis.operations.what_if.run import Change, Point, WhatIf
from rules.replies.templates.figures import money
from schemas.jsonio import as_text

_MOST_CHANGES = 10


def what_if_lines(found: WhatIf) -> Iterator[str]:
    now, nearest = found.now, found.nearest
    yield plain(f"{found.fact} is {_value(found, now.value)}: {_result(found, now)}.")
    if nearest:
        yield plain(f"The outcome changes at {_value(found, nearest.value)}{_gap(found)}: {_result(found, nearest)}.")
    elif found.type in ("BOOLEAN", "ENUM"):
        yield "No other value changes the outcome."
    else:
        least, most = (_value(found, each) for each in found.searched)
        yield f"None of the {found.tried:,} values tried, from {least} to {most}, changes the outcome."
    if not found.complete:
        yield "The search stopped at its limit of work, so it may have missed a change."
    yield from (plain(_change(found, change)) for change in found.changes[:_MOST_CHANGES])
    if len(found.changes) > _MOST_CHANGES:
        yield f"--json lists {len(found.changes) - _MOST_CHANGES:,} more changes."
    yield ""
    yield plain(f"{found.benefit or 'The outcome'} against {found.fact}:")
    cliffs = [change.after for change in found.changes if "cliff" in change.kinds]
    rows = []
    for point in found.chart:
        marks = "  ◀ cliff" * (point in cliffs) + "  ◀ now" * (point == found.now or _is_now(found, point))
        size = Decimal(point.benefit or 0) if found.benefit else int(point.outcome == "eligible")
        rows.append((_value(found, point.value), size, _result(found, point) + marks))
    yield from bars(rows, 30 if found.benefit else 3)


def _is_now(found: WhatIf, point: Point) -> bool:
    return _value(found, point.value) == _value(found, found.now.value)


def _value(found: WhatIf, value: Any) -> str:
    if value is None:
        return "not known"
    if found.type == "DECIMAL" and "." in value:
        return str(value).rstrip("0").removesuffix(".")
    return money(value, found.currency) if found.type == "AMOUNT" else as_text(value)


def _result(found: WhatIf, point: Point) -> str:
    parts = [point.outcome]
    if point.benefit and Decimal(point.benefit):
        parts.append(money(point.benefit, found.benefit_currency) if found.benefit_currency else point.benefit)
    parts += [f"without {', '.join(point.left_out)}"] if point.left_out and point.outcome != "ineligible" else []
    parts += [f"missing {point.missing[0]}{' and more' * (len(point.missing) > 1)}"] if point.missing else []
    return ", ".join(parts)


def _gap(found: WhatIf) -> str:
    if found.nearest is None or found.type not in ("AMOUNT", "DECIMAL", "INTEGER") or found.now.value in (None, "none"):
        return ""
    gap = Decimal(found.nearest.value) - Decimal(found.now.value)
    return f", which is {_value(found, f'{abs(gap):f}')} {'less' if gap < 0 else 'more'}"


def _change(found: WhatIf, change: Change) -> str:
    before, after = change.before, change.after
    what = "A cliff" if "cliff" in change.kinds else "A change"
    values = f"{_value(found, before.value)} to {_value(found, after.value)}"
    return f"  {what} from {values}: {_result(found, before)} → {_result(found, after)}"
