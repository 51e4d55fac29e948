"""How `decisis dlq` prints letters, and what came of a replay or a discard."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from decisis.cli.output import json_bytes, progress
from schemas.jsonio import dumps

if TYPE_CHECKING:
    from decisis.operations.dlq.letters import DeadLetterDetails

ROWS = 50
_SHOWN_BYTES = 4096


def print_outcomes(
    doing: str, start: Callable[[Callable[[int], None]], Iterator[Any]], as_json: bool
) -> tuple[Counter[str], int]:
    """Prints outcomes without holding them all, even if the work breaks off. Returns their counts, and the sends."""
    from decisis.operations.dlq.prediction import kind_of

    counts: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    shown: dict[str, list[Any]] = {}
    advance: Callable[[int], object] = int
    selected, sent, out, finished = 0, 0, sys.stdout.buffer, False
    try:
        with ExitStack() as held:

            def begin(total: int) -> None:
                nonlocal selected, advance
                selected, advance = total, held.enter_context(progress(doing, total))

            for outcome in start(begin):
                foreseen = getattr(outcome, "predicted", None)
                kind = kind_of(foreseen, outcome.detail) if foreseen else outcome.result
                if as_json:
                    out.write((b",\n" if counts else b'{"letters":[\n') + json_bytes(outcome))
                elif len(alike := shown.setdefault(kind, [])) < ROWS:
                    result = f"{foreseen} (predicted)" if foreseen else outcome.result
                    alike.append((outcome.receipt, outcome.request_id, result, outcome.detail))
                if foreseen:
                    predicted[kind] += 1
                counts[outcome.result] += 1
                sent += getattr(outcome, "sent", False)
                advance(1)
        finished = True
    finally:
        if as_json and (counts or finished):
            out.write(b"\n]," if counts else b'{"letters":[],')
            totals = {"selected": selected, "counts": dict(counts)} | (
                {"predicted": dict(predicted)} if predicted else {}
            )
            out.write(dumps(totals)[1:] + b"\n")
        elif counts:
            rows = [row for group in shown.values() for row in group]
            print_by_receipt(("receipt", "request_id", "result", "detail"), rows)
            tally = ", ".join(f"{count} {result.replace('_', ' ')}" for result, count in counts.items())
            more = " --json lists them all." if counts.total() > len(rows) else ""
            print(f"{selected} selected: {tally}.{more}")
            if predicted:
                print(f"Predicted: {', '.join(f'{count} {kind}' for kind, count in predicted.most_common())}.")
        elif finished:
            print("No dead letters match.")
    return counts, sent


def print_by_receipt(columns: tuple[str, ...], rows: Iterable[Iterable[object]]) -> None:
    """Not a boxed table, which would fold the receipt: it has to be copied whole."""
    cells = [columns, *([one_line(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_letter(found: "DeadLetterDetails") -> None:
    for name, value in (found.row | {"channel": found.first.channel}).items():
        if value != "" and value is not False:
            print(f"{name:<15} {one_line(value)}")
    for answer in found.last.answers:
        print(f"{'gateway call':<15} {one_line(f'{answer.call.source}: {answer.status} {answer.detail}')}")
    if found.first.key_base64 is not None:
        _print_bytes("Key", found.first.key_base64)
    for name, header in found.first.origin("").headers.items():
        if header is not None:
            _print_bytes(f"Header {one_line(name)}", header)
    _print_bytes("Original", found.first.as_sent)
    if found.last.as_sent != found.first.as_sent:
        _print_bytes("Latest correction, which a replay sends", found.last.value_base64)
    elif found.last.value_base64 != found.first.as_sent:
        _print_bytes("The request in it, which a replay sends", found.last.value_base64)
    print("\nHistory")
    for event in found.history:
        rest = (
            f"{name}={one_line(value)}" for name, value in event.items() if name not in ("at", "event") and value != ""
        )
        print(f"  {one_line(event['at'])}  {one_line(event['event']):<10} {' '.join(rest)}")


def _print_bytes(title: str, value: bytes | None) -> None:
    if value is None:
        print(f"\n{title}: the record had no value")
        return
    part = f", the first {_SHOWN_BYTES} here; --output writes all" if len(value) > _SHOWN_BYTES else ""
    print(f"\n{title} ({len(value)} bytes{part})")
    for line in value[:_SHOWN_BYTES].decode(errors="backslashreplace").split("\n"):
        print(f"  {one_line(line)}")


def one_line(value: object) -> str:
    """One line, with an escape for each character that is unseen, moves the cursor or turns the text round."""
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%FT%T}Z"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(value))


def print_array(rows: Iterable[dict[str, Any]]) -> None:
    count = 0
    for count, row in enumerate(rows, 1):
        sys.stdout.buffer.write((b"[\n" if count == 1 else b",\n") + json_bytes(row))
    sys.stdout.buffer.write(b"\n]\n" if count else b"[]\n")
