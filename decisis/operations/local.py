"""Deciding and answering in this process, with no services. Nothing is stored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from decisis.operations.access import Actor, Permission, authorize
from decisis.runtime.pipeline import InProcess, result_of
from decisis.runtime.wiring import LocalPorts
from rules.program import Program
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.results import Result, trace_of
from schemas.trace import Trace
from stages.common.programs import Programs


class Decided(NamedTuple):
    """A result with all that lies behind it. A rejection has no trace, and an open question no program."""

    result: Result
    trace: Trace | None
    program: Program | None

    @property
    def tenant(self) -> str | None:
        tenant: str | None = self.result["tenant"]
        return tenant


def decide(actor: Actor, values: Iterable[bytes], rules: Sequence[Path] = (), assume: bool = False) -> Iterator[Result]:
    authorize(actor, Permission.HOST)  # a request may name any tenant
    return InProcess(LocalPorts(rules, assume)).results(values)


def decide_in_full(
    actor: Actor, values: Iterable[bytes], rules: Sequence[Path] = (), assume: bool = False
) -> Iterator[Decided]:
    authorize(actor, Permission.HOST)
    ports = LocalPorts(rules, assume)
    for envelope in InProcess(ports).envelopes(values):
        trace = None if envelope.refusal else trace_of(envelope)
        ruleset = trace.validated.ruleset if trace else None
        yield Decided(result_of(envelope), trace, ports.catalog.pinned(ruleset["hash"]) if ruleset else None)


def ask(actor: Actor, text: str, tenant: str, fields: Mapping[str, Any], rules: Sequence[Path] = ()) -> Result:
    """`fields` are those of a request, such as `program` and `locale`."""
    authorize(actor, Permission.HOST, tenant)
    if not text.strip():
        raise UsageError('the question is empty. Try: decisis ask "Do my savings count for SNAP?"')
    request = {name: given for name, given in fields.items() if given is not None}
    program = request.get("program")
    try:
        value = dumps(request | {"request_id": "ask", "question": text, "tenant": tenant})
    except UnicodeEncodeError:
        raise UsageError("the question is not valid text in this terminal's encoding") from None
    ports = LocalPorts(rules)
    if program is not None and program not in (programs := Programs(ports.catalog, ports.tenants).deciding(tenant)):
        listed = ", ".join(sorted(programs)) or "none"
        raise UsageError(f"there is no program {program} for this tenant. The programs are: {listed}")
    (result,) = InProcess(ports).results([value])
    return result
