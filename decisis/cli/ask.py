"""`decisis ask`."""

from json import detect_encoding
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from decisis.cli.options import JsonFlag, RulesOption
from decisis.cli.output import note, plain, print_json
from decisis.operations.access import local_actor
from schemas.errors import UsageError
from schemas.identity import DEFAULT_TENANT
from schemas.parsed import Turn


def ask(
    text: Annotated[str, typer.Argument(help="The question.")],
    program: Annotated[str | None, typer.Option("--program", help="Search only this program's passages.")] = None,
    tenant: Annotated[str, typer.Option("--tenant", help="Whose passages and settings to use.")] = DEFAULT_TENANT,
    locale: Annotated[str | None, typer.Option("--locale", help="Such as es. The default is detected.")] = None,
    as_of: Annotated[str | None, typer.Option("--as-of", help="Use the passages in force on this date.")] = None,
    history: Annotated[
        Path | None,
        typer.Option("--history", metavar="FILE", help='Earlier turns: a JSON list of {"role", "content"}.'),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Reply, though a person gave the last reply.")] = False,
    rules: RulesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer an open question from the knowledge base, here, with no services, and store nothing."""
    from decisis.operations import local

    fields = {"program": program, "locale": locale, "as_of": as_of, "history": _turns(history) if history else None}
    result = local.ask(local_actor(), text, tenant, fields | {"resume": resume or None}, rules or ())
    if as_json:
        print_json(result)
    elif result["outcome"] == "rejected":
        note(f"error: {result['reason_code']}: {result['message']}")
    else:
        print(plain("".join(segment["text"] for segment in result["segments"])), flush=True)
        for cited in result["citations"]:
            note(f"passage {cited['passage_id']}: {cited['title']}")
        if reason := result["trace"]["fallback_reason_code"]:
            note(f"fallback: {reason}")
        if handover := result["trace"]["handover"]:
            note(f"handover: {handover}")
        for warning in result["warnings"]:
            note(f"warning: {warning['code']}: {warning['message']}")
    if result["outcome"] == "rejected":
        raise typer.Exit(1)


def _turns(path: Path) -> list[Turn]:
    data = path.read_bytes()
    try:
        return msgspec.json.decode(data.decode(detect_encoding(data)), type=list[Turn])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f'{path} is not a JSON list of {{"role", "content"}}: {error}') from None
