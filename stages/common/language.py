"""The language of a text, and of a request. Every path finds it here."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice

from msgspec.structs import replace

from schemas.knowledge import language_of
from schemas.parsed import Parsed
from stages.common.finding.normal import converter, normalise
from stages.common.vocabulary import LANGUAGES, vocabulary

TRADITIONAL = "zh-Hant"

_SAMPLE_CHARS = 2000
_MOST_EARLIER = 6
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3041-\u30fa]")
_WORD = re.compile(r"[^\W\d\u3400-\u9fff]+")
_SPANISH_MARK = re.compile("[¿¡ñ]")
_ANYWHERE = frozenset(("ok", "okay"))


@cache
def _telling() -> dict[str, int]:
    """1 for each word that only the English vocabulary has, and -1 for each that only the Spanish has."""
    english, spanish = (
        {*words.stopwords, *words.weak, *_WORD.findall(str([words.synonyms, words.programs]))} - _ANYWHERE
        for words in map(vocabulary, ("en", "es"))
    )
    return {word: (word in english) - (word in spanish) for word in english | spanish}


def detected_language(sample: str, otherwise: str, lead: float = 1) -> str:
    """English, Spanish or Chinese, if its common words are ahead by `lead`. Any other language must be stated."""
    words = _WORD.findall(normalise(sample).decode().lower())
    ahead = sum(_telling().get(word, 0) for word in words) - len(_SPANISH_MARK.findall(sample))
    if len(_HAN.findall(sample)) > max(len(words) / 2, abs(ahead)):
        return otherwise if _KANA.search(sample) else "zh"
    return "en" if ahead >= lead else "es" if ahead <= -lead else otherwise


def locale_of(messages: Iterable[str], own: str) -> str:
    """That of the first message that shows one, such as a question and then those before it. Else the tenant's `own`.

    French shares "la" and "de" with Spanish. So if `own` cannot be detected, most of a message must speak against it.
    """
    for message in messages:
        sample = message[:_SAMPLE_CHARS]
        share = 0.25 if language_of(own) in LANGUAGES else 0.6
        if language := detected_language(sample, "", max(share * len(sample.split()), 1)):
            if language == "zh" and (script := _script(sample)):
                return own if language_of(own) == "zh" and is_traditional(own) == (script == TRADITIONAL) else script
            return own if language == language_of(own) else language
    return own


def _script(text: str) -> str | None:
    """`None` for a text that is written alike in both."""
    if converter("t2s").convert(text) != text:
        return TRADITIONAL
    return "zh" if converter("s2t").convert(text) != text else None


def is_traditional(locale: str) -> bool:
    language, *tags = locale.lower().replace("_", "-").split("-")
    return language == "zh" and "hans" not in tags and not {"hant", "tw", "hk", "mo"}.isdisjoint(tags)


def in_script(text: str, locale: str) -> str:
    """Our own Chinese is written in simplified characters. This gives it as a reader of `locale` writes it."""
    return str(converter("s2tw").convert(text)) if is_traditional(locale) else text


def localised(parsed: Parsed, own: str) -> Parsed:
    """With the locale of its reply: the request's, or else that of the user's words, or else the tenant's `own`."""
    if parsed.has_locale:
        return parsed
    locale = own
    if parsed.question or parsed.history:
        earlier = (turn.content for turn in reversed(parsed.history) if turn.role == "user")
        locale = locale_of([parsed.question or "", *islice(earlier, _MOST_EARLIER)], own)
    return parsed if locale == parsed.locale else replace(parsed, locale=locale)
