"""Which files of a Cúram checkout are a pack's. A checkout has tens of thousands, and most of its XML is not rules.

EJBServer/components/Agency/CREOLE_Rule_Sets/    rule sets, and bundles under Resource/
EJBServer/components/Agency/codetable/           code tables
EJBServer/components/Agency/data/initial/        rows of rates, products and resources, and the files that they name
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from rules import xml
from rules.curam import dmx
from rules.curam.bundles import bundles_of, without_locale

MARK = ".reading"
"""Joins the files of a pack that is read from a folder. A stored pack without it is one of release 0.1.0, whose hash
covers neither translations nor the links between evidence, so those are not read for it. It holds the
number of the reading: before 3, a file of rates had to be in its cleanest form."""

_SERVER = "EJBServer"
_IN_COMPONENT = re.compile(rf"(?:{_SERVER}/)?components/[^/]+/(.*)", re.DOTALL)
_NOT_LIVE = re.compile(r"(?:rulesets|tests?|build|data/demo)/", re.IGNORECASE)
_BUNDLES = re.compile(rb"""resourceBundle\s*=\s*["']\s*([^"'\s]+)""")
_OWN_FOLDERS = ("rates/", "replies/", "passages/", "notices/", "components/", f"{_SERVER}/components/")
_HEAD_BYTES = 64 * 1024


class Layout:
    """Tells the loader where to look in a folder, and then chooses among what it found."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._prefix = "components/" if folder.resolve().name == "components" else ""
        self._is_checkout = (folder / _SERVER / "components").is_dir() or folder.resolve().name == _SERVER

    def enters(self, path: str) -> bool:
        if (within := self._within(path)) is not None:
            return not _NOT_LIVE.match(within)
        return not self._is_checkout or path == f"{_SERVER}/" or path.startswith(_OWN_FOLDERS)

    @staticmethod
    def may_hold(path: str) -> bool:
        """Beyond the kinds of file that any pack has."""
        return path.lower().endswith(".dmx") or bool(re.search(r"(?:^|/)data/initial/[bc]lob/", path))

    def read(self, paths: Iterable[str], read: Callable[[str], bytes]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        others = []
        for path in paths:
            within, name = self._within(path), path.lower()
            if name.endswith(".dmx"):
                if "data/demo/" not in name and dmx.table_of(path, self._head(path)) in dmx.TABLES:
                    files[path] = read(path)
            elif self.may_hold(path):
                others.append(path)
            elif within is None or within.startswith("CREOLE_Rule_Sets/") or name.endswith((".ctx", ".csv")):
                files[path] = read(path)
            else:
                others.append(path)
        for path in self._further_rules(files, others):
            files[path] = read(path)
        for path in self._named(files, others):
            files[path] = read(path)
        return dict(sorted(files.items())) | {MARK: b"3"}

    def _within(self, path: str) -> str | None:
        """A path from its component's folder, if it is in one."""
        match = _IN_COMPONENT.fullmatch(self._prefix + path)
        return match[1] if match else None

    def _head(self, path: str) -> bytes:
        """A file that cannot be read has none, and is refused later if it is needed."""
        try:
            if not (self._folder / path).is_file():
                return b""
            with (self._folder / path).open("rb") as file:
                return file.read(_HEAD_BYTES)
        except OSError:
            return b""

    def _further_rules(self, files: dict[str, bytes], others: list[str]) -> list[str]:
        """Those outside `CREOLE_Rule_Sets`. One under `data/` is a copy for the database, unless it is the only one."""
        defined = {xml.peek(data) for path, data in files.items() if path.lower().endswith(".xml")}
        found = []
        for path in (path for path in others if path.lower().endswith(".xml")):
            start, within = xml.peek(self._head(path)), self._within(path) or ""
            is_rule = start[0] in ("RuleSet", "Class") or (not start[0] and bool(within) and "/" not in within)
            if is_rule and not ("/data/" in f"/{path}" and start in defined):
                found.append(path)
        return found

    @staticmethod
    def _named(files: dict[str, bytes], others: list[str]) -> list[str]:
        """The bundles that rules name, and the definitions of evidence."""
        texts = (data.replace(b"\0", b"") for path, data in files.items() if path.lower().endswith(".xml"))
        bundles = {name.decode(errors="replace") for text in texts for name in _BUNDLES.findall(text)}
        last_names = {name.rpartition(".")[2] for name in bundles}
        stems = {path: posixpath.basename(path).removesuffix(".properties") for path in others}
        found = [
            path
            for path, stem in stems.items()
            if path.endswith(".properties") and not last_names.isdisjoint((stem, without_locale(stem)[0]))
        ]
        data = dmx.Data(files, (), [*files, *others])
        rows = [(row, "content") for row in data.rows("APPRESOURCE") if bundles_of(row["name"]) & bundles]
        rows += [(row, "xmlMetadata") for row in data.rows("EVIDENCETYPEVERSIONDEF")]
        return found + [path for row, column in rows if (path := data.file_of(row, column))]
