"""`rules check`: a pack's faults, and whether it is about to run out."""

from datetime import UTC, date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from rules import loader
from rules.identity import is_rule_file
from rules.last_day import running_out
from rules.program import Finding, PackError, Report


def check(folder: Path, today: date | None = None) -> Report:
    """`today` is in the pack's time zone. Without it, the clock is read."""
    try:
        files = loader.read_pack(folder)
    except PackError as error:
        return Report(errors=list(error.errors))
    report = loader.check(files)
    if report.program is not None:
        structure = report.program.structure
        now = datetime.combine(today, time(12), ZoneInfo(structure.timezone)) if today else datetime.now(UTC)
        if warning := running_out(structure, now):
            ending = [(rule.file, rule.line) for rule in structure.rules.values() if rule.end == structure.last_day]
            file, line = min([*ending, *((path, 1) for path in files if not ending and is_rule_file(path))])
            report.warnings.append(Finding(file, line, "RUNNING_OUT", warning))
    return report
