"""Which of a denial's reasons is the primary one. A pack ranks them in `replies/denials.toml`, for every language."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from rules.program import Files, Finding, PackError
from rules.replies.templates.reading import folders, line_of, parsed
from schemas.enriched import Primary
from schemas.parts import Reason
from schemas.structure import Structure

FILE = "replies/denials.toml"


class Denial(msgspec.Struct, forbid_unknown_fields=True):
    code: str
    rule: str
    """A rule's id, or a function's name."""
    compares: str = ""
    """The reason must hold a comparison of this `name`, or `name=value`."""
    also: str = ""
    """Another rule or function that must be among the reasons."""

    def fits(self, reason: Reason) -> bool:
        if (
            self.rule not in (reason["rule_id"], reason.get("function"))
            or reason.get("eligible")
            or "missing" in reason
        ):
            return False
        tests = reason.get("comparisons", ())
        return not self.compares or any(self.compares in (t["name"], f"{t['name']}={t['value']}") for t in tests)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal["denials/1"]
    denials: list[Denial] = []


def ranking(files: Files, structure: Structure) -> list[Denial]:
    """A pack's own come before those of its imports. Raises `PackError`."""
    known = {rule.id for rule in structure.rules.values()} | {name.partition("(")[0] for name in structure.functions}
    ranked, findings = [], []
    for path in (folder + FILE for folder in reversed(folders(structure)) if folder + FILE in files):
        text, source = parsed(files, path, _File, "denials/1")
        ranked += source.denials
        for denial in source.denials:
            if not denial.code.isidentifier():
                message = f'the code "{denial.code}" must be letters, digits and _, such as gross_income'
                findings.append(Finding(path, line_of(text, f'"{denial.code}"'), "TEMPLATE_FORMAT", message))
            findings += [
                Finding(path, line_of(text, name), "TEMPLATE_UNKNOWN_NAME", f"{name} is not a rule or a function")
                for name in (denial.rule, denial.also or denial.rule)
                if name not in known
            ]
    if findings:
        raise PackError(findings)
    return ranked


def primary(ranked: Sequence[Denial], reasons: Sequence[Reason]) -> Primary | None:
    """The first entry that fits. If none does, the first reason is the primary one."""
    given = {reason["rule_id"] for reason in reasons}
    given.update([reason["function"] for reason in reasons if "function" in reason])
    for denial in ranked:
        if denial.rule in given and (not denial.also or denial.also in given):
            for index, reason in enumerate(reasons):
                if denial.fits(reason):
                    return Primary(denial.code, index)
    return None
