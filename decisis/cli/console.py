"""`decisis console`."""

import os
import sys
import webbrowser
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag, Operator
from decisis.cli.output import print_json
from decisis.operations.access import local_actor
from infra.settings import Settings


def console(
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE[:TENANT]", help="Sign in with this role, and not as admin. Repeatable."),
    ] = None,
    operator: Operator = None,
    as_json: JsonFlag = False,
) -> None:
    """Open the local stack's console, with a link that signs you in once."""
    from decisis.operations.identity.link import console_link

    url = console_link(local_actor(operator), Settings.load(), role or ["admin"])
    if as_json:
        print_json({"url": url})
        return
    print(url)
    has_desktop = sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if sys.stdout.isatty() and has_desktop:  # a text browser would use the link up
        webbrowser.open(url)
