"""One try at a call: its request, what an earlier try means for it, and the facts on which it may act."""

import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from rules.values.facts import holds_sensitive
from schemas.codes import ReasonCode
from schemas.decided import Validated
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.identity import hash_of, request_hash, trace_id
from schemas.jsonio import dumps_numbers
from schemas.limits import REQUEST_BYTES
from schemas.names import loose
from schemas.parsed import CLAIM_PREFIX, Identity
from schemas.structure import Condition, Structure
from schemas.tool_call import CALL, TOOL, Permit, Progress, ToolCall


class Earlier(NamedTuple):
    """The one try of a call that was allowed to act."""

    trace_id: str
    arguments: str
    progress: Progress


class Attempt:
    """Each try is a request of its own, so that it is decided on the records as they are now. Raises `Refused`."""

    def __init__(self, call: ToolCall, tenant: str) -> None:
        if call.subject_id.isspace():
            raise Refused(ReasonCode.INVALID_REQUEST, "subject_id is blank. Say who is asking.")
        self.call = derived_id("call", tenant, call.subject_id, call.program, call.event or "", call.call_id)
        self.arguments = request_hash(dumps_numbers([call.tool, call.facts]))
        request_id = f"{self.call}-{uuid.uuid4().hex[:12]}"
        whose = {"request_id": request_id, "tenant": tenant, "subject_id": call.subject_id, "program": call.program}
        metadata = {TOOL: call.tool, CALL: self.call}
        self.value = dumps_numbers(whose | {"event": call.event, "facts": call.facts, "metadata": metadata})
        if len(self.value) > REQUEST_BYTES:
            raise Refused(ReasonCode.LIMIT_EXCEEDED, f"The arguments are past {REQUEST_BYTES // 1024} KiB. Send less.")
        self.identity = Identity(trace_id(tenant, request_id), request_hash(self.value), **whose)

    def after(self, earlier: Earlier) -> Permit:
        return Permit(status=earlier.progress if earlier.arguments == self.arguments else "reused")


def derived_id(kind: str, *parts: str) -> str:
    """32 hex digits. They are stored, so the recipe never changes."""
    return hash_of(dumps_numbers([f"decisis-tool-{kind}/1", *parts]))[-32:]


def allows(validated: Validated, evaluation: Evaluation) -> bool:
    """A result that a rollout took from a legacy system has passed no access rule, and read no facts."""
    return evaluation.outcome == "eligible" and not (validated.sides and validated.sides.legacy_answers)


def facts_read(call: ToolCall, structure: Structure, validated: Validated, evaluation: Evaluation) -> dict[str, Any]:
    """Raises `Refused` for an argument that the rules took as a mere claim, and the function would take as checked."""
    assert validated.case is not None
    conditions = structure.conditions
    given = set(map(loose, call.facts))
    for each in conditions:
        if each.source and (loose(each.name) in given or each.id in call.facts):
            message = f"{each.name} comes from the records. Leave it out, or give it as {CLAIM_PREFIX}{each.name}."
            raise Refused(ReasonCode.INVALID_FACT, message)
    subject = {each.name: validated.case.subject for each in conditions if each.from_field}
    names = {each.name for each in conditions}
    assumed = {each["fact"]: each["value"] for each in evaluation.assumed if each["fact"] in names}
    return assumed | validated.case.facts | subject | _fields_in_the_clear(conditions, evaluation.fetched)


def _fields_in_the_clear(fields: tuple[Condition, ...], record: Mapping[str, Any]) -> dict[str, Any]:
    shown = (each for each in fields if each.name in record and not each.sensitive)
    return {each.name: _in_the_clear(each, record[each.name]) for each in shown}


def _in_the_clear(condition: Condition, value: Any) -> Any:
    if value is None or not holds_sensitive(condition):
        return value
    if condition.item:
        return [] if condition.item.sensitive else [_in_the_clear(condition.item, each) for each in value]
    return _fields_in_the_clear(condition.fields, value)
