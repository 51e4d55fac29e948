"""Code tables: the codes that a fact may have, from the `.ctx` files of a folder and the rules' own literals."""

import re
from collections.abc import Iterator, Sequence

from rules import xml
from rules.curam.components import component_rank, untranslated
from rules.curam.model import Library
from rules.curam.syntax import optional
from rules.program import Files, Finding

_TABLE_NAMES = re.compile(rb"""<codetable\s[^<>]{0,1000}?\bname\s*=\s*["']([^"']+)""")


def read_codes(files: Files, components: Sequence[str], library: Library) -> None:
    """A table is the union of all its files. Old evidence holds disabled codes, so they count too."""
    listed: dict[str, set[str]] = {}
    paths = sorted(path for path in files if path.lower().endswith(".ctx"))
    for path in sorted(paths, key=lambda path: component_rank(untranslated(path)[0], components)):
        root = xml.parse(path, files[path])
        if isinstance(root, Finding):
            library.errors.append(root)
            for name in _TABLE_NAMES.findall(files[path]) or [b""]:
                library.lost_codes[name.decode(errors="replace")].append(root)
            continue
        for element in root.iter("codetable"):
            for each in element.iterfind("code"):
                table, code = optional(element, "name"), optional(each, "value")
                listed.setdefault(table, set()).add(code)
                for locale, text in _descriptions(each):
                    library.descriptions.setdefault((table, code), {}).setdefault(locale, text)
    library.codes = {table: codes - {""} for table, codes in listed.items()}
    for file, line, table, code in _literals(library) if listed else ():
        if code and table in listed and code not in listed[table]:
            library.codes[table].add(code)
            message = f"No .ctx file lists {code!r} in the code table {table}. Correct it, or add that file."
            library.warn(file, line, "UNKNOWN_CODE", message)


def _descriptions(code: xml.Element) -> Iterator[tuple[str, str]]:
    for each in code.iterfind("locale"):
        if text := (each.findtext("description") or "").strip():
            yield "_".join(filter(None, [optional(each, "language") or "en", optional(each, "country")])).lower(), text


def _literals(library: Library) -> Iterator[tuple[str, int, str, str]]:
    for attribute, node in library.expressions("Code"):
        if node.children[0].tag == "String":
            yield attribute.owner.file, node.line, node.options["table"], node.children[0].options["value"]
