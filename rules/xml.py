"""The one reader of rule XML, for both dialects. It opens no file and no address, and expands no entity."""

import re
from typing import Any, cast

from lxml import etree

from rules.program import Finding
from schemas.limits import RULE_FILE_BYTES

Element = etree._Element

_SAFE: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "remove_pis": True,
}
_DOCTYPE = "<!DOCTYPE"
_CHUNK = 2048
_SIGNS = {
    rb"""<(?![/!?]|[A-Za-z_][\w:.-]*+\s*+(?:/?>|[\w:.-]++\s*+=\s*+["']|\Z))""": "< as &lt;",
    rb"&(?!#?\w++;)": "& as &amp;",
    rb"&nbsp;": "&nbsp; as a space",
}


def parse(path: str, data: bytes) -> Element | Finding:
    """The root element, or why there is none. Tags have no namespace, comments are gone, and `sourceline` is set."""
    if len(data) > RULE_FILE_BYTES:
        return Finding(path, 1, "FILE_TOO_LARGE", f"The file is past the limit of {RULE_FILE_BYTES >> 20} MiB.")
    try:
        root = etree.fromstring(data, etree.XMLParser(**_SAFE))
    except etree.XMLSyntaxError as error:
        if _DOCTYPE.encode() in data:
            return _no_dtd(path, data)
        message = f"The file is not well-formed XML: {error.msg}.{_unescaped(data, error.lineno or 1)}"
        return Finding(path, error.lineno or 1, "MALFORMED_XML", message)
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        return _no_dtd(path, data)
    for comment in root.iter(etree.Comment):  # its line breaks join the next one, so that later text keeps its line
        if comment.tail and comment.text:
            comment.tail = comment.tail.replace("\n", "\n" * (1 + comment.text.count("\n")), 1)
    etree.strip_tags(root, etree.Comment)
    for element in root.iter("*"):
        if "}" in element.tag:
            element.tag = _local(element.tag)
    return root


def _unescaped(data: bytes, line: int) -> str:
    """The fix, if a sign on that line stands for itself. After `a <b`, the parser may fail only on the next."""
    text = b"\n".join(data.split(b"\n", line)[max(line - 2, 0) : line])
    return "".join(f" In a rule or a text, write {fix}." for sign, fix in _SIGNS.items() if re.search(sign, text))


def peek(data: bytes) -> tuple[str, str]:
    """The root's tag and its `name` attribute, read from the start of the file alone. Empty where they cannot be."""
    root = _start(data)
    return ("", "") if root is None else (_local(root.tag), root.get("name", "").strip())


def root_attributes(data: bytes) -> dict[str, str]:
    root = _start(data)
    return {} if root is None else {str(name): str(value).strip() for name, value in root.items()}


def _start(data: bytes) -> Element | None:
    parser: Any = etree.XMLPullParser(events=("start",), **_SAFE)
    for start in range(0, min(len(data), RULE_FILE_BYTES), _CHUNK):
        broken = False
        try:
            parser.feed(data[start : start + _CHUNK])
        except etree.XMLSyntaxError:
            broken = True
        for _, root in parser.read_events():
            return cast(Element, root)
        if broken:
            break
    return None


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _no_dtd(path: str, data: bytes) -> Finding:
    line = data.count(b"\n", 0, max(data.find(_DOCTYPE.encode()), 0)) + 1
    return Finding(path, line, "DTD_FORBIDDEN", "A rule file may have no DTD or entities. Remove the DOCTYPE.")
