"""What a text is about, and what a short message asks for."""

import re
from functools import lru_cache
from typing import Literal

from stages.common.knowledge.terms import Analyser

Wish = Literal["again", "resume", "greeting", "thanks", "acknowledged"]

_POLITE = r"please|por favor|sorry|perd[oó]n|disculpe|can you|could you|would you|puede|podr[ií]a|ok|okay|yes|s[ií]"
_WISHES: dict[Wish, str] = {
    "again": r"""repeat|say (that|it) again|(once|one) more( time)?|again|start (over|again)|what did you say|
        i (missed|didn t (catch|hear|get)) (that|it)|rep[ií]t[ae](lo|melo)?|repetir(lo)?|otra vez|de nuevo|
        qu[eé] dijo|再说一遍|重复(一遍)?""",
    "resume": r"""(go|carry) (on|ahead)|continue|keep going|finish|tell me (more|the rest)|what were you saying|
        you were saying|what else|what s the rest|contin[uú][ae]r?|sig[au]e?|prosiga|adelante|qu[eé] m[aá]s|
        qu[eé] dec[ií]a|继续|请继续""",
    "greeting": r"hi|hello|hey|good (morning|afternoon|evening)|hola|buen[oa]s (d[ií]as|tardes|noches)|你好",
    "thanks": r"thanks?( you)?( (so|very) much| a lot)?|(muchas )?gracias|谢谢",
    "acknowledged": r"|stop|enough|wait|got it|i see|never mind|all right|no|basta|espere|vale|entendido|de acuerdo",
}
_FILLER = r"that|it|this|eso|lo|there|the (last part|rest)|what you (said|were saying)|where you (left off|stopped)"
_POLITENESS = re.compile(rf"\b(?:{_POLITE})\b")
_WHOLE_MESSAGE = {
    wish: re.compile("(?:" + re.sub(r"\n *", "", pattern) + f")(?: (?:{_FILLER}))*")
    for wish, pattern in _WISHES.items()
}
_SAY_AGAIN = re.compile(r"\b(repeat|(say|tell me|explain|read)\b.{0,60}\bagain|rep[ií]t[ae]\w*|repetir\w*)\b")
_LEANS_BACK = re.compile(
    r"^(and|but|so|then|also|what about|how about|what if|y|pero|entonces|qu[eé] tal|那)\b"
    r"|\b(it|that|this|those|these|them|they|eso|esto|esos?|esas?|ello)\b|^那|呢$"
)
_WHY = re.compile(r"\b(why|explain|reasons?|how come|por qu[eé]|expl[ií]\w+|motivos?|raz[oó]n)\b|为什么")
_NEGATION = re.compile(r"\b(not|no|never|cannot|without|t|sin|nunca|ni)\b|[不没]")


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def wish(message: str) -> Wish | None:
    """What a message asks for, if that is all that it says."""
    plain = _plain(message)
    if not 0 < len(plain) <= 80:
        return None
    bare = " ".join(_POLITENESS.sub("", plain).split())
    return next((name for name, pattern in _WHOLE_MESSAGE.items() if pattern.fullmatch(bare)), None)


def asks_again(message: str) -> bool:
    plain = _plain(message)
    return wish(message) == "again" or bool(_SAY_AGAIN.search(plain) and not _NEGATION.search(plain))


def asks_why(message: str) -> bool:
    return _WHY.search(_plain(message)) is not None


def leans_back(message: str, language: str) -> bool:
    """Whether a question may need the one before it."""
    return len(terms(message, language)) <= 2 or _LEANS_BACK.search(_plain(message)) is not None


def negated(text: str) -> bool:
    return _NEGATION.search(_plain(text)) is not None


def tokens(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


@lru_cache(maxsize=64)
def analyser(language: str) -> Analyser:
    return Analyser(language)


def terms(text: str, language: str) -> frozenset[str]:
    return analyser(language).terms(text)
