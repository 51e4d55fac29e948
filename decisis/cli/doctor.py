"""`decisis doctor`."""

from collections import Counter
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import console, count, plain, print_json, table
from decisis.operations.access import local_actor
from infra.settings import Settings

_STYLES = {"problem": "red", "warning": "yellow", "unchecked": "dim"}


def doctor(
    role: Annotated[
        str | None, typer.Option(help="Check the logins and keys for only this worker or role, as in `decisis acls`.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the configured servers, logins and keys, and say how to mend each finding. Exit 1 if one must be mended."""
    from decisis.operations.doctor.examination import examine

    result = examine(local_actor(), Settings.load(), role)
    if as_json:
        print_json(result)
        raise typer.Exit(0 if result.ok else 1)
    rows, screen = result.findings, console()
    shown = table(("part", "check", "result", "found"), ((r.part, r.check, r.level, r.found) for r in rows))
    for line, row in zip(shown.rows, rows, strict=True):
        line.style = _STYLES.get(row.level)
    screen.print(shown)
    for level in _STYLES:  # below the table and unfolded, so that a command can be copied
        for advice in dict.fromkeys(f"{level}: {r.part}, {r.check}: {r.mend}" for r in rows if r.level == level):
            screen.print(plain(advice), soft_wrap=True)
    levels = Counter(row.level for row in rows)
    verdict = "Nothing must be mended." if result.ok else f"{count(levels['problem'], 'problem')} must be mended."
    screen.print(f"{verdict} {count(levels['warning'], 'warning')}, {levels['unchecked']} unchecked.", style="bold")
    raise typer.Exit(0 if result.ok else 1)
