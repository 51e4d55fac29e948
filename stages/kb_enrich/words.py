"""What a text is about."""

import re

from stages.common.knowledge.concept import WEAK
from stages.common.knowledge.terms import analyser
from stages.kb_enrich.wishes import bare, wish

_SAY_AGAIN = re.compile(r"\b(repeat|(say|tell me|explain|read)\b.{0,60}\bagain|repit[ae]\w*|repetir\w*)\b")
_LEANS_BACK = re.compile(
    r"^(and|but|so|then|also|what about|how about|what if|y|pero|entonces|que tal|那)\b"
    r"|\b(it|that|this|those|these|them|they|eso|esto|esos?|esas?|ello)\b|^那|呢$|它|这个|那个"
)
_WHY = re.compile(r"\b(why|explain|reasons?|how come|por que|expli\w+|motivos?|razon)\b|为什么")
_NEGATION = re.compile(r"\b(not|no|never|cannot|without|t|sin|nunca|ni)\b|[不没]")


def asks_again(message: str) -> bool:
    plain = bare(message)
    return wish(message) == "again" or bool(_SAY_AGAIN.search(plain) and not _NEGATION.search(plain))


def asks_why(message: str) -> bool:
    return _WHY.search(bare(message)) is not None


def leans_back(message: str, language: str) -> bool:
    """Whether a question may need the one before it."""
    concepts = analyser(language).concepts(analyser(language).rephrased(message))
    return sum(concept.weight > WEAK for concept in concepts) <= 2 or points_back(message)


def points_back(message: str) -> bool:
    return _LEANS_BACK.search(bare(message)) is not None


def negated(text: str) -> bool:
    return _NEGATION.search(bare(text)) is not None


def tokens(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def terms(text: str, language: str) -> frozenset[str]:
    return analyser(language).terms(text)
