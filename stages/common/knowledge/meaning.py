"""Search by meaning, blended with the search by words. Only tenants that turn `embeddings` on reach this module."""

from collections.abc import Callable, Sequence
from typing import Any

from schemas.knowledge import Passage
from schemas.tenant import KnowledgeSettings

Embed = Callable[[Sequence[str]], Any]
"""Gives a numpy array with one row of length 1 for each text."""

WORDS_SHARE = 0.2
"""What the words' score counts for in the blend."""


class Vectors:
    def __init__(self, passages: Sequence[Passage], embed: Embed) -> None:
        self._embed = embed
        self._rows = embed([" ".join([p.title, *p.questions, *p.keywords, p.text]).strip() for p in passages])

    def blend(self, text: str, words: dict[int, float], settings: KnowledgeSettings) -> dict[int, float]:
        """The scores of the passages that are hits by their words or by their meaning."""
        similarities: list[float] = (self._rows @ self._embed([text])[0]).tolist()
        return {
            number: WORDS_SHARE * words.get(number, 0.0) + (1 - WORDS_SHARE) * max(similarity, 0.0)
            for number, similarity in enumerate(similarities)
            if similarity >= settings.similarity or words.get(number, -1.0) >= settings.threshold
        }
