"""Reading levels of replies. Syllables are counted by vowel groups, and a figure or an id is one."""

import re
from collections.abc import Iterator

from rules import loader
from schemas import jsonio

PACKS = ("snap-ny", "snap-us", "medicaid-ny", "medicaid-magi", "screening", "airline")


def households(pack: str, locale: str, every: int = 1) -> Iterator[dict]:
    """Requests made from a shipped pack's own cases."""
    for path in sorted((loader.SHIPPED / pack).glob("cases*.jsonl")):
        lines = path.read_bytes().splitlines()
        for case in map(jsonio.loads, lines[:: every if len(lines) > 100 else 1]):
            given = {name: case[name] for name in ("facts", "as_of", "event", "subject_id") if name in case}
            yield {"request_id": "r", "program": pack, "locale": locale, **given}


def _counts(text, syllables):
    words = re.findall(r"[\w$][\w$',.]*", text)
    sentences = len(re.findall(r"[.?!](?: |$)", text))
    return len(words) / sentences, sum(max(syllables(word.lower().rstrip(".,")), 1) for word in words) / len(words)


def grade(text: str) -> float:
    """Flesch-Kincaid, for English."""

    def syllables(word):
        return len(
            re.findall("[aeiouy]+", re.sub(r"(?<=[^aeiouyl])e$|(?<=[^aeiouytd])ed$|(?<=[^aeiouyscgl])es$", "", word))
        )

    length, weight = _counts(text, syllables)
    return 0.39 * length + 11.8 * weight - 15.59


def ease(text: str) -> float:
    """Szigriszt-Pazos, for Spanish. On the INFLESZ scale, 55 to 65 is normal, and 65 to 80 fairly easy."""
    length, weight = _counts(text, lambda word: len(re.findall("[iuü]*[aeoáéó][iu]?|[iuü]+|[íú]", word)))
    return 206.835 - 62.3 * weight - length
