"""Checking, testing and loading a rule pack, which is named by its folder or its program. None uses a service.

Publishing does, and is in `rollout/steps.py`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from os.path import normpath
from pathlib import Path

from decisis.inputs import read_json_values
from decisis.operations.access import Actor, Permission, authorize
from rules import loader
from rules.imports import LIBRARIES
from rules.program import Files, Finding, PackError, Program, Report
from rules.tools import checking, testing
from rules.values import nearest
from schemas.errors import UsageError


def check(actor: Actor, pack: str, rules: Sequence[Path], as_of: date | None) -> Iterator[tuple[Path, Path, Report]]:
    """For each pack in the folder: its path, its path from that folder, and its report."""
    authorize(actor, Permission.HOST)
    root = _folder(pack, rules)
    for folder in _packs_in(root, checking.packs_in(root)):
        yield folder, folder.relative_to(root), checking.check(folder, as_of)


def test(
    actor: Actor,
    pack: str,
    rules: Sequence[Path],
    cases: Sequence[Path],
    exact: bool,
    tolerance: Mapping[str, str],
    advance: Callable[[int], None],
) -> testing.Results:
    """With no files of `cases`, the pack's own are run."""
    authorize(actor, Permission.HOST)
    lines = (testing.CaseLine(str(file), line, text) for file in cases for line, text in read_json_values(file))
    results = testing.run_tests(
        read(pack, rules),
        datetime.now(UTC),
        lines if cases else None,
        exact=exact,
        tolerance=tolerance,
        on_case=lambda: advance(1),
    )
    if cases and not results.cases:
        raise UsageError(f"There is no case in {', '.join(map(str, cases))}.")
    return results


def load(actor: Actor, pack: str, rules: Sequence[Path] = ()) -> Program:
    """To draw, document or back-test."""
    authorize(actor, Permission.HOST)
    return testing.runnable(read(pack, rules))


def read(pack: str, rules: Sequence[Path] = ()) -> Files:
    folder = _folder(pack, rules)
    first, *others = _packs_in(folder, loader.find_packs(folder))
    if others:
        raise UsageError(f"{pack} holds several packs. Name one, such as {first}.")
    return loader.read_pack(first)


def under(folder: Path, findings: Sequence[Finding]) -> list[Finding]:
    return [replace(finding, file=normpath(folder / finding.file)) for finding in findings]


def _folder(pack: str, rules: Sequence[Path]) -> Path:
    if Path(pack).exists():
        return Path(pack)
    folders = [folder for root in (LIBRARIES, loader.SHIPPED, *rules) for folder in checking.packs_in(root)]
    known = {loader.program_name(loader.read_pack(folder)) or folder.name: folder for folder in folders}
    if pack not in known:
        close = nearest(pack, known)
        hint = f"Did you mean {close}?" if close else f"The programs are {', '.join(sorted(known))}."
        raise UsageError(f"{pack} is neither a folder nor a program. {hint}")
    return known[pack]


def _packs_in(folder: Path, found: list[Path]) -> list[Path]:
    """Subfolders are separate packs only if each names a program of its own; Cúram's components do not."""
    if any(each.parent != folder for each in found):
        return found
    try:
        names = {loader.program_name(loader.read_pack(each)) for each in found}
    except PackError:
        return found
    return found if len(names) == len(found) and None not in names else [folder]
