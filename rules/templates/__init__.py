"""The words of a reply: a pack's `replies/<language>.toml`, over those of its imports and built-in ones."""

from rules.templates.book import REQUIRED, Phrasebook, phrasebook
from rules.templates.checking import check
from rules.templates.lines import Clause
from rules.templates.reading import Template, phrases

__all__ = ["REQUIRED", "Clause", "Phrasebook", "Template", "check", "phrasebook", "phrases"]
