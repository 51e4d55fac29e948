"""Resource bundles: Java's properties files, and which of them gives a key's text in each language."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rules.curam.components import component_rank, untranslated
from rules.curam.dmx import Data
from rules.curam.messages import Pattern
from rules.program import Files

_ENTRY = re.compile(r"((?:[^\\=:\s]|\\.)*)[ \t\f]*[=:]?[ \t\f]*(.*)", re.DOTALL | re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.|$)", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_LOCALE = re.compile(r"(.+?)_([a-z]{2,3}(?:_[A-Z]{2})?)")


def read_properties(data: bytes) -> dict[str, str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    entries = {}
    held: list[str] = []
    for raw in [*re.split(r"\r\n|\r|\n", text), ""]:
        line = raw.lstrip(" \t\f")
        if not held and (not line or line[0] in "#!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            held.append(line[:-1])
        elif match := _ENTRY.fullmatch("".join([*held, line])):
            entries[_unescaped(match[1])] = _unescaped(match[2])
            held = []
    return entries


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) == 5 else _CONTROLS.get(m[1], m[1]), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def bundles_of(resource: str) -> set[str]:
    """An ending such as `_msg` may be a locale, or a part of the name."""
    name = resource.removesuffix(".properties").replace("/", ".")
    return {name, without_locale(name)[0]}


def without_locale(name: str) -> tuple[str, str]:
    match = _LOCALE.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


class _Source(NamedTuple):
    path: str
    locale: str
    """In lower case. Empty for the text that has no locale, which is taken for English."""
    declared: bool = False
    """An APPRESOURCE row names it."""


class Bundles:
    def __init__(self, files: Files, components: Sequence[str], data: Data, *, translated: bool) -> None:
        """Unless `translated`, files are found by their names alone, and only in English."""
        self._files = files
        self._components = components
        self._translated = translated
        self._read: dict[str, dict[str, str]] = {}
        self._sources: dict[str, list[_Source]] = defaultdict(list)
        declared = self._declare(data)
        self.faults = data.faults["APPRESOURCE"]
        """Any of these files may have said where a bundle is."""
        for path in sorted(path for path in files if path.endswith(".properties") and path not in declared):
            *folders, name = path.removesuffix(".properties").split("/")
            stem, locale = without_locale(name)
            of_folder = untranslated(path)[1].lower() if translated else ""
            for start in range(len(folders) + 1):
                whole = _Source(path, "" if locale.lower() == of_folder else of_folder)
                self._sources[".".join([*folders[start:], name])].append(whole)
                if locale == "en" or (locale and translated):
                    self._sources[".".join([*folders[start:], stem])].append(_Source(path, locale.lower()))

    def _declare(self, data: Data) -> set[str]:
        for row in data.rows("APPRESOURCE"):
            if path := data.file_of(row, "content"):
                stem = posixpath.basename(path).removesuffix(".properties")
                for bundle in bundles_of(row["name"]):
                    named = "" if stem == bundle.rpartition(".")[2] else without_locale(stem)[1]
                    locale = (row["localeIdentifier"] or named or untranslated(path)[1]).lower().replace("-", "_")
                    self._sources[bundle].append(_Source(path, locale, declared=True))
        return {source.path for sources in self._sources.values() for source in sources}

    def has(self, bundle: str) -> bool:
        return bool(self._sources.get(bundle))

    def pattern(self, bundle: str, key: str, user: str) -> Pattern:
        """From the first component that has the key; failing an order, from the bundle nearest the file `user`."""

        def precedence(source: _Source) -> tuple[int, bool, int]:
            path = untranslated(source.path)[0] if source.locale else source.path
            return component_rank(path, self._components), not source.declared, -len(posixpath.commonpath([path, user]))

        sources = sorted(self._sources.get(bundle, ()), key=precedence)
        if not self._translated:
            sources = [source for source in sources if not source.locale] or sources
        texts: dict[str, str] = {}
        for source in sources:
            if source.path not in self._read:
                self._read[source.path] = read_properties(self._files[source.path])
            if key in self._read[source.path]:
                texts.setdefault(source.locale if source.locale != "en" else "", self._read[source.path][key])
        english = texts.pop("", None)
        if english is None:
            english = next((texts[locale] for locale in sorted(texts) if locale.startswith("en_")), None)
        return Pattern(key, english, texts)
