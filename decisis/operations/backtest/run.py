"""Streaming past requests through the candidate, on every core, with only a few batches in memory."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice

from decisis.inputs.legacy_periods import LegacyPeriods
from decisis.operations import Progress
from decisis.operations.access import Actor, Permission, authorize, may
from decisis.operations.audit.selection import Selection
from decisis.operations.backtest.batch import Batch, BatchBacktester, Change, Determined, Item, Plan, Skip, Stored
from decisis.operations.backtest.periods import PeriodComparer
from decisis.operations.backtest.report import Report
from decisis.operations.rollout.service import check_expected
from infra.clickhouse.store import Store, decode_trace
from infra.settings import Settings
from rules import loader
from rules.program import Program
from rules.values import nearest
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused, UsageError
from schemas.parsed import Identity
from schemas.structure import Structure
from stages.parse import parse

BATCH = 500
_WORTH_PROCESSES = 8
"""Batches. Fewer are done before the processes would have started."""

_backtester: BatchBacktester


@dataclass(frozen=True)
class Options:
    against: Program | None
    """For requests: the baseline, in place of each one's `legacy_result`."""
    assume: bool
    benefit: str | None
    expected: tuple[str, ...]
    limit: int | None
    examples: int
    processes: int | None
    periods: LegacyPeriods | None = None
    """For requests: the legacy system's periods, in place of each one's `legacy_result`."""


def backtest(
    actor: Actor,
    settings: Settings,
    candidate: Program,
    past: Selection | Iterable[bytes],
    options: Options,
    progress: Progress,
    on_changes: Callable[[list[Change]], object],
) -> Report:
    """Over stored decisions, or requests. To compare nothing is an error, since it must not read as "no change"."""
    authorize(actor, Permission.BACKTEST, past.tenant if isinstance(past, Selection) else None)
    name, old, summed = candidate.ref["name"], options.against, benefit_of(candidate.structure, options.benefit)
    imported = (each.name for each in candidate.structure.imports if not each.called_as)
    if old and old.ref["name"] not in (name, *imported):
        advice = f"Name another version of {name}, or a pack that it imports."
        raise UsageError(f"--against is the program {old.ref['name']}. {advice}")
    items: Iterable[Item]
    if isinstance(past, Selection):
        store = Store.auditor(settings)
        if not (total := past.count(store)):
            raise UsageError(past.why_none(store))
        items, structures = stored_decisions(store, past), stored_structures(store, name)
        baseline, total = "the stored decisions", min(total, options.limit or total)
    else:
        items, structures = past, {old.ref["hash"]: old.structure} if old else {}
        baseline, total = f"{old.ref['name']} {old.ref['version']}" if old else "the legacy system", None
        if options.periods is not None:
            items, baseline = _determined(past, options.periods, candidate), "the legacy system's periods"
    check_expected(options.expected, candidate.structure, *structures.values())
    old_files = dict(old.files) if old else None
    plan = Plan(
        dict(candidate.files), datetime.now(UTC), summed, options.expected, structures, old_files, options.assume
    )
    report = Report(candidate=candidate.ref, baseline=baseline, benefit=summed)
    with progress("Back-testing", total) as advance:
        for batch in batches(plan, islice(items, options.limit), options.processes or cores()):
            report.add(batch, options.examples)
            on_changes(batch.changes)
            advance(batch.compared + sum(skip.count for skip in batch.skipped.values()))
    if options.periods is not None and options.limit is None:
        untaken = options.periods.untaken()
        if (first := next(untaken, None)) is not None:
            report.skipped.append(Skip("no request has the period's request_id", first, 1 + sum(1 for _ in untaken)))
    if not report.compared:
        shows_facts = may(actor, Permission.READ_RECORDS, actor.tenant)
        causes = [f"{s.count} left out because {s.reason}" + f" ({s.example})" * shows_facts for s in report.skipped]
        raise UsageError(f"Nothing was compared: {'; '.join(causes) or 'there is no request'}.")
    return report


def _determined(requests: Iterable[bytes], periods: LegacyPeriods, candidate: Program) -> Iterator[Item]:
    """A heading that the candidate does not know is refused before anything is decided."""
    comparer = PeriodComparer(candidate.structure, ())
    try:
        for heading in (each for each in periods.columns if each not in ("from", "to")):
            comparer.column(heading)
    except Refused as refused:
        raise UsageError(f"--legacy: the column {refused.message}") from None
    for request in requests:
        who = parse(Envelope(Origin("0:0:0", datetime.now(UTC), request))).identity
        yield Determined(request, periods.take(who.request_id) if who else [])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def benefit_of(structure: Structure, asked: str | None) -> str | None:
    """The output to sum: the one asked for, or else the first amount."""
    outputs = [output for output in structure.outputs if not output.sensitive]
    if asked is None:
        return next((output.name for output in outputs if output.type == "AMOUNT"), None)
    numbers = [output.name for output in outputs if output.type in ("AMOUNT", "DECIMAL", "INTEGER")]
    if asked not in numbers:
        close = nearest(asked, numbers)
        hint = f"Did you mean {close}?" if close else f"Those are: {', '.join(numbers) or 'none'}."
        raise UsageError(f"--benefit: {asked!r} is not an output that is a number. {hint}")
    return asked


def stored_structures(store: Store, program: str) -> dict[str, Structure]:
    """From the sources, since an earlier release may have described the same rules in other words."""
    rows = store.rows("SELECT DISTINCT hash FROM ruleset_log WHERE name = {name:String}", {"name": program})
    sources = {row["hash"]: store.ruleset_files(row["hash"]) for row in rows}
    return {digest: loader.load(files).structure for digest, files in sources.items() if files}


def stored_decisions(store: Store, selection: Selection) -> Iterator[Stored]:
    for record in selection.records(store):
        review = decode_trace(record.body).review if '"resolves":' in record.body else None
        resolved = store.decisions([review.resolves]) if review else []
        who = Identity(record.trace_id, "", record.request_id, record.tenant, record.program, record.subject_id)
        yield Stored(who, record.body, resolved[0].body if resolved else None)


def batches(plan: Plan, items: Iterable[Item], processes: int) -> Iterator[Batch]:
    """In the order of the items."""
    source = iter(items)
    chunks = iter(lambda: list(islice(source, BATCH)), [])
    first = list(islice(chunks, _WORTH_PROCESSES))
    if processes == 1 or len(first) < _WORTH_PROCESSES:
        yield from map(BatchBacktester(plan).run, chain(first, chunks))
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _begin, (plan,))
    waiting: deque[Future[Batch]] = deque()
    try:
        for chunk in chain(first, chunks):
            waiting.append(pool.submit(_run, chunk))
            if len(waiting) > 2 * processes:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(plan: Plan) -> None:
    global _backtester
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    _backtester = BatchBacktester(plan)


def _run(items: list[Item]) -> Batch:
    return _backtester.run(items)
