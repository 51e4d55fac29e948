"""What a question needs to know of a pack, read from its files without compiling it."""

import tomllib
from functools import cached_property

from rules import xml
from rules.identity import is_rule_file
from rules.program import Files, Finding


class Outline:
    """The pack is one that loads, so nothing is checked here."""

    def __init__(self, name: str, files: Files) -> None:
        self.name, self.files = name, files
        self._titles: dict[str, str] = {}

    @property
    def timezone(self) -> str:
        return self._settings.get("timezone", "UTC")

    @cached_property
    def has_imports(self) -> bool:
        return any(path.startswith(".imports/") for path in self.files)

    def title(self, language: str) -> str:
        """As the pack's replies in that language call it."""
        if language not in self._titles:
            own = (self._table(f"replies/{language}.toml") or self._table("replies/en.toml")).get("title")
            self._titles[language] = own or self._settings.get("title") or self.name
        return self._titles[language]

    @cached_property
    def _settings(self) -> dict[str, str]:
        if "cer.toml" in self.files:
            return self._table("cer.toml")
        own = (path for path in self.files if is_rule_file(path) and not path.startswith("."))
        roots = [root for path in own if not isinstance(root := xml.parse(path, self.files[path]), Finding)]
        given = ((key, root.get(key) or root.findtext(key) or "") for root in roots for key in ("title", "timezone"))
        return {name: " ".join(value.split()) for name, value in given if value.strip()}

    def _table(self, path: str) -> dict[str, str]:
        return tomllib.loads(self.files.get(path, b"").decode("utf-8-sig"))
