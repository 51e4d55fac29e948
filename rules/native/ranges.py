"""Decides a case again at every combination of the ends of the provisional figures that it read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import product
from typing import Any

from msgspec.structs import replace

from rules.native.table_rows import Row
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.jsonio import as_text
from schemas.names import clipped
from schemas.outside import Need
from schemas.parts import Notice
from schemas.structure import Condition

MAX_FIGURES = 6
_MOST_NAMED = 5
_OUTCOME = "the outcome"

Ends = Mapping[Row, int]
Decide = Callable[[Ends], tuple[Evaluation | Need, list[Row]]]
"""The result with these rows at these ends, and the provisional rows that it read."""

_Award = dict[str, tuple[Any, Condition | None]]
"""The outcome and each part of what is awarded, by name, with its description."""


class _Unbounded(Exception):
    """The ends cannot all be tried."""


class _Asks(Exception):
    def __init__(self, need: Need) -> None:
        self.need = need


def doubt(
    stand_in: Evaluation, figures: Sequence[Row], decide: Decide, awarded: Sequence[Condition], secret: set[str]
) -> tuple[str, list[Notice]] | Need | None:
    """Why the case needs review, and its warnings. `None` if the result is the same at every end.

    A row of a table in `secret` is named without its keys.
    """
    usual = _award(stand_in, awarded)
    try:
        tried = {frozenset(ends.items()): award for ends, award in _at_ends({}, figures, decide, awarded)}
    except _Asks as asks:
        return asks.need
    except _Unbounded as unbounded:
        rows, effect = list(dict.fromkeys(figures)), str(unbounded)
    else:
        if all(award == usual for award in tried.values()):
            return None
        read = dict.fromkeys(row for ends in tried for row, _ in sorted(ends, key=lambda each: each[0].span))
        rows = sorted([row for row in read if _matters(row, tried)] or read, key=lambda row: (row.table, row.texts))
        effect = f"Within that range, {_spread([usual, *tried.values()])}."
    names = [(row.table if row.table in secret else row.name, row.provisional) for row in rows[:_MOST_NAMED]]
    named = " ".join(f"The figure {name} is provisional. {why}" for name, why in dict.fromkeys(names))
    warnings = dict.fromkeys(row.warning for row in rows)
    return f"{named} {effect}", [Notice(code=WarningCode.PROVISIONAL_FIGURE, message=each) for each in warnings]


def for_review(result: Evaluation, stand_in: Evaluation, reason: str, warnings: list[Notice]) -> Evaluation:
    """`result` is `stand_in`, unless the pack itself stopped for review."""
    return replace(
        result,
        outcome="needs_review",
        outputs=stand_in.outputs,
        warnings=warnings + result.warnings,
        review_reason=" ".join(filter(None, (result.review_reason, reason))),
    )


def _at_ends(
    fixed: Ends, figures: Sequence[Row], decide: Decide, awarded: Sequence[Condition]
) -> Iterator[tuple[Ends, _Award]]:
    """A run at one end may read a figure that the others do not, and is then split again."""
    open_rows = [row for row in dict.fromkeys(figures) if row not in fixed]
    if any(row.ends is None for row in open_rows):
        raise _Unbounded("The pack gives no range for it, so its effect on the result is not known.")
    if len(fixed) + len(open_rows) > MAX_FIGURES:
        raise _Unbounded(f"The result reads more than {MAX_FIGURES} such figures, so their effect is not known.")
    for choice in product((0, 1), repeat=len(open_rows)):
        ends = {**fixed, **dict(zip(open_rows, choice, strict=True))}
        try:
            result, read = decide(ends)
        except Refused as refusal:
            if refusal.code is ReasonCode.LIMIT_EXCEEDED:
                raise
            raise _Unbounded("At one end of that range the case cannot be decided.") from None
        if isinstance(result, Need):
            raise _Asks(result)
        if all(row in ends for row in read):
            yield ends, _award(result, awarded)
        else:
            yield from _at_ends(ends, read, decide, awarded)


def _matters(row: Row, tried: Mapping[frozenset[tuple[Row, int]], _Award]) -> bool:
    pairs = ((award, tried.get(ends - {(row, 0)} | {(row, 1)})) for ends, award in tried.items() if (row, 0) in ends)
    return any(low != high for low, high in pairs)


def _award(result: Evaluation, awarded: Sequence[Condition]) -> _Award:
    award: _Award = {_OUTCOME: (result.outcome, None)}
    for output in awarded:
        award.update(_parts(output.name, result.outputs.get(output.name), output))
    return award


def _parts(name: str, value: Any, shape: Condition) -> Iterator[tuple[str, tuple[Any, Condition]]]:
    if type(value) is dict:
        for field in shape.fields:
            yield from _parts(f"{name}.{field.name}", value.get(field.name), field)
    elif type(value) is list and shape.item and shape.item.fields:
        for at, item in enumerate(value):
            yield from _parts(f"{name}[{item.get(shape.key, at)}]", item, shape.item)
    elif value is not None:
        yield name, (value, shape)


def _spread(awards: list[_Award]) -> str:
    """What differs, and between which values."""
    said = []
    for name in dict.fromkeys(name for award in awards for name in award):
        found = [award[name] for award in awards if name in award]
        texts, shape = list(dict.fromkeys(as_text(value) for value, _ in found)), found[0][1]
        if len(texts) < 2:
            continue
        if shape and shape.type in ("AMOUNT", "DECIMAL", "INTEGER") and all(text[-1].isdigit() for text in texts):
            least, *_, most = (_figure(text, shape) for text in sorted(texts, key=Decimal))
            said.append(f"{name} is from {least} to {most}")
        else:
            said.append(f"{name} is {' or '.join(map(clipped, texts))}")
    more = [f"{len(said) - _MOST_NAMED} more results differ"] * (len(said) > _MOST_NAMED)
    return ", and ".join(said[:_MOST_NAMED] + more) or "the outputs differ"


def _figure(text: str, shape: Condition) -> str:
    if shape.type != "AMOUNT":
        return text
    return f"${Decimal(text):,}" if shape.currency == "USD" else f"{Decimal(text):,} {shape.currency}"
