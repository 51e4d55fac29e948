"""What an applicant says in figures or idiom, put in the words of guidance. The text is `terms.plain`."""

import re
from typing import NamedTuple

from stages.common.vocabulary import vocabulary

SIZED = "householdsize"
"""Stands in a question that gives the size of a household, so that it is like a listed question that does."""

_YEAR = re.compile(
    r"(?<![$\d.,])(20[1-3]\d)(?![.,]?\d| ?(?:(?:an?|per|al|por|in|de) (?:month|mes|rent)|dol|bucks|/))"
    r"|\b(?:last|next) year\b|\bano (?:pasado|que viene)\b|\bproximo ano\b"
)


class _People(NamedTuple):
    """Patterns in which `#` stands for a number, in digits or in words."""

    numbers: str
    household: str
    size: str
    alone: str
    one_adult: str
    two_adults: str
    children: str
    others: str
    """People who may or may not be in the household, so that its size cannot be added up."""
    age: str
    months_old: str
    age_groups: tuple[str, str, str, str]


_PEOPLE = {
    "en": _People(
        "one two three four five six seven eight nine ten eleven twelve",
        "household",
        r"(?:family|household|home|house)(?: size)? (?:of|is|with) #(?: people)?(?! (?:kids|child|year))"
        r"|(?:family|household) size #"
        r"|#[ -](?:people|persons?|members|adults?(?! and|,? (?:plus |with |& |\+ )?\w+ (?:kid|child|bab))"
        r"|of us|in (?:my|our|the) (?:family|home|house\w*))"
        r"|(?:we are|we\Wre|for|about) #(?= ?(?:[.,?!]|\Z))",
        r"(?:liv\w+|am|i\W?m) (?:alone|by myself|on my own)|just me|(?:a )?single (?:person|adult|man|woman|guy)",
        r"(?:single|a) (?:mom|mum|dad|mother|father|parent)(?! and (?:a )?(?:dad|father|mom|mother))"
        r"|(?:me|myself) and(?= my)|(?:1|one) adult",
        r"a (?:married )?couple(?! of)|me(?: and|,)? my (?:husband|wife|spouse)"
        r"|my (?:husband|wife|spouse)(?: and|,) (?:i|me)|(?:2|two) adults",
        r"(?:#|a|my) (?:\w+ )?(?:kids?|child(?:ren)?|sons?|daughters?|boys?|girls?|bab(?:y|ies))(?! (?:care|support))",
        r"my (?:mom|mother|dad|father|parents|grand\w+|sister|brother|\w*friend|roommate|partner|aunt|uncle)|pregnant",
        r"\b(\d{1,3})[ -](?:years?|yrs?)[ -]old\b"
        r"|\b(?:i am|i\W?m|is|aged?|turn\w*) (\d{1,3})"
        r"(?=[.,?]?(?: and| with| now| next| soon| this| in | (?:do|can|will|what|how|am|no) |\Z)|[.,] )",
        r"\b(?:\d|1[01])[ -](?:month|week)s?[ -]old\b",
        ("child", "adult", "senior", "infant"),
    ),
    "es": _People(
        "un[ao]? dos tres cuatro cinco seis siete ocho nueve diez once doce",
        "hogar",
        r"(?:familia|hogar) de #(?: personas)?|# (?:personas?|miembros)(?! (?:mayor|con|embarazada))"
        r"|somos #|para #(?= ?(?:[.,?!]|\Z))",
        r"vivo sol[ao]|una persona sola|solo yo",
        r"(?:madre|mama|padre|papa) solter[ao]|yo y mis?",
        r"una pareja|un matrimonio|mi (?:espos[ao]|marido)(?: y|,) yo",
        r"(?:#|mi) (?:hij[ao]s?|nin[ao]s?|bebes?)",
        r"mis? (?:madre|mama|padres?|papas?|abuel\w+|herman\w+|novi[ao]|amig\w+|ti[ao])|embarazada",
        r"\b(?:de|tengo|tiene|cumpl\w+) (\d{1,3}) anos?\b",
        r"\b(?<=bebe )(?:de|tiene) (?:\d|1[01]) meses\b",
        ("nino", "adulto", "persona mayor", "bebe"),
    ),
}


def _pattern(source: str, people: _People) -> str:
    return rf"\b(?:{source})\b".replace("#", rf"(?<![$\d])(\d{{1,2}}|{people.numbers.replace(' ', '|')})\b(?![.,]\d)")


def _count(match: re.Match[str], people: _People) -> int | None:
    if match.lastindex is None:
        return None
    said = match[match.lastindex]
    words = enumerate(people.numbers.split(), 1)
    return int(said) if said.isdigit() else next(number for number, word in words if re.fullmatch(word, said))


def household_size(question: str, language: str) -> int | None:
    """The size that a question states, or that follows from it: "a single mom with two kids" is 3."""
    if (people := _PEOPLE.get(language)) is None:
        return None

    def has(source: str) -> re.Match[str] | None:
        return re.search(_pattern(source, people), question)

    if stated := has(people.size):
        return _count(stated, people) or None
    if has(people.others):
        return None
    children = list(re.finditer(_pattern(people.children, people), question))
    if not children:
        return 2 if has(people.two_adults) else 1 if has(people.alone) else None
    adults = 2 if has(people.two_adults) else 1 if has(people.one_adult) else None
    count = _count(children[0], people) or (None if children[0][0].endswith(("s", "ren")) else 1)
    return adults + count if adults and count and len(children) == 1 else None


def asks_of_another_year(question: str, year: int) -> bool:
    return any(int(found[1] or 0) != year for found in _YEAR.finditer(question))


def rephrased(question: str, language: str) -> str:
    """ "My 7 year old" is a child, "4 people" a household of 4, and "how much can I make" asks for an income limit."""
    for idiom, meaning in vocabulary(language).idioms:
        question = re.sub(idiom, meaning, question)
    if (people := _PEOPLE.get(language)) is None:
        return question

    def age_group(match: re.Match[str]) -> str:
        age = int(match[match.lastindex or 0])
        group = people.age_groups[(age >= 19) + (age >= 60)]
        return f"{group} {age}" if age >= 19 else group  # a child's age would match a citation, or a household's size

    if size := household_size(question, language):
        is_stated = re.search(_pattern(people.size, people), question)
        said = (
            people.size if is_stated else "|".join((people.two_adults, people.one_adult, people.children, people.alone))
        )
        question = re.sub(_pattern(said, people), f"{people.household} {size} {SIZED}", question)
    return re.sub(people.age, age_group, re.sub(people.months_old, people.age_groups[3], question))
