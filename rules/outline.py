"""What a question needs to know of a pack, read from its files without compiling it."""

from functools import cached_property

from rules import xml
from rules.identity import IMPORTS, files_of, is_rule_file
from rules.program import Files, Finding
from schemas.toml import parse_toml


class Outline:
    """The pack is one that loads, so nothing is checked here."""

    def __init__(self, name: str, files: Files) -> None:
        self.name, self.files = name, files
        self._titles: dict[str, str] = {}

    @cached_property
    def timezone(self) -> str:
        return next(filter(None, (self._setting(folder, "timezone") for folder in self._roots)), "UTC")

    @cached_property
    def has_imports(self) -> bool:
        return any(path.startswith(IMPORTS) for path in self.files)

    def speaks(self, language: str) -> bool:
        """Whether its title is in that language. One that no reply gives is taken to be in English."""
        return language == "en" or any(f"{folder}replies/{language}.toml" in self.files for folder in self._roots)

    def title(self, language: str) -> str:
        """As the pack's replies in that language call it."""
        if language not in self._titles:
            paths = (f"{folder}replies/{each}.toml" for each in (language, "en") for folder in self._roots)
            said = next(filter(None, (self._table(path).get("title") for path in paths)), "")
            self._titles[language] = said or self._setting("", "title") or self.name
        return self._titles[language]

    @cached_property
    def _roots(self) -> dict[str, list[xml.Element]]:
        """Of the rule files in each folder: the pack's own first, then those of its imports, the nearest first."""
        found: dict[str, list[xml.Element]] = {}
        pending = [""]
        while pending:
            if (folder := pending.pop()) in found:
                continue
            own = files_of(self.files, folder)
            parsed = (xml.parse(path, own[path]) for path in own if is_rule_file(path))
            found[folder] = [] if "cer.toml" in self.files else [r for r in parsed if not isinstance(r, Finding)]
            pending += [f"{IMPORTS}{_given(tag, 'pack')}/" for root in found[folder] for tag in root.findall("import")]
        return found

    def _setting(self, folder: str, name: str) -> str:
        stated = (_given(root, name) for root in self._roots[folder])
        return next(filter(None, stated), "") or self._table("cer.toml").get(name, "")

    def _table(self, path: str) -> dict[str, str]:
        return parse_toml(self.files.get(path, b""))


def _given(element: xml.Element, name: str) -> str:
    return " ".join((element.get(name) or element.findtext(name) or "").split())
