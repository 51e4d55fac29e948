"""Cúram Express Rules: a folder of `<RuleSet>` XML, run as it is. `docs/curam.md` is the manual."""

from rules.curam.manifest import MANIFEST, Manifest, read_manifest
from rules.program import Coverage, Files, Report

__all__ = ["check", "program_name"]


def check(files: Files, coverage: Coverage | None = None) -> Report:
    """The migration report, and the program if the folder has a manifest for one and no error that it can reach."""
    from rules.curam import migration
    from rules.curam.folder import Folder
    from rules.curam.plan import Plan
    from rules.curam.program import CerProgram

    folder = Folder(files, coverage)
    library = folder.library
    plan = Plan(folder) if folder.manifest.entry else None
    if plan:
        plan.warn_of_gaps()
    summary = migration.report(library, folder.linker, plan.reached.gaps if plan else None)
    errors, warnings = sorted(set(library.errors)), sorted(set(library.warnings))
    if plan is None or any(error.file == MANIFEST for error in errors):
        return Report(errors, warnings, None, summary, new_errors=library.new_errors)
    stopping = list(filter(plan.reached.meets, errors))
    return Report(
        stopping,
        warnings,
        None if stopping else CerProgram(folder, plan),
        summary,
        new_errors=list(filter(plan.reached.meets, library.new_errors)),
        unreached=sorted({error for error in (*errors, *library.new_errors) if not plan.reached.meets(error)}),
    )


def program_name(files: Files) -> str | None:
    manifest = read_manifest(files)
    return manifest.name or None if isinstance(manifest, Manifest) else None
