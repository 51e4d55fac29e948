"""A conversation that passes to a person. While that person has it, we say nothing that could contradict them."""

from msgspec.structs import replace

from schemas.enriched import Enriched
from schemas.parsed import Parsed
from stages.kb_enrich.work import phrase

SILENCE = Enriched("", intent="handover", kb_tool_called=False, handover="active")


def is_active(parsed: Parsed) -> bool:
    """Some clients record our silence as an empty turn, which is no reply."""
    replies = (turn.role for turn in reversed(parsed.history) if turn.role != "user" and turn.content.strip())
    return not parsed.resume and next(replies, None) == "human"


def is_requested(parsed: Parsed) -> bool:
    if parsed.question is None:
        return False
    from stages.kb_enrich.wishes import wants_a_person

    return wants_a_person(parsed.question[:2000])


def requested(locale: str) -> Enriched:
    return Enriched(phrase("handover", locale), intent="handover", kb_tool_called=False, handover="requested")


def of_a_decision(reply: Enriched, parsed: Parsed) -> Enriched:
    """The decision is made all the same. A model's draft must hold only the decision's clauses, so it gains no line."""
    if is_active(parsed):
        return replace(reply, text="", template=None, required=[], clauses=[], citations=[], handover="active")
    if not is_requested(parsed):
        return reply
    line = "" if reply.template else f" {phrase('handover', parsed.locale)}"
    return replace(reply, text=reply.text + line, handover="requested")
