"""Code tables: the codes that a fact may have, from the `.ctx` files of a folder and the rules' own literals."""

from collections.abc import Iterator

from rules import xml
from rules.curam.model import Library
from rules.curam.syntax import optional
from rules.program import Files, Finding


def read_codes(files: Files, library: Library) -> None:
    """A table is the union of all its files. Old evidence holds disabled codes, so they count too."""
    listed: dict[str, set[str]] = {}
    for path in sorted(path for path in files if path.lower().endswith(".ctx")):
        root = xml.parse(path, files[path])
        if isinstance(root, Finding):
            library.errors.append(root)
            continue
        for element in root.iter("codetable"):
            for each in element.iterfind("code"):
                listed.setdefault(optional(element, "name"), set()).add(optional(each, "value"))
    library.codes = {table: codes - {""} for table, codes in listed.items()}
    for file, line, table, code in _literals(library) if listed else ():
        if code and table in listed and code not in listed[table]:
            library.codes[table].add(code)
            message = f"No .ctx file lists {code!r} in the code table {table}. Correct it, or add that file."
            library.warn(file, line, "UNKNOWN_CODE", message)


def _literals(library: Library) -> Iterator[tuple[str, int, str, str]]:
    for attribute, node in library.expressions("Code"):
        if node.children[0].tag == "String":
            yield attribute.owner.file, node.line, node.options["table"], node.children[0].options["value"]
