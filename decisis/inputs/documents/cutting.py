"""Turns a file into documents of passages that are short enough to quote."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from decisis.inputs.documents.formats import read_sections
from decisis.inputs.documents.sections import Paragraph, Section
from infra.settings import SizeSettings
from schemas.errors import UsageError
from schemas.knowledge import Document, Passage, language_of
from stages.common.knowledge import RANK
from stages.common.language import detected_language
from stages.common.split import split

PASSAGE_CHARS = 800

_MARKER = re.compile(r"\(([a-z]{1,4}|\d{1,2}|[A-Z])\)")
_RUN_IN_HEADING = re.compile(r"\(\w+\) ?([A-Z][^.:;\u2014]{2,70})(?:\.|\u2014)")
_ADVICE = {
    "effective": "write a date as YYYY-MM-DD",
    "end": "write a date as YYYY-MM-DD",
    "authority": f"use one of {', '.join(RANK)}",
}


def read_documents(path: Path, name: str, given: Mapping[str, Any]) -> tuple[list[Document], set[str]]:
    """A document for each tenant that the file names, and the keys that were ignored.

    `given` holds fields of `Passage`, for passages whose file does not state them.
    """
    try:
        sections = read_sections(path)
        passages: dict[tuple[str | None, str, str], Passage] = {}
        usual = detected_language(" ".join(section.paragraphs[0].text[:400] for section in sections[:200]), "en")
        sizes: Counter[str | None] = Counter()
        limit = SizeSettings.load().document_bytes
        for number, section in enumerate(sections, 1):
            try:
                for passage in _passages(section, name, number, given, usual):
                    if passages.setdefault((passage.tenant, passage.language, passage.id), passage) is not passage:
                        raise ValueError(f"the id {section.fields.get('id', number)} is used twice")
                    # Counted as they come, since each passage repeats its title and the file's fields.
                    sizes[passage.tenant] += len(msgspec.json.encode(passage))
                    if sizes[passage.tenant] > limit:
                        raise ValueError(f"it is over {limit / 2**20:.2g} MiB of passages; add it in parts")
            except ValueError as error:
                raise ValueError(f"line {section.line}: {error}") from None
        if not passages:
            raise ValueError("the file holds no text")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    documents = [
        Document(name, tenant, tuple(passage for passage in passages.values() if passage.tenant == tenant))
        for tenant in dict.fromkeys(tenant for tenant, _, _ in passages)
    ]
    return documents, set().union(*{id(section.ignored): section.ignored for section in sections}.values())


def _passages(section: Section, name: str, number: int, given: Mapping[str, Any], usual: str) -> Iterator[Passage]:
    fields = {"citation": name, **given, **section.fields}
    if given.get("tenant") not in (None, fields.get("tenant")):
        raise ValueError(f"this passage is for the tenant {fields['tenant']}, and --tenant says {given['tenant']}")
    if isinstance(rules := fields.get("rule_ids"), str):
        fields["rule_ids"] = re.findall(r"[^\s,;\[\]\"']+", rules)
    if isinstance(questions := fields.get("questions"), str):
        fields["questions"] = re.findall(r'"([^"]+)"', questions) if questions.startswith('["') else [questions]
    if isinstance(fields.get("authority"), str):
        fields["authority"] = fields["authority"].lower()
    fields |= {"id": f"{name}#{fields.get('id', number)}", "title": section.title, "text": ""}
    try:
        msgspec.json.encode([fields, section.paragraphs])
        first = msgspec.convert(fields, Passage)
    except UnicodeEncodeError:
        raise ValueError("the text holds half of a surrogate pair, which is not a character") from None
    except msgspec.ValidationError as error:
        key = re.findall(r"\$\.(\w+)", str(error))[-1]
        raise ValueError(f"{key} cannot be {fields[key]!r}: {_ADVICE.get(key, 'it must be text')}") from None
    if first.effective and first.end and first.end < first.effective:
        raise ValueError(f"it ends on {first.end}, before it takes effect on {first.effective}")
    sample = " ".join([section.title, *(paragraph.text for paragraph in section.paragraphs)])[:2000]
    language = language_of(first.language) if "language" in fields else detected_language(sample, usual, lead=3)
    if not re.fullmatch("[a-z]{2,3}", language):
        raise ValueError(f"language cannot be {first.language!r}: use a code such as en or es")
    pieces = [(heading, text) for heading, part in _outline(section.paragraphs) for text in _packed(part, language)]
    for part, (heading, text) in enumerate(pieces, 1):
        yield msgspec.structs.replace(
            first,
            id=first.id if len(pieces) == 1 else f"{first.id}.{part}",
            title=f"{first.title}: {heading}" if heading else first.title,
            text=text,
            language=language,
        )


def _outline(paragraphs: list[Paragraph]) -> Iterator[tuple[str, list[Paragraph]]]:
    """Parts a regulation at its lettered paragraphs, so that "One burial plot" stays under "(e) Exclusions"."""
    markers = [match[1] if (match := _MARKER.match(paragraph.text)) else "" for paragraph in paragraphs]
    roman = _roman(markers)
    letter, heading, start = "a", "", 0
    for number, marker in enumerate(markers):
        is_substep = marker == "a" and paragraphs[number].joined
        if marker == letter and not (is_substep or (marker == "i" and roman[number])):
            yield heading, paragraphs[start:number]
            run_in = _RUN_IN_HEADING.match(paragraphs[number].text)
            letter, heading, start = chr(ord(letter) + 1), run_in[1].strip() if run_in else "", number
    yield heading, paragraphs[start:]


def _roman(markers: list[str]) -> list[bool]:
    """For each place, whether an `(i)` there is the numeral, which `(ii)` follows before any digit."""
    found = [False]
    for marker in markers[:0:-1]:
        found.append(marker == "ii" if marker in ("ii", "j") or marker.isdigit() else found[-1])
    return found[::-1]


def _packed(paragraphs: list[Paragraph], language: str) -> Iterator[str]:
    """Whole paragraphs where they fit, else whole sentences, else words."""
    passage = ""
    for text, lead, joined in paragraphs:
        pieces = [text] if len(text) <= PASSAGE_CHARS else split(text, language, 1, PASSAGE_CHARS, "semantic")
        for piece in ("\n" * (2 - joined) + pieces[0], *pieces[1:]):
            if passage and len((passage + piece).strip()) > PASSAGE_CHARS:
                yield passage.strip()
                passage, piece = lead, f"\n{piece.lstrip()}"
            passage += piece
    if passage:
        yield passage.strip()
