"""`decisis dlq`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decisis.cli.options import (
    STANDARD,
    DryRun,
    JsonFlag,
    OnlyProgram,
    OnlyTenant,
    Operator,
    Reason,
    Since,
    Until,
)
from decisis.cli.output import json_bytes, note, print_json, print_table, progress
from decisis.operations.access import local_actor
from infra.local.files import private_file
from infra.settings import Settings
from schemas.codes import ReasonCode
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.limits import REQUEST_BYTES

if TYPE_CHECKING:
    from decisis.operations.dlq.letters import DeadLetterDetails

app = typer.Typer(help="Dead letters: the requests that were refused.")

_ROWS = 50
_SHOWN_BYTES = 4096
_ID_HELP = "A receipt, or a request_id or trace_id that names one letter."

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=_ID_HELP)]
Stage = Annotated[str | None, typer.Option(help="Only letters that this stage refused.")]
Code = Annotated[str | None, typer.Option("--reason-code", metavar="CODE", help="Only this reason code.")]
Field = Annotated[str | None, typer.Option(help="Only letters with this field at fault.")]
Value = Annotated[str | None, typer.Option(help="Only letters with this value at fault.")]
Limit = Annotated[int | None, typer.Option(min=1, help="At most this many letters.")]
Timeout = Annotated[float, typer.Option(min=0, help="Stop waiting once nothing has moved for this many seconds.")]


@app.command("list")
def list_waiting(
    stage: Stage = None,
    reason_code: Code = None,
    field: Field = None,
    value: Value = None,
    tenant: OnlyTenant = None,
    program: OnlyProgram = None,
    since: Since = None,
    until: Until = None,
    status: Annotated[
        str,
        typer.Option(help="Any of open, parked, discarded, returned, superseded and resolved, with commas; or all."),
    ] = "open,parked",
    group_by: Annotated[
        list[str] | None,
        typer.Option(help="Count by any of stage, reason, field, value, tenant, program, status, day and hour."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"The most rows. Without --json, {_ROWS} letters.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the letters that are waiting, the latest first, or count them by group. Times are of the last failure."""
    from decisis.operations.dlq.letters import count_letters, list_letters
    from decisis.operations.dlq.selection import STATUSES, Selection

    statuses = STATUSES if status == "all" else _words([status])
    selection = Selection(tenant, program, since, until, (), stage, reason_code, statuses, limit, field, value)
    actor, settings, by = local_actor(), Settings.load(), _words(group_by or ["stage,reason,field,value"])
    if as_json:
        _print_array(
            count_letters(actor, settings, selection, by) if group_by else list_letters(actor, settings, selection)
        )
        return
    groups = count_letters(actor, settings, selection if group_by else replace(selection, limit=None), by)
    if not groups:
        print(f"No dead letters match (status: {status}).")
        return
    shown = groups if group_by else groups[:_ROWS]
    print_table(list(groups[0]), ([_cell(cell) for cell in group.values()] for group in shown))
    if len(shown) < len(groups):
        print(f"The largest {len(shown)} of {len(groups)} groups. --group-by shows all.")
    if not group_by:
        rows = list(list_letters(actor, settings, replace(selection, limit=limit or _ROWS)))
        columns = ("receipt", "status", "last_failed_at", "tenant", "program", "request_id", "reason_code", "attempts")
        _print_by_receipt(columns, ([row[name] for name in columns] for row in rows))
        if (total := sum(group["letters"] for group in groups)) > len(rows):
            print(f"The latest {len(rows)} of {total}. --limit shows more.")


@app.command()
def show(
    key: Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP)],
    tenant: OnlyTenant = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the original bytes to this new file, to correct them.")
    ] = None,
    last: Annotated[
        bool,
        typer.Option("--last", help="Write what a replay sends: the latest correction, or a framed request's JSON."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show one letter: its cause, its original and its history."""
    from decisis.operations.dlq.letters import show_letter

    if last and output is None:
        raise UsageError("--last says what --output writes. Give both.")
    if as_json and output == STANDARD:
        raise UsageError("--json and --output - would both write to standard output. Choose one.")
    found = show_letter(local_actor(), Settings.load(), key, tenant)
    original, tried = found.first.as_sent, found.last.as_sent
    if output is not None:
        _write_new(output, (found.last.value_base64 if last else original) or b"")
    if as_json:
        print_json(
            found.row
            | {"channel": found.first.channel, "original": _text(original), "original_base64": original}
            | {"key_base64": found.first.key_base64, "correction_base64": None if tried == original else tried}
            | {"gateway_calls": found.last.answers, "record": found.first.record, "history": found.history}
        )
    elif output is None:
        _print_letter(found)


@app.command()
def replay(
    ids: Ids = None,
    stage: Stage = None,
    reason_code: Code = None,
    field: Field = None,
    value: Value = None,
    tenant: OnlyTenant = None,
    program: OnlyProgram = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    rate: Annotated[float | None, typer.Option(help="Send at most this many letters a second.")] = None,
    payload: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A corrected request for one letter; - is standard input.")
    ] = None,
    patch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A JSON Merge Patch or JSON Patch for every letter; - is standard input."),
    ] = None,
    allow_subject_change: Annotated[
        bool, typer.Option("--allow-subject-change", help="Let the patch change a subject_id.")
    ] = False,
    allow_tenant_change: Annotated[
        bool, typer.Option("--allow-tenant-change", help="Let the correction name another tenant.")
    ] = False,
    reason: Reason = "",
    operator: Operator = None,
    dry_run: DryRun = False,
    wait: Annotated[bool, typer.Option(help="Wait for the results.")] = True,
    timeout: Timeout = 60,
    as_json: JsonFlag = False,
) -> None:
    """Send open letters through the stages again, under the rules now live. Exit 1 if one fails again.

    --dry-run predicts each result. A parked or discarded letter is sent only if you give its id.
    To resume, run the same command again.
    """
    from decisis.operations.dlq import replay as work
    from decisis.operations.dlq.correction import Correction
    from decisis.operations.dlq.patch import Patch
    from decisis.operations.dlq.selection import Selection

    if payload and patch:
        raise UsageError("--payload replaces a request, and --patch changes it. Choose one.")
    if patch and not ids and {stage, reason_code, field, value, tenant, program, since, until} == {None}:
        raise UsageError("Name the letters to patch, by id or by a filter such as --field.")
    content = Patch(_read(patch)) if patch else _read(payload) if payload else None
    correction = None if content is None else Correction(content, allow_tenant_change, allow_subject_change)
    options = work.Options(_why(reason), correction, rate, dry_run, wait, timeout)
    selection = Selection(tenant, program, since, until, ids or (), stage, reason_code, ["open"], limit, field, value)
    start, started = partial(work.replay, local_actor(operator), Settings.load(), selection, options), datetime.now(UTC)
    try:
        counts, sent = _report("Replaying", start, as_json)
    except KeyboardInterrupt:
        note("Interrupted. Run the same command to go on: what is in flight will not be sent again.")
        note(f"Add --until {started:%FT%T}Z to leave out the letters that have just failed again.")
        raise typer.Exit(130) from None
    if payload and not (sent or counts["would_replay"]):
        note("The correction was not sent. See `decisis dlq show`.")
        raise typer.Exit(1)
    if counts["failed"] or counts["parked"] or (counts["unfit"] and not dry_run):
        raise typer.Exit(1)


@app.command()
def discard(
    reason: Reason,
    ids: Ids = None,
    stage: Stage = None,
    reason_code: Code = None,
    field: Field = None,
    value: Value = None,
    tenant: OnlyTenant = None,
    program: OnlyProgram = None,
    since: Since = None,
    until: Until = None,
    status: Annotated[str | None, typer.Option(help="Only open ones, or only parked ones.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every waiting letter.")] = False,
    limit: Limit = None,
    operator: Operator = None,
    dry_run: DryRun = False,
    timeout: Timeout = 60,
    as_json: JsonFlag = False,
) -> None:
    """Close letters that will never be decided. They stay on the record, with who closed them and why."""
    from decisis.operations.dlq import discard as work
    from decisis.operations.dlq.selection import Selection

    if not (ids or everything or status) and {stage, reason_code, field, value, tenant, program, since, until} == {
        None
    }:
        raise UsageError("Name the letters to discard, by id or by filter, or say --all.")
    statuses, why = _words([status or "open,parked"]), _why(reason)
    selection = Selection(tenant, program, since, until, ids or (), stage, reason_code, statuses, limit, field, value)
    start = partial(work.discard, local_actor(operator), Settings.load(), selection, why, dry_run, timeout)
    _report("Discarding", start, as_json)


def _report(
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
                elif len(alike := shown.setdefault(kind, [])) < _ROWS:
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
            _print_by_receipt(("receipt", "request_id", "result", "detail"), rows)
            tally = ", ".join(f"{count} {result.replace('_', ' ')}" for result, count in counts.items())
            more = " --json lists them all." if counts.total() > len(rows) else ""
            print(f"{selected} selected: {tally}.{more}")
            if predicted:
                print(f"Predicted: {', '.join(f'{count} {kind}' for kind, count in predicted.most_common())}.")
        elif finished:
            print("No dead letters match.")
    return counts, sent


def _print_by_receipt(columns: tuple[str, ...], rows: Iterable[Iterable[object]]) -> None:
    """Not a boxed table, which would fold the receipt: it has to be copied whole."""
    cells = [columns, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _print_letter(found: "DeadLetterDetails") -> None:
    for name, value in (found.row | {"channel": found.first.channel}).items():
        if value != "" and value is not False:
            print(f"{name:<15} {_cell(value)}")
    for answer in found.last.answers:
        print(f"{'gateway call':<15} {_cell(f'{answer.call.source}: {answer.status} {answer.detail}')}")
    if found.first.key_base64 is not None:
        _print_bytes("Key", found.first.key_base64)
    for name, header in found.first.origin("").headers.items():
        if header is not None:
            _print_bytes(f"Header {_cell(name)}", header)
    _print_bytes("Original", found.first.as_sent)
    if found.last.as_sent != found.first.as_sent:
        _print_bytes("Latest correction, which a replay sends", found.last.value_base64)
    elif found.last.value_base64 != found.first.as_sent:
        _print_bytes("The request in it, which a replay sends", found.last.value_base64)
    print("\nHistory")
    for event in found.history:
        rest = (
            f"{name}={_cell(value)}" for name, value in event.items() if name not in ("at", "event") and value != ""
        )
        print(f"  {_cell(event['at'])}  {_cell(event['event']):<10} {' '.join(rest)}")


def _print_bytes(title: str, value: bytes | None) -> None:
    if value is None:
        print(f"\n{title}: the record had no value")
        return
    part = f", the first {_SHOWN_BYTES} here; --output writes all" if len(value) > _SHOWN_BYTES else ""
    print(f"\n{title} ({len(value)} bytes{part})")
    for line in value[:_SHOWN_BYTES].decode(errors="backslashreplace").split("\n"):
        print(f"  {_cell(line)}")


def _cell(value: object) -> str:
    """One line, with an escape for each character that is unseen, moves the cursor or turns the text round."""
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%FT%T}Z"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(value))


def _print_array(rows: Iterable[dict[str, Any]]) -> None:
    count = 0
    for count, row in enumerate(rows, 1):
        sys.stdout.buffer.write((b"[\n" if count == 1 else b",\n") + json_bytes(row))
    sys.stdout.buffer.write(b"\n]\n" if count else b"[]\n")


def _words(values: Iterable[str]) -> list[str]:
    return [word.strip() for value in values for word in value.split(",")]


def _why(reason: str) -> str:
    """A reason code here was meant as a filter, and without it the command would take every letter."""
    if reason.strip().upper() in ReasonCode.__members__:
        raise UsageError(f"--reason says why you act. To choose letters, use --reason-code {reason.strip()}.")
    return reason


def _text(value: bytes | None) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return None


def _read(path: Path) -> bytes:
    """No more than it takes for `parse` to say that it is too long."""
    if path == STANDARD:
        return sys.stdin.buffer.read(REQUEST_BYTES + 1)
    with path.open("rb") as file:
        return file.read(REQUEST_BYTES + 1)


def _write_new(path: Path, value: bytes) -> None:
    """For its owner alone, since it holds an applicant's facts."""
    if path == STANDARD:
        sys.stdout.buffer.write(value)
        return
    try:
        with private_file(path, replace=False) as file:
            file.write(value)
    except FileExistsError:
        raise UsageError(f"{path} exists, and may hold a correction. Remove it, or name another file.") from None
    note(f"Wrote {len(value)} bytes to {path}.")
