"""The Condition/Event/Rule dialect, which `docs/rule-language.md` describes.

`reader` makes declarations of the XML. `linker` and `checker` resolve and type them, and `graph` orders them into
plans. `engine` runs a plan: as one compiled function (`fast`) when every fact is there, and otherwise by `walk`.
"""

from rules.dialect.engine import Engine
from rules.dialect.graph import Graph
from rules.dialect.linker import Linked
from rules.dialect.reader import Pack
from rules.dialect.tags import Findings
from rules.program import Coverage, Files, Report

__all__ = ["check"]


def check(files: Files, coverage: Coverage | None = None) -> Report:
    """Every fault at once. Only a file that cannot be read stops the checks, since all it declares would seem unknown."""
    findings = Findings()
    pack = Pack(files, findings)
    program = None
    if pack.readable:
        linked = Linked(pack, coverage)
        graph = Graph(linked)
        program = None if findings.errors else Engine(files, linked, graph)
    return Report(sorted(findings.errors), sorted(findings.warnings), program)
