"""Finds the packs that a native pack imports or calls, whose files become part of its own."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from rules import xml
from rules.identity import IMPORTS, is_rule_file
from rules.program import Files, Finding, PackError

SHIPPED = Path(__file__).parent / "packs"
"""The folder of the packs that come with Decisis."""
LIBRARIES = Path(__file__).parent / "libraries"
"""The folder of the figures that those packs share."""

MAX_IMPORTS = 32
_NAME = re.compile(r"\w[\w.+ -]{0,127}")


def imported_files(
    folder: Path, own: Files, read: Callable[[Path], Files], within: Path | None = None
) -> dict[str, bytes]:
    """Those of every pack that is reached, under `IMPORTS`. One that is not there is left for the check to report.

    With `within`, a folder that is neither inside it nor shipped counts as not there.
    """
    files: dict[str, bytes] = {}
    found: dict[str, Files] = {}
    pending = [(folder, "", own)]
    while pending:
        importer, prefix, its_files = pending.pop()
        for name, written, path, line in _wanted(its_files):
            places = [importer / written.replace("\\", "/")] if written else [SHIPPED / name, LIBRARIES / name]
            if within:
                roots = (within.resolve(), SHIPPED.resolve(), LIBRARIES.resolve())
                places = [each for each in places if any(map(each.resolve().is_relative_to, roots))]
            place = next((each for each in places if each.is_dir()), None)
            if place is None or place.resolve() == folder.resolve():
                continue
            source = {path: data for path, data in read(place).items() if not path.startswith("cases")}
            if name not in found:
                found[name] = source
                files |= {f"{IMPORTS}{name}/{path}": data for path, data in source.items()}
                pending.append((place, f"{IMPORTS}{name}/", source))
            if found[name] != source:
                message = f"Two different packs named {name} are imported. Have every import name the same folder."
                raise PackError([Finding(prefix + path, line, "IMPORT_CHANGED", message)])
            if len(found) > MAX_IMPORTS:
                message = f"The pack is past the limit of {MAX_IMPORTS} imports."
                raise PackError([Finding(prefix + path, line, "LIMIT_EXCEEDED", message)])
    return files


def _wanted(files: Files) -> Iterator[tuple[str, str, str, int]]:
    """Each import's pack and folder, and the file and line at which it stands."""
    for path in filter(is_rule_file, files):
        root = xml.parse(path, files[path])
        for element in () if isinstance(root, Finding) or root.tag != "ruleSet" else root:
            if element.tag in ("import", "program"):
                name, folder = ((element.get(key) or element.findtext(key) or "").strip() for key in ("pack", "folder"))
                if _NAME.fullmatch(name):
                    yield name, folder, path, element.sourceline or 1  # type: ignore[misc]
