"""`decisis submit`."""

from typing import Annotated

import typer

from decisis.cli.output import JsonFlag, print_json
from decisis.cli.results import FileArgument, ProgramOption, print_results


def submit(
    file: FileArgument,
    program: ProgramOption = None,
    wait: Annotated[bool, typer.Option("--wait", help="Print each result once it is stored.")] = False,
    timeout: Annotated[float, typer.Option(min=0, help="With --wait: seconds to wait for the next result.")] = 120,
    as_json: JsonFlag = False,
) -> None:
    """Send requests to the intake topic."""
    from decisis import submit as work
    from decisis.inputs import read_values
    from infra.settings import Settings

    settings = Settings.load()
    receipts = work.send(settings, read_values(file, program))
    if wait:
        print_results(work.wait(settings, receipts, timeout), as_json)
    elif as_json:
        print_json({"sent": len(receipts)})
    else:
        print(f"Sent {len(receipts)} requests.")
