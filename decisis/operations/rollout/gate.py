"""What a pack must pass before it is published: its check, its own cases and the generated ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from decisis.runtime.packs import Packs
from rules import loader
from rules.program import INCOMPLETE, Files, Finding, Program
from rules.tools import testing
from schemas.errors import UsageError

NO_CASES = "The pack has no cases, so nothing has checked its results. Write some in cases.jsonl."


@dataclass(frozen=True)
class Passed:
    """The only form in which a pack can be published."""

    program: Program
    cases: int = 0
    """How many of its own cases were run."""
    shipped: bool = False
    """It comes with Decisis, and the tests of the release have run its cases."""
    gaps: tuple[Finding, ...] = ()
    """What a Cúram program may need and this machine lacks."""


class Failed(UsageError):
    def __init__(self, program: Program, results: testing.Results) -> None:
        first, number = results.failures[0], len(results.failures)
        super().__init__(
            f"{program.ref['name']} {program.ref['version']} fails {number} of its tests, so it may not decide. The "
            f"first is {first.file}:{first.line}, {first.case}: {first.message.rstrip('.')}. "
            "`decisis rules test` lists them all."
        )
        self.program, self.results = program, results


def admit(files: Files, on_case: Callable[[], None] = lambda: None) -> Passed:
    """Raises `PackError` for a pack with errors, and `Failed` for one that fails a test."""
    program = testing.runnable(files)
    results = testing.run_tests(files, datetime.now(UTC), on_case=on_case)
    if not results.ok:
        raise Failed(program, results)
    warnings = loader.check(files).warnings if program.structure.dialect == "cer" else []
    return Passed(program, results.cases, gaps=tuple(each for each in warnings if each.code == INCOMPLETE))


def admit_with_shipped(folders: Iterable[Path | str]) -> list[Passed]:
    """The packs in `folders`, and each shipped one that none of them replaces."""
    shipped = {pack.name: loader.read_pack(pack) for pack in loader.find_packs(loader.SHIPPED)}
    return [
        Passed(program, shipped=True) if program.files == shipped.get(name) else admit(program.files)
        for name, program in Packs(folders).items()
    ]
