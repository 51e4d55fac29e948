"""A back-test of a published version over stored decisions, as a job."""

from decisis.operations import jobs, reading
from decisis.operations.access import Actor, Permission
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
    """The report's examples are people's results, so to see them is to read their records."""
    job = jobs.look(actor, settings, Permission.BACKTEST, job_id)
    if job.result is None:
        return job, None
    report = job.result_as(Report)
    shown = (each for group in report.groups for each in group.examples)
    seen = dict.fromkeys(reading.Seen(each.tenant, each.subject_id, report.candidate["name"]) for each in shown)
    reading.record(settings, actor, "back-test", seen)
    return job, report
