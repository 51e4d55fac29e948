"""Cúram Express Rules: a folder of `<RuleSet>` XML, run as it is. `docs/curam.md` is the manual."""

from rules.curam.manifest import Manifest, read_manifest
from rules.program import Coverage, Files, Report

__all__ = ["check", "program_name"]


def check(files: Files, coverage: Coverage | None = None) -> Report:
    """The migration report, and the program if the folder has a manifest for one and no errors."""
    from rules.curam import migration
    from rules.curam.folder import Folder
    from rules.curam.program import CerProgram

    folder = Folder(files, coverage)
    library = folder.library
    program = CerProgram(folder) if folder.manifest.entry else None
    summary = migration.report(library, folder.linker)
    errors, warnings = sorted(set(library.errors)), sorted(set(library.warnings))
    return Report(errors, warnings, None if errors else program, summary, new_errors=library.new_errors)


def program_name(files: Files) -> str | None:
    manifest = read_manifest(files)
    return manifest.name or None if isinstance(manifest, Manifest) else None
