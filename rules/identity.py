"""The rule-set hash: what a pack means, not how its files are laid out."""

import hashlib
from collections.abc import Iterable

from rules.program import Files

TEXT_FOLDERS = ("replies/", "passages/")
"""The words that a pack says are part of it, so a published version cannot change them either."""
TABLES = "tables/"
IMPORTS = ".imports/"
"""Holds a folder for each imported pack, direct or not. A pack's own hidden files are never read, so none is here."""


def is_notice_file(path: str) -> bool:
    """Only `.toml`, since a stored pack may keep rule files in a folder of this name."""
    return path.startswith("notices/") and path.endswith(".toml")


def is_text_file(path: str) -> bool:
    return path.startswith(TEXT_FOLDERS) or is_notice_file(path)


def is_rule_file(path: str) -> bool:
    return path.lower().endswith(".xml") and not path.startswith((*TEXT_FOLDERS, IMPORTS))


def files_of(files: Files, folder: str) -> Files:
    """The files in a folder such as `.imports/snap-us/`, by their paths within it."""
    return {path.removeprefix(folder): data for path, data in files.items() if path.startswith(folder)}


def ruleset_hash(meaning: Iterable[bytes], files: Files) -> str:
    """Hash a dialect's canonical form of the rules, and the pack's templates and passages. Test cases do not count."""
    texts = (
        part
        for path in sorted(files)
        if is_text_file(path)
        for part in (path.encode(), files[path].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
    )
    digest = hashlib.sha256(b"decisis-ruleset/1")
    for part in (*meaning, b"", *texts):
        digest.update(b"%d:%b" % (len(part), part))
    return f"sha256:{digest.hexdigest()}"
