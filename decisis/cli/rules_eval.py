"""`decisis rules eval`: one attribute of a Cúram rule class."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decisis.cli.options import STANDARD, JsonFlag
from decisis.cli.output import count, note, plain, print_json, print_table
from decisis.operations.access import local_actor
from schemas.errors import Refused, UsageError
from schemas.jsonio import as_text

if TYPE_CHECKING:
    from rules.curam.failures import EvaluationError

_MOST_ERRORS_SHOWN = 5


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of Cúram CER rule sets.")],
    target: Annotated[str, typer.Argument(metavar="Class.attribute", help="Or RuleSet.Class.attribute.")],
    facts: Annotated[
        Path | None, typer.Option(help="A JSON file of the object's facts, or a whole request; - reads standard input.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(help="The date that rules take as today.")] = None,
    json: JsonFlag = False,
) -> None:
    """Compute one attribute of a Cúram CER class. Exit 1, with the chain of attributes, if it has no value."""
    from decisis.operations.curam import compute

    given, dated = _read(facts) if facts else ({}, None)
    found = compute(local_actor(), folder, target, given, as_of or dated)
    for error in found.errors[:_MOST_ERRORS_SHOWN]:
        note(f"{error.file}:{error.line}: {error.code}: {error.message}")
    if number := len(found.errors):
        note(f"The folder has {count(number, 'error')}. Each stops the rules that it touches. See `rules check`.")
    if found.assumed:
        note(f"assumed: the facts leave out {', '.join(found.assumed)}, so these were taken to be none.")
    if found.failure:
        raise _failed(found.failure, json)
    _show(found.value, json)


def _read(path: Path) -> tuple[dict[str, Any], str | None]:
    """The facts, and the `as_of` of a whole request."""
    from schemas.strict_json import read_json

    try:
        sent = read_json(sys.stdin.buffer.read() if path == STANDARD else path.read_bytes())
    except Refused as error:
        raise UsageError(f"{path}: {error}") from None
    if not isinstance(sent, dict):
        raise UsageError(f"{path} must hold one JSON object, with a key for each attribute.")
    if isinstance(sent.get("facts"), dict):
        return sent["facts"], str(sent.get("as_of") or "")
    return sent, None


def _failed(error: "EvaluationError", json: bool) -> typer.Exit:
    note(f"error: {error.message}")
    for line in error.trail():
        note(f"  in {line}")
    missing = list(getattr(error, "missing", ()))
    if len(missing) > 1:
        note(f"Unsupplied: {', '.join(missing)}")
    if json:
        chain = [
            {"attribute": at.attribute, "object": at.object, "file": at.file, "line": at.line} for at in error.chain()
        ]
        print_json({"error": error.message, "chain": chain, "missing": missing})
    return typer.Exit(1)


def _show(value: Any, json: bool) -> None:
    if json:
        print_json({"value": value})
    elif value and isinstance(value, list) and all(isinstance(each, dict) and "from" in each for each in value):
        print_table(
            ("From", "Value"), [(each["from"] or "the start of time", as_text(each["value"])) for each in value]
        )
    else:
        print(plain(as_text(value)))
