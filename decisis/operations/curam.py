"""Making a pack of a Cúram project, and trying one attribute. Neither uses a service, or changes the project."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from decisis.operations.access import Actor, Permission, authorize
from rules import loader
from rules.curam.failures import EvaluationError
from rules.curam.folder import Folder
from rules.curam.importing import imported
from rules.curam.importing.settings import component_order
from rules.curam.manifest import MANIFEST
from rules.program import Finding
from rules.values import read_as_of
from schemas.errors import Refused, UsageError

_SCRIPTS = ("SetEnvironment.bat", "SetEnvironment.sh")


@dataclass
class Computed:
    errors: list[Finding]
    """Of the whole folder."""
    value: Any = None
    failure: EvaluationError | None = None
    assumed: list[str] = field(default_factory=list)
    """The classes that the facts leave out, and that were taken to have no objects."""


def compute(actor: Actor, folder: Path, target: str, facts: Mapping[str, Any], as_of: str | None) -> Computed:
    """`target` is `Class.attribute`."""
    authorize(actor, Permission.HOST)
    loaded = Folder(loader.read_pack(folder))
    found = Computed(sorted({*loaded.library.errors, *loaded.library.new_errors}))
    if not (loaded.library.sets or found.errors):
        raise UsageError(
            f"{folder} has no Cúram <RuleSet>. To try a Condition/Event/Rule pack, use `decisis decide --rules`."
        )
    try:
        if any(error.file == MANIFEST for error in found.errors):
            raise EvaluationError(f"{MANIFEST} has an error.")
        day = read_as_of(as_of, datetime.now(UTC), loaded.manifest.timezone)
        found.value = loaded.evaluate(target, facts, day, found.assumed)
    except EvaluationError as error:
        found.failure = error
    except (Refused, UsageError) as error:
        if isinstance(error, UsageError) and not found.errors:  # else the class may be in a file that did not load
            raise
        found.failure = EvaluationError(str(error))
    return found


def import_project(actor: Actor, project: Path, pack: Path, product: str | None) -> dict[str, Any]:
    """Writes the pack whole or not at all, and gives its migration report."""
    authorize(actor, Permission.HOST)
    target = pack.resolve()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise UsageError(f"{pack} already exists, and nothing is written over. Name a new folder.")
    if target.is_relative_to(project.resolve()):
        raise UsageError(
            f"{pack} is inside the project, where its rule sets would be found twice. Name another folder."
        )
    result = imported(loader.read_pack(project), _order(project.resolve()), product)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".import-") as scratch:
            draft = Path(scratch, "pack")
            for path, data in result.files.items():
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                (draft / path).write_bytes(data)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {pack}: {error.strerror}.") from error
    return result.report


def _order(project: Path) -> list[str]:
    """The script is at the top of a checkout, even if `project` is its server or its components."""
    while project.name in ("components", "EJBServer"):
        project = project.parent
    scripts = (project / name for name in _SCRIPTS)
    return next((component_order(script.read_bytes()) for script in scripts if script.is_file()), [])
