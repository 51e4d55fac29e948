"""Cúram's components: folders in an order, of which the first that has a thing wins."""

import posixpath
import re
from collections.abc import Sequence

_TRANSLATED = re.compile(r"_([a-z]{2}(?:_[A-Z]{2})?)(?=/(?:CREOLE_Rule_Sets|data|codetable|source)/)")


def component_rank(path: str, components: Sequence[str]) -> int:
    """The place in the order of the first component whose folder holds the file. Past the end if none does."""
    folder = f"/{posixpath.dirname(path)}/"
    return next((at for at, name in enumerate(components) if f"/{name.strip('/')}/" in folder), len(components))


def untranslated(path: str) -> tuple[str, str]:
    """For a file of `Agency_fr`, its path in `Agency`, and `fr`. Any other file has no locale."""
    match = _TRANSLATED.search(path)
    return (path[: match.start()] + path[match.end() :], match[1]) if match else (path, "")


def locales_for(locale: str) -> list[str]:
    """Where to look for a text, in lower case: `fr-CA` gives `fr_ca`, `fr`, and then English."""
    parts = locale.lower().replace("-", "_").split("_")
    return list(dict.fromkeys(["_".join(parts), f"{parts[0]}_{parts[-1]}", parts[0], "en"]))
