"""Typing a request's facts for one rule set, and choosing the side of a rollout that answers it."""

from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from rules.program import Program
from schemas.decided import Validated
from schemas.errors import Refused, Unavailable
from schemas.evaluation import FIRST_READING, READING, Case
from schemas.jsonio import loads
from schemas.parsed import Identity, Parsed
from schemas.rollout import Sides, Trial
from stages.common.over_time import validator
from stages.common.rollout import legacy
from stages.ports import Catalog


def case_of(program: Program, parsed: Parsed, now: datetime, assume: bool = False, reading: int = READING) -> Case:
    validate = validator(program, parsed) if parsed.period or parsed.amends or parsed.changes else program.validate
    case = validate(
        loads(parsed.facts),
        now=now,
        as_of=parsed.as_of,
        event=parsed.event,
        claims=loads(parsed.claims),
        assume=assume,
        reading=reading,
        subject=parsed.subject_id,
    )
    is_worded = parsed.locale != case.locale and reading > FIRST_READING and program.structure.dialect == "cer"
    return replace(case, locale=parsed.locale) if is_worded else case


@lru_cache(maxsize=256)
def sensitive_facts(program: Program) -> list[str]:
    return [fact.name for fact in program.structure.conditions if fact.sensitive]


def pin(catalog: Catalog, trial: Trial, identity: Identity, parsed: Parsed, now: datetime) -> Validated:
    """The baseline answers what a canary cannot take. A document, on which no rule runs yet, stays with it too."""
    subject = identity.subject_id or identity.request_id
    if parsed.document is None and trial.chooses(identity.tenant, identity.program, subject):
        try:
            return for_side(catalog.pinned(trial.candidate), Sides(trial, "candidate"), parsed, now)
        except Unavailable:
            raise
        except Exception:  # rule-evaluate meets the same fault, and records it as a mismatch
            pass
    baseline = catalog.pinned(trial.baseline)
    if parsed.document is not None and trial.legacy is None:
        return Validated(baseline.ref, case_of(baseline, parsed, now), sensitive_facts(baseline))
    return for_side(baseline, Sides(trial, "baseline"), parsed, now)


def for_side(program: Program, sides: Sides, parsed: Parsed, now: datetime, reading: int = READING) -> Validated:
    try:
        case = case_of(program, parsed, now, reading=reading)
    except Refused:
        if not sides.legacy_answers:
            raise
        case = legacy.bare_case(program, parsed, now)
    return Validated(program.ref, case, sensitive_facts(program), sides=sides)
