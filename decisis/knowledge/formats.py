"""Reads Markdown, text, HTML and JSON Lines as sections: paragraphs under a title, with what is known of them."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lxml.etree
import lxml.html
from markdown_it import MarkdownIt

from schemas.strict_json import encoding_of

FILE_BYTES = 32 * 1024 * 1024

_SPELLINGS = {
    "id": ("id",),
    "title": ("title", "heading"),
    "question": ("question",),
    "text": ("text", "body", "answer", "content"),
    "citation": ("citation", "citation_label"),
    "language": ("language", "lang", "locale"),
    "tenant": ("tenant", "tenant_id"),
    "program": ("program",),
    "rule_ids": ("rule_ids", "rules"),
    "questions": ("questions",),
    "authority": ("authority", "document_class"),
    "effective": ("effective", "effective_date", "start", "start_date"),
    "end": ("end", "end_date", "expires"),
}
_UNSEEN = ("head", "script", "style", "noscript", "template", "nav", "footer", "svg", "button", "select")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "header", "aside", "ul", "ol", "dl", "table", "blockquote", "pre", "hr"}
_LINES = {"br": "\n", "li": "\n- ", "tr": "\n", "dt": "\n", "dd": "\n", "caption": "\n", "summary": "\n"}
_CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[\w-]+ *:.*\n|[ \t]+.*\n|- .*\n|#.*\n|\n)+?)---[ \t]*(?:\n|$)")


@dataclass
class Section:
    title: str
    paragraphs: list[str]
    fields: dict[str, Any] = field(default_factory=dict)
    """What the file says of it, by the names of `Passage`; not yet checked."""
    line: int = 1
    ignored: set[str] = field(default_factory=set)
    """Keys that mean nothing here."""


def read_sections(path: Path) -> list[Section]:
    """Raises `ValueError`, naming the cause."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"cannot read this kind of file; the kinds are {', '.join(READERS)}")
    with path.open("rb") as file:
        data = file.read(FILE_BYTES + 1)
    if len(data) > FILE_BYTES:
        raise ValueError(f"the file is over {FILE_BYTES >> 20} MiB; add it in parts")
    text = _decode(data, html=reader is _html).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if "\0" in text:
        raise ValueError("this is not text; save it as UTF-8")
    return [section for section in reader(_printable(text), re.sub(r"[-_]+", " ", path.stem)) if section.paragraphs]


def _decode(data: bytes, *, html: bool) -> str:
    """UTF-8 or UTF-16, else the encoding that a page declares, else that of Windows in English and Spanish."""
    declared = re.search(rb"""(?:charset|encoding)=["']?([\w-]+)""", data[:2048], re.IGNORECASE) if html else None
    if not (wide := encoding_of(data[:4])).startswith("utf-8"):
        encodings = [wide]
    elif declared and declared[1].lower() not in (b"iso-8859-1", b"utf-8"):
        encodings = ["utf-8-sig", declared[1].decode()]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
        # Long runs of accents and signs are another encoding, or UTF-8 with a damaged byte, read as this one.
        if encoding != "cp1252" or not re.search("[^\0-\x7f]{4}|\xc3[\xa0-\xbf]|\xe2\u20ac", text):
            return text
    raise ValueError("cannot tell the file's encoding; save it as UTF-8")


def _fields(record: dict[str, Any]) -> tuple[dict[str, Any], set[str]]:
    given = {re.sub(r"[^a-z]", "", key.lower()): key for key in record}
    fields = {}
    for name, spellings in _SPELLINGS.items():
        keys = [given.pop(plain) for spelling in spellings if (plain := spelling.replace("_", "")) in given]
        values = [record[key].strip() if isinstance(record[key], str) else record[key] for key in keys]
        if values := [value for value in values if value is not None and value != ""]:
            fields[name] = values[0]
    if question := fields.pop("question", None):
        fields.setdefault("questions" if "title" in fields else "title", question)
    return fields, set(given.values())


def _printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def _paragraphs(text: str) -> list[str]:
    text = _printable(text)
    paragraphs = (
        re.sub(r" ?\n ?", "\n", re.sub(r"[ \t\f\v\r\xa0]+", " ", p)).strip() for p in re.split(r"\n\s*\n", text)
    )
    return [paragraph for paragraph in paragraphs if paragraph]


def _text(text: str, name: str) -> Iterator[Section]:
    """A short first line that is not a sentence is the title."""
    paragraphs = [re.sub(r"\n(?![-*\u2022] |\(?\w{1,3}[.)] )", " ", paragraph) for paragraph in _paragraphs(text)]
    if len(paragraphs) > 1 and len(paragraphs[0]) <= 100 and not paragraphs[0].endswith((".", ":", "\u3002")):
        name = paragraphs.pop(0)
    yield Section(name, paragraphs)


def _markdown(text: str, name: str) -> Iterator[Section]:
    record: dict[str, Any] = {}
    if front := _FRONT_MATTER.match(text):
        text, key = text[front.end() :], ""
        for line in front[1].splitlines():
            if item := re.fullmatch(r"\s*- (.*)", line):
                record[key] = [*(record[key] if isinstance(record.get(key), list) else ()), item[1].strip(" \"'")]
            elif pair := re.fullmatch(r"([\w-]+) *:(.*)", line):
                key, record[pair[1]] = pair[1], pair[2].strip().strip("\"'")
    fields, ignored = _fields(record)
    for section in _html(MarkdownIt("commonmark").enable("table").render(text), str(fields.pop("title", name))):
        yield Section(section.title, section.paragraphs, section.fields | fields, ignored=ignored)


def _html(text: str, name: str) -> Iterator[Section]:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = lxml.etree.fromstring(text.encode(), parser) if text.strip() else None
    if root is None:
        return
    fields = {"language": root.get("lang")} if root.get("lang") else {}
    name = " ".join((root.findtext("head/title") or name).split())
    lxml.etree.strip_elements(root, *_UNSEEN, with_tail=False)
    main = root.find(".//main")
    headings: dict[int, str] = {}
    pieces: list[str] = []

    def section() -> Section:
        body = "".join(pieces)
        pieces.clear()
        body = re.sub(r"(?m)^-\s+(?=\S)", "- ", re.sub(r"\n *\| ", "\n", body))
        return Section(": ".join(list(headings.values())[-2:]) or name, _paragraphs(body), fields)

    for event, element in lxml.etree.iterwalk(root if main is None else main, events=("start", "end")):
        tag = str(element.tag)
        if event == "start":
            if tag in _HEADINGS:
                yield section()
            pieces.append("\n\n" if tag in _BLOCKS else " | " if tag in ("td", "th") else _LINES.get(tag, ""))
            pieces.append(re.sub(r"\s+", " ", element.text or ""))
            continue
        if tag in _HEADINGS:
            headings = {level: heading for level, heading in headings.items() if level < _HEADINGS[tag]}
            if heading := " ".join("".join(pieces).split()):
                headings[_HEADINGS[tag]] = heading
            pieces.clear()
        pieces.append("\n\n" if tag in _BLOCKS else "")
        pieces.append(re.sub(r"\s+", " ", element.tail or "") if element is not main else "")
    yield section()


def _records(text: str) -> Iterator[tuple[int, Any]]:
    """JSON values with their lines: one a line, spread over several lines, or in one list."""
    decoder, position, line = json.JSONDecoder(object_pairs_hook=_no_repeats), 0, 1
    visible = re.compile(r"[^\s\ufeff]")
    while start := visible.search(text, position):
        line += text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno}: not JSON: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"line {line}: {error}") from None
        yield from ((line, record) for record in (value if isinstance(value, list) else [value]))
        line += text.count("\n", start.start(), position)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return record


def _json_lines(text: str, name: str) -> Iterator[Section]:
    for line, record in _records(text):
        fields, ignored = _fields(record) if isinstance(record, dict) else ({}, set())
        body, title = fields.pop("text", None), fields.pop("title", name)
        if not isinstance(body, str) or not isinstance(title, str):
            raise ValueError(f'line {line}: each record is an object such as {{"title": "...", "text": "..."}}')
        yield Section(
            " ".join(_printable(title).split()), _paragraphs(body.replace("\r\n", "\n")), fields, line, ignored
        )


READERS: dict[str, Callable[[str, str], Iterator[Section]]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".txt": _text,
    ".html": _html,
    ".htm": _html,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_lines,
}
