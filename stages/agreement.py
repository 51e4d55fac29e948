"""Whether a model's draft agrees with the decision, or with the passages, behind it.

No check can read free prose soundly: "$4,875, which is less than $2,600" uses only true numbers. So a draft is held to a
form in which it has no way to be wrong. Every statement is a clause that the pipeline wrote, and stands whole, once.
What the model adds between clauses comes from a closed list of words, in which there is no number, negation,
comparison, date, verdict, promise or name of a benefit:

    Thank you for your application. <verdict> Here is why: <reason> <notice>     agrees
    <verdict> That is not so. <reason> <notice>                                  does not: "not" is not on the list
"""

import re

from schemas.envelope import Envelope

_NEUTRAL = {
    "en": """a about also an and answer application asking below clear detail details explanation finally first for
    found hello helpful helps here here's hi hope how i in information is it keep looked at mind next note of our
    patience please question reading reason reasons related request result says short summary thank thanks that the
    this to told us we what why writing you your""",
    "es": """a además aquí ayude continuación cuenta de detalle detalles el en encontramos es escribirnos esperamos esta
    este esto está están explicación favor finalmente gracias hola información la las le lo los motivo motivos paciencia
    por pregunta primero que qué razones razón relacionada respuesta resultado resumen solicitud son su sus también tenga
    un una y""",
}
_GLAD = {"en": "glad good news", "es": "alegra buenas nos noticias"}
_SORRY = {"en": "sorry unfortunately", "es": "lamentablemente sentimos"}
_TONES = {"eligible": _GLAD, "ineligible": _SORRY}

FREE_WORDS = 20
"""The longest run of a model's own words."""

_RUN = re.compile(r"¡?[^\W\d_](?:[^\W\d_]|[ \n,.:!¡'])*[.:!,]")
_WORD = re.compile(r"[^ \n,.:!¡]+")


def vocabulary(outcome: str, language: str | None = None) -> list[str]:
    """The words that a model may add to a reply with this outcome, in one language or in any."""
    tables = (_NEUTRAL, _TONES.get(outcome, {}))
    return [
        word for table in tables for key, words in table.items() if language in (None, key) for word in words.split()
    ]


def disagreement(envelope: Envelope) -> str | None:
    """Why the draft must give way to the template, or `None`. The answer never quotes the draft."""
    enriched = envelope.enriched
    if enriched is None or not enriched.clauses:
        return "the draft rests on no statement of the pipeline"
    outcome = envelope.evaluated.evaluation.outcome if envelope.evaluated else "answered"
    if not set(enriched.required) <= set(enriched.clauses):
        return "a required statement is missing"

    text, spans = enriched.text, []
    for clause in sorted(enriched.clauses, key=len, reverse=True):
        start = text.find(clause)
        if start < 0:
            return "a statement is missing or altered"
        spans.append((start, start + len(clause), clause))
        text = text.replace(clause, "\0" * len(clause), 1)
    spans.sort()
    if enriched.required and spans[0][2] != enriched.clauses[0]:
        return "the verdict does not come first"

    allowed = set(vocabulary(outcome))
    edges = [0, *(edge for start, end, _ in spans for edge in (start, end)), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        gap = enriched.text[start:end]
        if (start > 0 and gap[:1] not in (" ", "\n") and end < len(text)) or (
            gap and start > 0 and gap[0] not in " \n"
        ):
            return "words are joined to a statement"
        if run := gap.strip(" \n").replace("\u2019", "'").lower():
            words = _WORD.findall(run)
            if not _RUN.fullmatch(run) or len(words) > FREE_WORDS or not allowed.issuperset(words):
                return "the model's own words go beyond those that can state nothing"
    return None
