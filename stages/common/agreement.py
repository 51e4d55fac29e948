"""Whether a model's draft agrees with the decision, or with the passages, behind it.

No check can read free prose soundly: "$4,875, which is less than $2,600" uses only true numbers, and "your application
is in" uses only harmless words. So a draft is held to a form in which it has no way to be wrong. Every statement is a
clause that the pipeline wrote, and stands whole, once. Between clauses there may be only phrases that state nothing:

    Thank you for waiting. <verdict> Here is why: <reason> <notice>      agrees
    <verdict> That is not so. <reason> <notice>                          does not
"""

import re
from collections.abc import Mapping, Sequence

from schemas.envelope import Envelope

_NEUTRAL = {
    "en": (
        *("Hello", "Hi", "Thank you", "Thanks", "Thank you for waiting", "Thank you for your patience"),
        *("Thank you for your request", "Thank you for your application", "Thank you for your question"),
        *("Thanks for asking", "Here is the result", "Here is what we found", "Here is what I found", "Here is why"),
        *("Here are the details", "In short", "In more detail", "Also", "In addition", "Please note", "Keep in mind"),
        *("One more thing", "For background", "You may find this useful", "I hope this helps", "We hope this helps"),
    ),
    "es": (
        *("Hola", "Gracias", "Gracias por esperar", "Gracias por su paciencia", "Gracias por su solicitud"),
        *("Gracias por su pregunta", "Este es el resultado", "Esto es lo que encontramos", "Este es el motivo"),
        *("Estos son los detalles", "En resumen", "Con más detalle", "Además", "Tenga en cuenta", "Una cosa más"),
        *("Como referencia", "Esto puede serle útil", "Espero que esto le ayude", "Esperamos que esto le ayude"),
    ),
}
_TONES: dict[str, dict[str, tuple[str, ...]]] = {
    "eligible": {"en": ("Good news", "We have good news"), "es": ("Buenas noticias", "Tenemos buenas noticias")},
    "ineligible": {"en": ("We are sorry", "I am sorry", "Unfortunately"), "es": ("Lo sentimos", "Lamentablemente")},
}

MOST_PHRASES = 3
"""In a row."""

_PHRASE_END = re.compile(r"[.!:,](?:[ \n]+|\Z)")
_CONTRACTIONS = (("\u2019", "'"), ("here's", "here is"), ("we're", "we are"), ("i'm", "i am"), ("\n", " "))


def phrases(outcome: str, languages: Sequence[str] = tuple(_NEUTRAL)) -> list[str]:
    """What a model may add to a reply with this outcome."""
    tables: tuple[Mapping[str, Sequence[str]], ...] = (_NEUTRAL, _TONES.get(outcome, {}))
    return [phrase for table in tables for language in languages for phrase in table.get(language, ())]


def disagreement(envelope: Envelope) -> str | None:
    """Why the draft must give way to the template, or `None`. The answer never quotes the draft."""
    enriched = envelope.enriched
    if enriched is None or not enriched.clauses:
        return "the draft rests on no statement of the pipeline"
    outcome = envelope.evaluated.evaluation.outcome if envelope.evaluated else "answered"
    if not set(enriched.required) <= set(enriched.clauses):
        return "a required statement is missing"

    unclaimed, spans = enriched.text, []
    for clause in sorted(enriched.clauses, key=len, reverse=True):
        start = unclaimed.find(clause)
        if start < 0:
            return "a statement is missing or altered"
        spans.append((start, start + len(clause), clause))
        unclaimed = unclaimed.replace(clause, "\0" * len(clause), 1)
    spans.sort()
    if outcome != "answered" and spans[0][2] != enriched.clauses[0]:
        return "the verdict does not come first"

    allowed = {phrase.lower() for phrase in phrases(outcome)}
    padded = f" {enriched.text} "
    edges = [0, *(edge + 1 for start, end, _ in spans for edge in (start, end)), len(padded)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        gap = padded[start:end].lower()
        for written, meant in _CONTRACTIONS:
            gap = gap.replace(written, meant)
        if not (gap.startswith(" ") and gap.endswith(" ")):
            return "something is joined to a statement"
        *added, rest = _PHRASE_END.split(gap.strip(" "))
        if rest or len(added) > MOST_PHRASES or not allowed.issuperset(phrase.removeprefix("¡") for phrase in added):
            return "the model's own words go beyond the phrases that state nothing"
    return None
