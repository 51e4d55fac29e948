"""A what-if on a decision that is stored, by its own rules and the answers that it recorded."""

from decisis.operations.access import Actor
from decisis.operations.lists.decisions import stored
from decisis.operations.local import Decided
from decisis.operations.what_if.run import WhatIf, what_if
from infra.settings import Settings
from schemas.results import decision_of
from stages.ports import Catalog


def what_if_stored(actor: Actor, settings: Settings, catalog: Catalog, trace_id: str, fact: str) -> WhatIf:
    record, trace = stored(actor, settings, trace_id, "what-if")
    program = catalog.pinned(trace.validated.ruleset["hash"]) if trace.validated.ruleset else None
    return what_if(actor, Decided(decision_of(record, trace), trace, program), fact)
