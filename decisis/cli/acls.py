"""`decisis acls`."""

from typing import Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import print_json
from decisis.operations.access import local_actor
from infra.settings import Settings

Roles = Annotated[
    list[str] | None,
    typer.Argument(help="Workers' names, or monitor, serve, observer, operator, installer or upstream. Default: all."),
]
Principal = Annotated[
    str | None, typer.Option(help="Who gets the rules. {role} stands for the role. Default: User:NAMESPACE-{role}.")
]


def acls(roles: Roles = None, principal: Principal = None, as_json: JsonFlag = False) -> None:
    """Print the least Kafka access rules that each role needs, as a script. It changes nothing."""
    from decisis.operations import kafka_access

    grants = kafka_access.grants(local_actor(), Settings.load().namespace, roles or (), principal)
    if as_json:
        print_json(grants)
    else:
        print("set -e", *kafka_access.commands(grants), sep="\n")
