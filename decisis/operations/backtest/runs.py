"""A back-test of a published version over stored decisions, as a job."""

from msgspec import structs

from decisis.operations import jobs, reading
from decisis.operations.access import Actor, Permission, may
from decisis.operations.audit.selection import Selection
from decisis.operations.backtest.report import Report
from decisis.operations.backtest.run import Options, backtest
from infra.settings import Settings
from rules.program import Program

_EXAMPLES = 5
_PROCESSES = 2
"""A large back-test then leaves the server's own interpreter to its callers."""


def start(
    actor: Actor, settings: Settings, candidate: Program, past: Selection, expected: tuple[str, ...], limit: int | None
) -> str:
    """The job's id."""
    options = Options(None, False, None, expected, limit, _EXAMPLES, _PROCESSES)

    def work(job: jobs.Job) -> None:
        job.result = backtest(actor, settings, candidate, past, options, job.progress, lambda _: None)

    about = {"program": candidate.ref["name"], "version": candidate.ref["version"]}
    about |= {name: value for name in ("tenant", "since", "until") if (value := getattr(past, name))}
    return jobs.start(actor, settings, Permission.BACKTEST, past.tenant, "back-test", about, work)


def look(actor: Actor, settings: Settings, job_id: str) -> tuple[jobs.Job, Report | None]:
    """The report's examples hold people's incomes, so they are whole only for someone who may read their records."""
    job = jobs.look(actor, settings, Permission.BACKTEST, job_id)
    if job.result is None:
        return job, None
    report = job.result_as(Report)
    if not may(actor, Permission.READ_RECORDS, job.tenant):
        return job, _without_people(report)
    shown = (each for group in report.groups for each in group.examples)
    seen = dict.fromkeys(reading.Seen(each.tenant, each.subject_id, report.candidate["name"]) for each in shown)
    reading.record(settings, actor, "back-test", seen)
    return job, report


def _without_people(report: Report) -> Report:
    """An example keeps its request's id and its effect, much as a rollout's comparison does."""
    for group in report.groups:
        group.examples = [structs.replace(each, subject_id="", detail="", outputs={}) for each in group.examples]
    for skip in report.skipped:
        skip.example = ""
    return report
