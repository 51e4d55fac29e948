"""A dry run, a replay or a discard as a job, for those who watch it in a browser."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import Literal, NamedTuple

import msgspec

from decisis.operations import jobs
from decisis.operations.access import Actor, Permission
from decisis.operations.dlq import discard, letters, replay
from decisis.operations.dlq.correction import Correction
from decisis.operations.dlq.selection import Selection
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import ServicePorts
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.envelope import Envelope
from stages.order import STAGES

Kind = Literal["dry-run", "replay", "discard"]

LISTED = 20
"""Letters of each result."""

_DISCARD_SECONDS = 60
_BATCH = 100


class Ended(NamedTuple):
    receipt: str
    request_id: str
    trace_id: str
    result: str
    detail: str


class Tally(msgspec.Struct):
    counts: Counter[str] = msgspec.field(default_factory=Counter)
    listed: list[Ended] = []


def start(
    actor: Actor,
    settings: Settings,
    ports: ServicePorts,
    kind: Kind,
    selection: Selection,
    note: str,
    correction: Correction | None = None,
) -> str:
    """The job's id. `note` is a discard's reason."""

    def outcomes(begin: Callable[[int], None]) -> Iterator[replay.Outcome | discard.Outcome | Ended]:
        if kind == "discard":
            return discard.discard(actor, settings, selection, note, False, _DISCARD_SECONDS, begin)
        if kind == "dry-run":
            return rehearse(actor, settings, ports, selection, correction, begin)
        return replay.replay(actor, settings, selection, replay.Options(note, correction), begin)

    def work(job: jobs.Job) -> None:
        job.result = tally = Tally()
        for each in outcomes(job.begin):
            tally.counts[each.result] += 1
            if tally.counts[each.result] <= LISTED:
                tally.listed.append(Ended(each.receipt, each.request_id, each.trace_id, each.result, each.detail))
            job.done += 1

    about = {name: getattr(selection, name) or "" for name in ("program", "stage", "reason_code", "field")}
    return jobs.start(actor, settings, Permission.HANDLE_DEAD_LETTERS, selection.tenant, kind, about, work)


def look(actor: Actor, settings: Settings, job_id: str) -> tuple[jobs.Job, Tally]:
    job = jobs.look(actor, settings, Permission.HANDLE_DEAD_LETTERS, job_id)
    return job, job.result_as(Tally)


def rehearse(
    actor: Actor,
    settings: Settings,
    ports: ServicePorts,
    selection: Selection,
    correction: Correction | None,
    begin: Callable[[int], object] = int,
) -> Iterator[Ended]:
    """A replay's dry run, after which each letter is parsed and its facts are checked against the live rules.

    Those two stages call no source and write nothing. The result is `would_pass`, `would_fail` or `skipped`.
    """
    dry = replay.replay(actor, settings, selection, replay.Options(correction=correction, dry_run=True), begin)
    store = Store.writer(settings)
    with closing(StageRunner(STAGES[:2], ports)) as checks:
        while batch := list(islice(dry, _BATCH)):
            stored = letters.latest(store, [each.receipt for each in batch if each.result == "would_replay"])
            origins = [letter.origin(receipt) for receipt, letter in stored.items()]
            if correction:
                origins = [msgspec.structs.replace(each, value=correction.value, cut=False) for each in origins]
            refusals = {done.origin.receipt: done.refusal for done in checks.run(map(Envelope, origins))}
            for each in batch:
                if each.receipt not in refusals:
                    result = "skipped", each.detail
                elif refusal := refusals[each.receipt]:
                    result = "would_fail", f"{refusal.reason_code}: {refusal.message}"
                else:
                    result = "would_pass", ""
                yield Ended(each.receipt, each.request_id, each.trace_id, *result)
