"""Work that outlasts a web request, such as a replay or a back-test. It runs in a thread, and says how far it is."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
import structlog

from decisis.operations.access import Actor, Permission, authorize, may, permitted_tenants
from infra.redis.jobs import JobStates
from infra.settings import Settings
from schemas.errors import NotFound, Refused, Unavailable, UsageError

MOST_AT_ONCE = 4

_BEAT_SECONDS = 0.5
_SILENT_SECONDS = 60
_BEGIN_SECONDS = 20
_Result = TypeVar("_Result")
_places = threading.BoundedSemaphore(MOST_AT_ONCE)


class Job(msgspec.Struct):
    kind: str
    permission: str
    tenant: str | None
    """Whoever has that permission for this tenant may look at the job."""
    about: dict[str, str]
    started_by: str
    started_at: datetime
    has_begun: bool = False
    total: int | None = None
    done: int = 0
    result: Any = None
    is_over: bool = False
    error: str = ""
    heard_at: float = 0

    def begin(self, total: int | None) -> None:
        self.total, self.has_begun = total, True

    def result_as(self, form: type[_Result]) -> _Result:
        """The only type in a result that JSON lacks is `Counter`."""
        return msgspec.convert(self.result or {}, form, dec_hook=lambda _, counts: Counter(counts))

    @contextmanager
    def progress(self, _: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """As `operations.Progress`."""
        self.begin(total)
        yield lambda more: setattr(self, "done", self.done + more)


def start(
    actor: Actor,
    settings: Settings,
    permission: Permission,
    tenant: str | None,
    kind: str,
    about: dict[str, str],
    work: Callable[[Job], None],
) -> str:
    """Returns the job's id once the work has begun. What stops it before that is raised here."""
    authorize(actor, permission, tenant)
    job = Job(kind, permission.name, tenant, about, actor.name, datetime.now(UTC), heard_at=time.time())
    job_id, states, outcome = secrets.token_hex(12), JobStates(settings), Future[None]()
    states.put(job_id, msgspec.json.encode(job))
    if not _places.acquire(blocking=False):
        raise UsageError(f"This server is already running {MOST_AT_ONCE} jobs. Try again when one has finished.")
    threading.Thread(target=_run, args=(work, job, outcome), name="job", daemon=True).start()
    threading.Thread(target=_report, args=(states, job_id, job, outcome), name="job-state", daemon=True).start()
    deadline = time.monotonic() + _BEGIN_SECONDS
    while not (wait([outcome], 0.1).done or job.has_begun or time.monotonic() > deadline):
        pass
    if outcome.done() and not job.done:
        outcome.result()
    return job_id


def look(actor: Actor, settings: Settings, permission: Permission, job_id: str) -> Job:
    permitted_tenants(actor, permission)
    with closing(JobStates(settings)) as states:
        state = states.get(job_id)
    job = msgspec.json.decode(state, type=Job) if state else None
    if job is None or job.permission != permission.name or not may(actor, permission, job.tenant):
        raise NotFound("There is no such run. A run's page is kept for an hour; what the run did stays on the record.")
    if not job.is_over and time.time() - job.heard_at > _SILENT_SECONDS:
        job.is_over, job.error = True, "The server that ran this has stopped. It is safe to start it again."
    return job


def _run(work: Callable[[Job], None], job: Job, outcome: Future[None]) -> None:
    try:
        work(job)
    except Exception as error:
        if isinstance(error, UsageError | Unavailable | Refused):
            job.error = str(error)
        else:  # its text may hold anything
            job.error = "This is a fault in Decisis. Please report it, with the time."
            if job.has_begun:  # or else `start` raises it
                structlog.get_logger().error("fault", error=type(error).__name__, job=job.kind)
        outcome.set_exception(error)
    else:
        outcome.set_result(None)
    finally:
        _places.release()


def _report(states: JobStates, job_id: str, job: Job, outcome: Future[None]) -> None:
    with closing(states):
        while not job.is_over:
            job.is_over, job.heard_at = bool(wait([outcome], _BEAT_SECONDS).done), time.time()
            with suppress(Unavailable):
                states.put(job_id, msgspec.json.encode(job))
