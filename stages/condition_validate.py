"""Pins the rule set for the rest of the trip, and types and checks each fact."""

import difflib
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from rules.program import Program
from schemas.codes import ReasonCode
from schemas.decided import Validated
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.evaluation import Case
from schemas.jsonio import loads
from schemas.parsed import Parsed
from stages.ports import Later, Ports, Stage

_NOTHING_TO_CHECK = Validated()


def build(ports: Ports) -> Stage:
    catalog, assume = ports.catalog, ports.assume
    sensitive: dict[str, list[str]] = {}

    def condition_validate(envelope: Envelope) -> Envelope | Later:
        identity, parsed = envelope.identity, envelope.parsed
        if identity is None or parsed is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the parse stage.")
        if parsed.is_open_question:
            return replace(envelope, validated=_NOTHING_TO_CHECK)
        program = _live(catalog.live(identity.tenant), identity.program)
        ref = program.ref
        if (names := sensitive.get(ref["hash"])) is None:
            names = sensitive[ref["hash"]] = [fact.name for fact in program.structure.conditions if fact.sensitive]
        case = case_of(program, parsed, envelope.origin.received_at, assume)
        return replace(envelope, validated=Validated(ref, case, names))

    return condition_validate


def case_of(program: Program, parsed: Parsed, now: datetime, assume: bool) -> Case:
    return program.validate(
        loads(parsed.facts), now=now, as_of=parsed.as_of, event=parsed.event, claims=loads(parsed.claims), assume=assume
    )


def _live(programs: Mapping[str, Program], name: str) -> Program:
    if (program := programs.get(name)) is not None:
        return program
    known = sorted(programs)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    raise Refused(
        ReasonCode.UNKNOWN_PROGRAM,
        f"program: no live rule set is named {name!r}. {hint}The programs are: {', '.join(known) or 'none'}.",
    )
