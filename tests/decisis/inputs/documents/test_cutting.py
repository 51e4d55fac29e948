import json
import re
from datetime import date

import pytest

from decisis.inputs.documents.cutting import PASSAGE_CHARS, read_documents
from schemas.errors import UsageError

MARKDOWN = """---
citation: "County manual"
Effective-Date: 2026-01-15
rule_ids:
  - A-1
  - B-2
---
# Guide

The café's **guide**.

## Lost cards

Report it
at once.

- Call us
- Visit us

| Size | Fee |
|---|---|
| 1 | $5 |
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_is_split_at_headings_however_it_was_saved(read, encoding, newline):
    first, second = read("guide.md", MARKDOWN.replace("\n", newline).encode(encoding), program="snap")
    assert (first.title, first.text, second.title) == ("Guide", "The café's guide.", "Guide: Lost cards")
    assert second.text == "Report it at once.\n\n- Call us\n- Visit us\n\n- Size: 1; Fee: $5"
    assert (second.citation, second.effective, second.program) == ("County manual", date(2026, 1, 15), "snap")
    assert second.rule_ids == ("A-1", "B-2")


def test_html_keeps_its_text_and_drops_scripts_and_navigation(read):
    page = """<html lang="es-MX"><head><meta charset="iso-8859-1"><title>Guía</title></head><body><nav>Inicio</nav>
    <p>Uno &amp; <b>dos</b><script>alert(1)</script>.<!-- no --></p><h2>Más</h2><ul><li><p>Tres</ul>"""
    passages = read("page.html", page.encode("latin-1"))
    assert [(p.title, p.text, p.language) for p in passages] == [("Guía", "Uno & dos.", "es"), ("Más", "- Tres", "es")]


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("gb2312", "gbk", "办公室九点开门。"),
        ("windows-1251", "cp1251", "Офис открыт."),
        ("windows-1252", "cp1252", "It\u2019s año 2."),
        ("windows-1252", "utf-8", "El año."),
        ("utf-8", "cp1252", "El año."),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_declares_unless_that_is_wrong(read, declared, encoding, text):
    (passage,) = read("page.html", f'<meta charset="{declared}"><p>{text}</p>'.encode(encoding))
    assert passage.text == text


def test_text_takes_its_title_from_a_short_first_line_or_from_its_name(read):
    (titled,) = read("a.txt", "Hours\n\nWe open\nat\xa0\x1b[32mnine\x1b[0m.")
    (plain,) = read("office_hours.txt", "We open at nine.")
    assert [(p.title, p.text) for p in (titled, plain)] == [("Hours", plain.text), ("office hours", "We open at nine.")]


@pytest.mark.parametrize(
    ("text", "language"),
    [("The office is open.", "en"), ("La oficina abre a las 9.", "es"), ("办公室九点开门。", "zh")],
)
def test_the_language_is_detected_unless_it_is_given(read, text, language):
    assert (read("a.txt", text)[0].language, read("a.txt", text, language="fr")[0].language) == (language, "fr")


def test_a_short_section_takes_the_language_of_its_file(read):
    passages = read("a.md", "# Horario\n\nLa oficina abre a las 9 de la mañana.\n\n# Correo\n\nApartado 12")
    assert [passage.language for passage in passages] == ["es", "es"]


def test_json_lines_may_use_common_names_and_keep_each_tenants_passages_apart(read):
    records = [
        {"id": 7, "question": "When?", "answer": "At nine.", "lang": "en", "tenant": "a", "expires": "2026-05-01"},
        {"Heading": "Where?", "body": "Here.", "citation_label": "M 1", "document_class": "Regulation", "end": None},
    ]
    first, second = read("faq.jsonl", "\n\n".join(map(json.dumps, records)))
    assert (first.id, first.title, first.tenant, first.end) == ("faq.jsonl#7", "When?", "a", date(2026, 5, 1))
    assert (second.text, second.citation, second.authority, second.tenant) == ("Here.", "M 1", "regulation", None)
    assert read("faq.jsonl", json.dumps(records, indent=2)) == [first, second]


def test_a_long_document_is_split_into_whole_sentences_and_loses_no_word(read):
    text = " ".join(f"Under 7 CFR 273.{number}(a) the limit is ${number},000.50 a month." for number in range(1, 200))
    passages = read("long.txt", text)
    assert " ".join(passage.text for passage in passages) == text
    assert all(len(passage.text) <= PASSAGE_CHARS and passage.text.endswith("month.") for passage in passages)
    assert len({passage.id for passage in passages}) == len(passages) > 10


def test_a_regulations_paragraphs_keep_their_lettered_heading(read):
    body = "\n\n".join(
        [f"({letter}) Part {letter}. Words." for letter in "abcdefgh"]
        + ["(1) One.", "(i) Roman one. Words.", "(ii) Roman two.", "(i) Exclusions. These:", "(1) One burial plot."]
    )
    *_, eighth, ninth = read("law.jsonl", json.dumps({"title": "Resources", "text": body}))
    assert (eighth.title, ninth.title) == ("Resources: Part h", "Resources: Exclusions")
    assert "Roman two" in eighth.text and "burial" in ninth.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.odt", "PK", "cannot read this kind of file"),
        ("a.txt", b"PK\x03\x04\x14\x00\x00\x00", "not text"),
        ("a.txt", b"No such letter: \x81", "save it as UTF-8"),
        ("a.md", "# Only a heading\n", "holds no text"),
        ("a.html", "", "holds no text"),
        ("a.jsonl", '{"text": "x"}\n{"text": ', "line 2: not JSON"),
        ("a.jsonl", '{"text": "x"}\n\n{"title": "x"}', "line 3: each record"),
        ("a.jsonl", '{"text": "x", "text": "y"}', "given twice"),
        ("a.jsonl", '{"text": "\\ud800"}', "surrogate"),
        ("a.jsonl", '{"text": "x", "effective": "03/04/2026"}', "effective cannot be '03/04/2026'"),
        ("a.jsonl", '{"text": "x", "effective": "2026-02-01", "end": "2026-01-01"}', "before it takes effect"),
        ("a.jsonl", '{"text": "x", "lang": "Spanish"}', "use a code"),
        ("a.jsonl", '{"text": "x", "id": 1}\n{"text": "y", "id": 1}', "line 2: the id 1 is used twice"),
        ("a.jsonl", '{"text": "x", "tenant": "other"}', "--tenant says own"),
        ("a.jsonl", "[" * 100_000, "line 1"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read(name, content, tenant="own")


def test_the_whole_regulation_loads_with_its_citations_and_loses_no_word(shared):
    path = shared / "corpus" / "7cfr273.jsonl"
    ((document,), _) = read_documents(path, "law", {})
    bodies = [json.loads(line)["body"] for line in path.read_text(encoding="utf-8").splitlines()]
    assert " ".join(passage.text for passage in document.passages).split() == " ".join(bodies).split()
    assert sum(passage.text[0].islower() for passage in document.passages) < len(document.passages) / 100
    (plot,) = [passage for passage in document.passages if "one burial plot per household member" in passage.text]
    assert (plot.citation, plot.title) == ("7 CFR 273.8", "Resource eligibility standards: Exclusions from resources")
