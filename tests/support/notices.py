"""Notices of requests that are decided in this process, by the six stages, under the example's letterhead."""

import re
from functools import cache
from pathlib import Path

from decisis.operations.notices.formats import formatted
from decisis.operations.notices.issuing import Wanted, Writer
from decisis.runtime.pipeline import InProcess
from decisis.runtime.tenants import load_tenants
from decisis.runtime.wiring import LocalPorts
from infra.local.software import quiet
from schemas.jsonio import dumps
from schemas.results import trace_of

EXAMPLES = Path(__file__).parents[2] / "examples"
SETTINGS = load_tenants(EXAMPLES / "tenants.toml").defaults


@cache
def ports():
    return LocalPorts()


@cache
def _writer(ruleset):
    return Writer(ports().catalog.pinned(ruleset), SETTINGS)


def decided_all(*requests):
    """Their envelopes. Each request after the first amends the one before it."""
    numbered = [
        {"request_id": f"r{n}", "subject_id": "case-77", "program": requests[0]["program"]}
        | ({"amends": f"r{n - 1}"} if n else {})
        | request
        for n, request in enumerate(requests)
    ]
    envelopes = [*InProcess(ports()).envelopes(map(dumps, numbered))]
    assert [each.refusal for each in envelopes if each.refusal] == []
    return envelopes


def decided(*requests):
    return decided_all(*requests)[-1]


def written(envelope, language=None, settings=None, trace=None, kind=None):
    ruleset = envelope.validated.ruleset["hash"]
    writer = Writer(ports().catalog.pinned(ruleset), settings) if settings else _writer(ruleset)
    return writer.notices(envelope.identity, trace or trace_of(envelope), Wanted(language=language, kind=kind))


def application(program, facts, first, last=None, **more):
    period = {"period": {"from": first, "to": last}} if last else {}
    return {"program": program, "as_of": first, "facts": facts} | period | more


def text_of(*notices):
    """The text file, with each run of white space as one space."""
    return " ".join(formatted(notices, "txt", (), quiet).decode().split())


def entries(notice):
    return [entry for section in notice.sections for block in section.blocks for entry in block.entries]


def rows(notice, section):
    """Of a section's tables, by the last part of each line's name, without the label."""
    blocks = next(each.blocks for each in notice.sections if each.name == section)
    tables = [block.entries[1:] for block in blocks if block.kind == "table"]
    return {row.line.rpartition(".")[2]: row.cells[1:] for table in tables for row in table}


def grade(notice):
    """The Flesch-Kincaid grade of an English notice's sentences. Tables, headings and citations are not prose.

    A syllable is a run of vowels, less a silent ending. A figure counts as one word of one syllable.
    """
    prose = [entry.cells[0] for entry in entries(notice) if entry.style not in ("row", "total")]
    uncited = (re.sub(r"\(\d+ (?:CFR|NYCRR).*\)$", "", text) for text in prose)
    sentences = [each.split() for text in uncited for each in re.split(r"(?<=[.?:])\s+", text) if each.strip()]
    words = [re.sub("[^a-z]", "", word.lower()) for sentence in sentences for word in sentence]
    sounded = (re.sub("(?<![aeiouyl])e$|(?<![aeiouytd])ed$|(?<![aeiouyscgxz])es$", "", word) for word in words)
    syllables = sum(max(1, len(re.findall("[aeiouy]+", word))) for word in sounded)
    return 0.39 * len(words) / len(sentences) + 11.8 * syllables / len(words) - 15.59
