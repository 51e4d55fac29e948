"""Tells the guardrail what in a draft the agency itself wrote, so that it does not mask the office's own number."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from rules.program import Program
from schemas.enriched import Enriched
from schemas.knowledge import Passage
from stages.common.finding.contacts import contacts_in, may_hold_contacts


def credited(reply: Enriched, programs: Iterable[Program], passages: Iterable[Passage]) -> Enriched:
    """`reply` must have been made from these packs and passages, and from no fact."""
    text = f"{reply.text}\n\n{reply.template}" if reply.template else reply.text
    if may_hold_contacts(text) and (own := frozenset().union(*map(_of_pack, programs), *map(_of_passage, passages))):
        return replace(reply, authored=True, contacts=sorted(contacts_in(text, every=True) & own))
    return reply if reply.authored else replace(reply, authored=True)


@lru_cache(maxsize=256)
def _of_pack(program: Program) -> frozenset[str]:
    """A rule or a table may give one as well as a template. The households of test cases are not the agency."""
    texts = (data.decode(errors="replace") for path, data in program.files.items() if not path.endswith(".jsonl"))
    return frozenset().union(*(contacts_in(text, every=True) for text in texts))


@lru_cache(maxsize=4096)
def _of_passage(passage: Passage) -> frozenset[str]:
    return contacts_in(f"{passage.text}\n\n{passage.citation}\n\n{passage.title}")
