"""A passage as it stands in a reply: its own words, then where they come from."""

import re
from collections.abc import Mapping
from itertools import accumulate

from rules.replies.templates import Template
from schemas.knowledge import Passage
from schemas.parts import Citation

_ITEM = re.compile(r"(?m)^[ \t]*[-*\u2022][ \t]+(\S)(.*)")


def running(passage: Passage) -> str:
    """Its text on one line. Each item of a list becomes a sentence, so that it does not run into the next."""

    def sentence(item: re.Match[str]) -> str:
        text = (item[1].upper() + item[2]).rstrip()
        return f"{text}." if text[-1].isalnum() or text[-1] in ")%" else text

    return " ".join(_ITEM.sub(sentence, passage.text).split())


def citation(passage: Passage) -> Citation:
    return {"passage_id": passage.id, "title": passage.title, "citation": passage.citation}


def sourced(text: str, passage: Passage, phrases: Mapping[str, Template]) -> str:
    source = (passage.citation or passage.title or passage.id).rstrip(".")
    return f"{text} {phrases['source'].fill({'source': source})}"


def excerpt(passage: Passage, most: int, question: str = "") -> str:
    """All of a short passage. Of a long one, the run of sentences with most of the question's words, marked as cut."""
    text = running(passage)
    if len(text) <= most:
        return text

    from stages.common.split import split
    from stages.kb_enrich.words import terms

    pieces = split(text, passage.language, 1, most, "semantic")
    wanted = terms(question, passage.language)
    found = [wanted & terms(piece, passage.language) for piece in pieces]

    def run(start: int) -> slice:
        lengths = accumulate(map(len, pieces[start : start + most]))
        return slice(start, start + max(sum(length <= most for length in lengths), 1))

    best = max(map(run, range(len(pieces))), key=lambda part: len(frozenset().union(*found[part])))
    return f"{'[…] ' * (best.start > 0)}{''.join(pieces[best]).strip()}{' […]' * (best.stop < len(pieces))}"
