"""The words of a reply: a pack's `replies/<language>.toml`, over built-in ones that suit any pack."""

from rules.templates.book import REQUIRED, Clause, Phrasebook, phrasebook
from rules.templates.reading import Template, check, phrases

__all__ = ["REQUIRED", "Clause", "Phrasebook", "Template", "check", "phrasebook", "phrases"]
