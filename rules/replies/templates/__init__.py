"""The words of a reply: a pack's `replies/<language>.toml`, over those of its imports and built-in ones."""

from rules.replies.templates.book import REQUIRED, Phrasebook, phrasebook
from rules.replies.templates.checking import check
from rules.replies.templates.lines import Clause
from rules.replies.templates.reading import Template, phrases
from rules.replies.templates.translations import lacking

__all__ = ["REQUIRED", "Clause", "Phrasebook", "Template", "check", "lacking", "phrasebook", "phrases"]
