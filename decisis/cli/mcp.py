"""`decisis mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from decisis.cli.options import RulesOption
from decisis.cli.output import note
from schemas.errors import UsageError


def mcp(
    url: Annotated[
        str | None, typer.Option("--url", help="The address of `decisis serve`. Without it, nothing is stored.")
    ] = None,
    subject: Annotated[str | None, typer.Option("--subject", help="Who is asking: each request's subject_id.")] = None,
    programs: Annotated[
        list[str] | None, typer.Option("--program", help="Offer only this program's decisions. Repeatable.")
    ] = None,
    tenant: Annotated[str | None, typer.Option("--tenant", help="The tenant, if no API key says which.")] = None,
    rules: RulesOption = None,
) -> None:
    """Offer the packs' decisions and `ask` to an agent, as an MCP server on standard input and output."""
    if find_spec("mcp") is None:
        raise UsageError("`decisis mcp` needs the extra of that name. Install Decisis as 'decisis[mcp]'.")
    import asyncio

    from decisis.mcp.server import Session
    from decisis.operations.tool_calls import connect
    from infra.settings import ClientSettings, revealed
    from stages.common.fields import name

    key = revealed(ClientSettings.load().mcp_key)
    connection = connect(url, key, tenant, tuple(map(str, rules or ())))
    session = Session(connection, name(subject, "--subject") or None, programs or ())
    if url is None:
        note("Deciding in this process, with no trail. Give --url to decide through `decisis serve`.")
    if session.withheld:
        note(f"Not offered without --subject: {', '.join(session.withheld)}.")
    asyncio.run(session.run())
