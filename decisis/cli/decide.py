"""`decisis decide`."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import STANDARD, DateOrderOption, DefaultProgram, JsonFlag, OwnColumns, RulesOption
from decisis.cli.output import note
from decisis.cli.results import print_results_of
from decisis.operations.access import local_actor
from schemas.errors import UsageError
from schemas.results import Result

if TYPE_CHECKING:
    from decisis.operations.local import Decided


def decide(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines, CSV or .xlsx; - for standard input.")],
    program: DefaultProgram = None,
    metadata: OwnColumns = None,
    date_order: DateOrderOption = None,
    rules: RulesOption = None,
    assume: Annotated[bool, typer.Option("--assume", help="Take sourced facts and the clock from the input.")] = False,
    what_if: Annotated[
        str | None,
        typer.Option(
            "--what-if", metavar="FACT", help="Find the nearest value of this fact at which the outcome changes."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a worksheet: an HTML page of every calculation.")
    ] = None,
    notices: Annotated[
        Path | None, typer.Option("--notices", metavar="DIR", help="Also write each decision's notices here.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Decide requests here, with no services, and store nothing. Exit 1 if any was rejected."""
    from decisis.inputs import read_values
    from decisis.operations import local

    actor, values = local_actor(), read_values(file, program, metadata or (), date_order)
    folder = None
    if notices is not None:
        from decisis.cli.notice import NoticeFolder

        folder = NoticeFolder(notices)
    if what_if is None and report is None and folder is None:
        results = local.decide(actor, values, rules or (), assume)
    else:
        decided = local.decide_in_full(actor, values, rules or (), assume)
        if report is not None:
            decided = _reported(decided, report)
        if folder is not None:
            decided = folder.saving(decided)
        results = (each.result for each in decided) if what_if is None else _explored(decided, what_if)
    print_results_of("Standard input" if file == STANDARD else str(file), results, as_json)
    if folder and folder.refused:
        raise typer.Exit(1)


def _reported(decided: Iterable["Decided"], report: Path) -> Iterator["Decided"]:
    from decisis.operations.audit.worksheet import MOST_REQUESTS, worksheet
    from infra.local.files import write_private

    if report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report names the page to write, so it must end in .html, unlike {report}")
    if not report.parent.is_dir():
        raise UsageError(f"The folder {report.parent} does not exist.")
    held = [*islice(decided, MOST_REQUESTS + 1)]
    if (page := worksheet(local_actor(), held)) is None:
        note("No request has a decision to show, so no worksheet was written.")
    else:
        write_private(report, page)
        note(f"Wrote {report}.")
    return iter(held)


def _explored(decided: Iterable["Decided"], fact: str) -> Iterator[Result]:
    from decisis.operations.what_if.run import what_if

    for each in decided:
        if each.trace is None:
            yield each.result
            continue
        try:
            yield each.result | {"what_if": what_if(local_actor(), each, fact)}
        except UsageError as error:
            raise UsageError(f"--what-if, for the request {each.result['request_id']}: {error}") from None
