"""What a proposed pack changes, for whoever must approve it."""

from contextlib import closing
from difflib import unified_diff

from decisis.runtime.wiring import ServicePorts
from infra.settings import Settings
from schemas.proposal import Publishing

_MOST_LINES = 3000
"""Comparing takes time that grows with their square."""


def changed_files(settings: Settings, proposed: Publishing) -> dict[str, str]:
    """A unified diff for each file that differs from the program's last published version."""
    with closing(ServicePorts(settings)) as ports:
        published = list(ports.catalog.state().published.get(proposed.program, {}).values())
        old = ports.catalog.pinned(published[-1]["hash"]).files if published else {}
    names = sorted(name for name in {*old, *proposed.files} if old.get(name) != proposed.files.get(name))
    return {name: _diff(old.get(name, b""), proposed.files.get(name, b"")) for name in names}


def _diff(old: bytes, new: bytes) -> str:
    before, after = (each.decode(errors="replace").splitlines() for each in (old, new))
    if min(len(before), len(after)) > _MOST_LINES:
        return "It has changed, and is too long to compare here. The API gives the whole file."
    return "\n".join(list(unified_diff(before, after, lineterm=""))[2:]) or "Only its line ends or its bytes differ."
