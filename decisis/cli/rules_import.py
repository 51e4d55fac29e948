"""`decisis rules import-curam`."""

from pathlib import Path
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import count, plain, print_json
from decisis.operations.access import local_actor


def import_curam(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="A Cúram checkout, or its components folder.")],
    pack: Annotated[Path, typer.Option("--output", "-o", metavar="PACK", help="The new folder to write.")],
    product: Annotated[
        str | None, typer.Option(help="Which product to make the program. The default is the first.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Make a pack of a Cúram project, with a request and plug-ins to fill in, and a report of what it still needs."""
    from decisis.operations.curam import import_project
    from rules.curam.importing.report import headline, obstacles

    report = import_project(local_actor(), project, pack, product)
    if json:
        print_json(report)
        return
    lines = [headline(report)]
    if (program := report["program"]) is None:
        lines.append(f"It is not a program yet. Name its entry class, outcome and outputs in {pack / 'cer.toml'}.")
    if needs := obstacles(report):
        lines += [
            f"{program or 'The pack'} still needs {count(len(needs), 'thing')}:",
            *(f"- {each}" for each in needs),
        ]
    elif program:
        lines.append(f"{program} has all that it needs. {pack / 'request.json'} shows the facts that it reads.")
    if others := [
        each["name"] for each in report["products"] if each["name"] != program and len(report["products"]) > 1
    ]:
        lines.append(f"To import another product, give --product: {', '.join(others)}.")
    for line in [*lines, f"Wrote {pack}. The whole report is {pack / 'MIGRATION.md'}."]:
        print(plain(line))
