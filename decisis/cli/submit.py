"""`decisis submit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import DateOrderOption, DefaultProgram, JsonFlag, OwnColumns
from decisis.cli.output import count, note, print_json, progress
from decisis.cli.results import print_results
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError

if TYPE_CHECKING:
    from decisis.operations.submit import Submission


def submit(
    file: Annotated[
        Path | None,
        typer.Argument(help="JSON, JSON Lines, CSV or .xlsx; - for standard input. With none, send only the spool."),
    ] = None,
    program: DefaultProgram = None,
    metadata: OwnColumns = None,
    date_order: DateOrderOption = None,
    wait: Annotated[bool, typer.Option("--wait", help="Print each result once it is stored.")] = False,
    timeout: Annotated[float, typer.Option(min=0, help="With --wait: seconds to wait for the next result.")] = 120,
    operators: Annotated[
        bool, typer.Option("--operators-topic", help="Not the intake: there a request may carry a `review`.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Send requests to the intake topic. What Kafka cannot take now is kept in a local spool and sent later."""
    from decisis.inputs import read_values
    from decisis.operations.submit import Submission

    run = Submission(local_actor(), Settings.load(), "operators" if operators else "intake", keep_places=wait)
    try:
        with progress("Sending") as advance:
            run.send(read_values(file, program, metadata or (), date_order) if file else (), advance)
    except (UsageError, Unavailable):
        if taken := run.sent + run.spooled:
            how = "sent or spooled" if run.spooled else "sent"
            note(f"The first {taken} requests were {how}. Sent again, they count as duplicates.")
        elif run.outage:
            note("No request was spooled. Keep the file, and submit it again.")
        raise
    finally:
        _tell(run)
    if not (file or run.unspooled or run.outage):
        note("The spool is empty. To send requests, name a FILE.")
    elif file and not (run.sent or run.spooled or run.too_large):
        note(f"{'Standard input' if str(file) == '-' else file} holds no requests.")
    if wait and not run.outage:
        print_results(run.results(timeout), as_json)
    elif as_json:
        print_json({"sent": run.sent, "spooled": run.spooled, "unspooled": run.unspooled, "too_large": run.too_large})
    elif run.sent:
        print(f"Sent {count(run.sent, 'request')}.")
    if run.too_large or (run.outage and (wait or not file)):
        raise typer.Exit(1)


def _tell(run: "Submission") -> None:
    if run.unspooled:
        note(f"Sent {run.unspooled} earlier requests from the spool.")
    if run.too_large:
        note(f"Requests {', '.join(map(str, run.too_large))} of the file are too large for Kafka, and were not sent.")
    if run.outage:
        note(
            f"{run.outage}\n{run.spool.count()} requests are kept in the spool {run.spool.folder}. The next "
            "`decisis submit` sends them, and so does a sweeper with this home."
        )
