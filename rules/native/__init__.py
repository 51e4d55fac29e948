"""The Condition/Event/Rule dialect, which `docs/rule-language.md` describes.

`pack` makes declarations of the XML, imports included. `linker` and `checker` resolve and type them, and `graph` orders
them into plans. `engine` runs a plan: as one compiled function (`fast`) when every fact is there, or else by `walk`.
`periods` runs it over many days, for a request with a period.
"""

import re

from rules.native.graph import Graph
from rules.native.linker import Linked
from rules.native.pack import Pack
from rules.native.periods import PeriodEngine
from rules.native.programs import CalledProgram
from rules.native.tags import Findings
from rules.program import Coverage, Files, Finding, Report
from schemas.limits import RULE_FILE_BYTES
from schemas.parts import RulesetRef

__all__ = ["check"]

_OF_ABSENCE = ("UNKNOWN_REFERENCE", "UNDEFINED_FUNCTION", "UNREACHABLE_EVENT", "DATE_GAP", "NO_DECISION")
_DECLARED = re.compile(rb"""\b(?:id|name|eventTrigger)=["']([^"'<]{1,200})|\b(\w{1,128}) = """)


def check(files: Files, coverage: Coverage | None = None) -> Report:
    """Every fault at once, and the program if there is none."""
    findings = Findings()
    pack = Pack(files, findings)
    called: dict[Pack, PeriodEngine | None] = {}
    program = _compile(pack, files, coverage, called)
    if program:
        program.compile_policy(coverage)
    unread = {
        (named or assigned).decode(errors="replace")
        for path in pack.unreadable
        for named, assigned in _DECLARED.findall(files[path][:RULE_FILE_BYTES])
    }
    errors = [error for error in findings.errors if not (unread and _follows_from(error, unread))]
    report = Report(sorted(errors), sorted(findings.warnings), None if findings.errors else program)
    report.new_errors += findings.new_errors
    for other in (other for other, engine in called.items() if engine and engine.structure.needs_event):
        message = f'{other.name} is called, and has several entry events. Mark one of them default="true".'
        report.new_errors.append(Finding(*other.place, "MISSING_FIELD", message))
    if pack.is_library:
        report.library = RulesetRef(name=pack.name, version=pack.version, hash=pack.hash)
    return report


def _compile(
    pack: Pack, files: Files, coverage: Coverage | None, called: dict[Pack, PeriodEngine | None]
) -> PeriodEngine | None:
    if not pack.checkable:
        return None
    programs = {}
    for alias, other in pack.programs.items():
        if other not in called:
            called[other] = _compile(other, files, None, called)
        if (engine := called[other]) is None:
            return None
        programs[alias] = CalledProgram(alias, engine)
    linked = Linked(pack, programs, coverage)
    graph = None if pack.is_library else Graph(linked)
    return PeriodEngine(files, linked, graph) if graph and not pack.findings.errors else None


def _follows_from(error: Finding, unread: set[str]) -> bool:
    """A name that a malformed file seems to declare is not also reported as unknown wherever it is used."""
    words = re.findall(r"[\w-]+", error.message.partition(". ")[0])
    return error.code in _OF_ABSENCE and (error.code == "NO_DECISION" or not unread.isdisjoint(words))
