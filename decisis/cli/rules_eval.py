"""`decisis rules eval`: one attribute of a Cúram rule class."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decisis.cli.options import STANDARD, JsonFlag
from decisis.cli.output import count, note, plain, print_json, print_table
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
    from rules.curam.failures import EvaluationError
    from rules.curam.folder import Folder
    from rules.curam.manifest import MANIFEST
    from rules.loader import read_pack
    from rules.values import read_as_of

    loaded = Folder(read_pack(folder))
    errors = sorted({*loaded.library.errors, *loaded.library.new_errors})
    if not (loaded.library.sets or errors):
        raise UsageError(
            f"{folder} has no Cúram <RuleSet>. To try a Condition/Event/Rule pack, use `decisis decide --rules`."
        )
    for error in errors[:_MOST_ERRORS_SHOWN]:
        note(f"{error.file}:{error.line}: {error.code}: {error.message}")
    if errors:
        note(f"The folder has {count(len(errors), 'error')}. Each stops the rules that it touches. See `rules check`.")
    given, dated = _read(facts) if facts else ({}, None)
    assumed: list[str] = []
    try:
        if any(error.file == MANIFEST for error in errors):
            raise EvaluationError(f"{MANIFEST} has an error.")
        day = read_as_of(as_of or dated, datetime.now(UTC), loaded.manifest.timezone)
        value = loaded.evaluate(target, given, day, assumed)
    except EvaluationError as error:
        raise _failed(error, json) from None
    except (Refused, UsageError) as error:
        if isinstance(error, UsageError) and not errors:  # with errors, the class may be in a file that did not load
            raise
        raise _failed(EvaluationError(str(error)), json) from None
    finally:
        if assumed:
            note(f"assumed: the facts leave out {', '.join(assumed)}, so these were taken to be none.")
    _show(value, json)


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
