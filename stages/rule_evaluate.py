"""Runs the pinned rules, and fetches the facts that they ask of outside sources."""

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.decided import Evaluated
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.outside import Answer, Need
from stages.ports import Later, Ports, Stage

_ANSWERED = Evaluated(Evaluation("answered"))


def build(ports: Ports) -> Stage:
    catalog = ports.catalog

    def rule_evaluate(envelope: Envelope) -> Envelope | Later:
        validated = envelope.validated
        if validated is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the condition-validate stage.")
        if validated.ruleset is None or validated.case is None:
            return replace(envelope, evaluated=_ANSWERED)
        program, case = catalog.pinned(validated.ruleset["hash"]), validated.case
        first = program.evaluate(case)
        if isinstance(first, Evaluation):
            return replace(envelope, evaluated=Evaluated(first))
        gateway = ports.gateway

        def later() -> Envelope:
            answers: list[Answer] = []
            result: Evaluation | Need = first
            while isinstance(result, Need):
                answers += gateway.fetch(result)
                result = program.evaluate(case, answers)
            return replace(envelope, evaluated=Evaluated(result, answers))

        return later

    return rule_evaluate
