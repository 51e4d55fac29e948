"""Asking one part of `decisis doctor`, and reading its advice."""

import re

from decisis.operations.doctor.examination import rows_of


def faults(look, settings, role=None, level="problem"):
    """By check. Two of one check are joined."""
    found = {}
    for row in rows_of("part", look, settings, role):
        assert bool(row.mend) == (row.level != "ok")
        if row.level == level:
            found[row.check] = f"{found.get(row.check, '')} {row.found} {row.mend}".strip()
    return found


def commands(advice):
    """Those that it says to run."""
    return re.findall(r"[Rr]un `(.+?)`", advice)
