"""`decisis decide`."""

import atexit
import gc
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from decisis.cli.options import STANDARD, DefaultProgram, JsonFlag, OwnColumns, RulesOption
from decisis.cli.output import note
from decisis.cli.results import print_results
from decisis.operations.access import local_actor


def decide(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines or CSV; - for standard input.")],
    program: DefaultProgram = None,
    metadata: OwnColumns = None,
    rules: RulesOption = None,
    assume: Annotated[
        bool, typer.Option("--assume", help="A what-if: take sourced facts and the clock from the input.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Decide requests here, with no services, and store nothing. Exit 1 if any was rejected."""
    from decisis.inputs import read_values
    from decisis.operations import local

    atexit.register(gc.freeze)  # nothing is left open, so the last collections would only delay the exit
    results = local.decide(local_actor(), read_values(file, program, metadata or ()), rules or (), assume)
    if (first := next(results, None)) is None:
        note(f"{'Standard input' if file == STANDARD else file} holds no requests, so nothing was decided.")
    else:
        print_results(chain([first], results), as_json)
