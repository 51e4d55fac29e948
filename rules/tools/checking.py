"""`rules check`: a pack's faults, and whether it is about to run out."""

from dataclasses import replace
from datetime import UTC, date, datetime, time
from os.path import relpath
from pathlib import Path
from zoneinfo import ZoneInfo

from rules import loader
from rules.identity import IMPORTS, is_rule_file
from rules.imports import LIBRARIES, SHIPPED, imported_files
from rules.last_day import running_out
from rules.program import Files, Finding, PackError, Report
from rules.replies.templates import lacking
from schemas.errors import UsageError

_THE_IMPORTS_OWN = ("IMPORT_NOT_PINNED", "NO_CITATION", "NO_RANGE")
"""Warnings that no importer causes or can mend. Checking the imported pack gives them."""
_UNREACHED = "The program does not read this, so it does not stop the program."


def check(folder: Path, today: date | None = None) -> Report:
    """`today` is in the pack's time zone. Without it, the clock is read."""
    try:
        files = loader.read_pack(folder)
    except PackError as error:
        return Report(errors=list(error.errors))
    report = loader.check(files)
    report.errors += [replace(each, message=f"{each.message} {_UNREACHED}") for each in report.unreached]
    if report.program is not None:
        structure = report.program.structure
        report.warnings += lacking(report.program.files, structure)
        now = datetime.combine(today, time(12), ZoneInfo(structure.timezone)) if today else datetime.now(UTC)
        if warning := running_out(structure, now):
            own = (rule for rule in structure.rules.values() if not rule.pack)
            ending = [(rule.file, rule.line) for rule in own if rule.end == structure.last_day]
            file, line = min([*ending, *((path, 1) for path in files if not ending and is_rule_file(path))])
            report.warnings.append(Finding(file, line, "RUNNING_OUT", warning))
    report.warnings = [w for w in report.warnings if not (w.file.startswith(IMPORTS) and w.code in _THE_IMPORTS_OWN)]
    if any(finding.file.startswith(IMPORTS) for finding in (*report.errors, *report.warnings)):
        places = _import_folders(folder)
        report.errors = [_at_its_source(finding, places) for finding in report.errors]
        report.warnings = [_at_its_source(finding, places) for finding in report.warnings]
    return report


def _import_folders(folder: Path) -> dict[str | None, str]:
    """Where each imported pack is, relative to `folder` unless it comes with Decisis."""
    places = {}

    def own_files(place: Path) -> Files:
        files = {path: data for path, data in loader.read_pack(place).items() if not path.startswith(IMPORTS)}
        is_shipped = place.parent in (SHIPPED, LIBRARIES)
        places[loader.program_name(files)] = str(place) if is_shipped else relpath(place.resolve(), folder.resolve())
        return files

    imported_files(folder, own_files(folder), own_files)
    return places


def _at_its_source(finding: Finding, places: dict[str | None, str]) -> Finding:
    """The file that an author can open, in place of its copy in the stored source."""
    name, _, path = finding.file.removeprefix(IMPORTS).partition("/")
    is_imported = finding.file.startswith(IMPORTS) and name in places
    return replace(finding, file=f"{places[name]}/{path}") if is_imported else finding


def packs_in(folder: Path) -> list[Path]:
    """As `loader.find_packs`, with the libraries too."""
    try:
        found = loader.find_packs(folder)
    except UsageError:
        if not (folder.is_dir() and any(folder.glob("[!.]*/*.xml"))):
            raise
        found = []
    return found if found == [folder] else sorted({*found, *(each.parent for each in folder.glob("[!.]*/*.xml"))})
