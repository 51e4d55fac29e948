"""How a model words a reply: it arranges placeholders, and the pipeline fills each with a whole clause."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from rules.replies.templates import Clause
from schemas.dialogue import FallbackReason
from schemas.model import Message
from stages.common import agreement
from stages.kb_enrich.work import Fallback

_PLACEHOLDER = re.compile(r"\{\{?(\w+)\}\}?\.?")

_REWORD = """You arrange a reply to an applicant. The user lists statements, each after its placeholder.
Write the reply with every placeholder once, in braces, in place of its statement. Keep the first one first; order the \
others so that the reply is easy to follow. Output only the reply.
{rule}
Example: {opening}{{verdict1}} {{reason1}} {{notice1}}"""


def own_words(outcome: str, language: str) -> str:
    allowed = agreement.phrases(outcome, [language])
    if not allowed:
        return "Add no words of your own."
    return f"Add no words of your own but these phrases, each ending in a full stop or a colon: {'; '.join(allowed)}."


def named(clauses: list[Clause]) -> dict[str, str]:
    counts: defaultdict[str, count[int]] = defaultdict(lambda: count(1))
    return {f"{kind}{next(counts[kind])}": text for kind, text in clauses}


def listed(statements: Mapping[str, str]) -> str:
    return "\n".join(f"{{{name}}} {text}" for name, text in statements.items())


def reword_prompt(statements: Mapping[str, str], outcome: str, language: str) -> list[Message]:
    """The summary of the decision is its clauses. The model sees no fact and no identifier."""
    opening = "".join(f"{phrase}. " for phrase in agreement.phrases(outcome, [language])[:1])
    system = _REWORD.format(rule=own_words(outcome, language), opening=opening)
    return [Message("system", system), Message("user", listed(statements))]


def fill(output: str, statements: Mapping[str, str], needed: Mapping[str, str]) -> tuple[str, list[str]]:
    """The draft, and the names that it uses. Those of `needed` that the model left out are added at the end."""
    used: dict[str, None] = {}

    def statement(match: re.Match[str]) -> str:
        if match[1] not in statements:
            raise Fallback(FallbackReason.MODEL_MALFORMED)
        used[match[1]] = None
        return f" {statements[match[1]]} "

    if len(output) > 2 * sum(map(len, statements.values())) + 2000 or output.count("{") > 4 * len(statements):
        raise Fallback(FallbackReason.MODEL_MALFORMED)
    for name, clause in statements.items():  # small models copy a statement after its placeholder, as the prompt has it
        output = output.replace(f"{{{name}}} {clause}", f"{{{name}}}")
    text = " ".join(_PLACEHOLDER.sub(statement, output).split())
    used |= {name: None for name, clause in statements.items() if clause in text}
    left_out = [name for name in needed if name not in used]
    return " ".join([text, *(needed[name] for name in left_out)]), [*used, *left_out]
