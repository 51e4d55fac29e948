"""The XML files of one pack, apart from those that it imports: their elements, their settings and their hash."""

import re
from zoneinfo import ZoneInfo

from rules import xml
from rules.identity import files_of, is_rule_file, ruleset_hash
from rules.native import over_time
from rules.native.tags import Findings, Place, Tag
from rules.program import Files, Finding
from schemas.names import clipped

_SECTIONS = (
    *("condition", "event", "function", "output", "rule", "table", "constant", "refuse", "import", "program"),
    "overTime",
)
_SETTINGS = ("name", "version", "title", "description", "timezone", "clock", "library")
_CHOICES = {"clock": ("server", "request"), "library": ("true", "false")}


class RuleFiles:
    def __init__(self, files: Files, folder: str, findings: Findings) -> None:
        """`folder` is empty, or that of an import."""
        self._findings = findings
        self._files = own = files_of(files, folder)
        self.unreadable: list[str] = []
        paths = sorted(filter(is_rule_file, own))
        self._roots = roots = [root for path in paths if (root := self._root(folder + path, own[path]))]
        self.is_empty = not roots
        self.place = roots[0].place if roots else Place(folder + min(own, default="."), 1)
        self.settings = self._settings()
        self.name, self.version = self.settings.get("name", ""), self.settings.get("version", "")
        self.tags = {name: [tag for root in roots for tag in root.all(name)] for name in _SECTIONS}
        for name in over_time.ELEMENTS:
            self.tags[name] += [tag for section in self.tags["overTime"] for tag in section.all(name)]

    def close(self) -> str:
        """Once all is read: report what was not, and give the pack's hash."""
        for root in self._roots:
            root.close()
        meaning = [f"{name}={value}" for name, value in sorted(self.settings.items())]
        meaning += [part for name in _SECTIONS for tag in self.tags[name] for part in tag.meaning()]
        return ruleset_hash((part.encode() for part in meaning), self._files)

    def _root(self, path: str, data: bytes) -> Tag | None:
        root = xml.parse(path, data)
        if isinstance(root, Finding):
            self._findings.errors.add(root)
        elif root.tag == "ruleSet":
            return Tag(root, path, self._findings)
        else:
            message = f"The root element is <{clipped(root.tag)}>, but a rule file's is <ruleSet>."
            Tag(root, path, self._findings).fault(message, "UNKNOWN_ELEMENT")
        self.unreadable.append(path)
        return None

    def _settings(self) -> dict[str, str]:
        """Any file may give a setting, and those that do must agree."""
        settings: dict[str, str] = {}
        for root in self._roots:
            for name in _SETTINGS:
                value = root.text(name)
                if value and settings.setdefault(name, value) != value:
                    root.fault(f'{name} is "{clipped(value)}" here, but "{clipped(settings[name])}" in another file.')
                elif value and (problem := _setting_problem(name, value)):
                    root.fault(f'{name} is "{clipped(value)}", but must be {problem}.')
                    if name == "timezone":
                        del settings[name]
        if not (self._roots or self.unreadable):
            self._findings.error(self.place, "NO_RULES", "The pack has no .xml rule file.")
        for name in ("name", "version"):
            if self._roots and not self.unreadable and name not in settings:
                self._findings.error(self.place, "MISSING_FIELD", f"<ruleSet> needs {name}, in at least one file.")
        return settings


def _setting_problem(name: str, value: str) -> str:
    if name in _CHOICES and value not in _CHOICES[name]:
        return " or ".join(_CHOICES[name])
    if name in ("name", "version") and not re.fullmatch(r"\w[\w.+ -]{0,127}", value):
        return "at most 128 letters, digits, spaces and the marks . _ + -"
    if name == "timezone":
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            return "the name of a time zone, such as America/New_York"
    return ""
