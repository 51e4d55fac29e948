"""What the form for an application and that for a change share: previewing a request, and recording it."""

from typing import Any

from decisis.http.console.forms.attempt import Attempt
from decisis.operations.cases import casework
from schemas.structure import Condition


def asked_of_people(conditions: tuple[Condition, ...]) -> list[Condition]:
    return [each for each in conditions if not (each.source or each.from_field)]


def request_id(attempt: Attempt) -> str:
    return f"web-{attempt.seal}"


def enter(attempt: Attempt, request: dict[str, Any]) -> str | None:
    """As `Attempt.run`. A second press of the button sends the same id, and so decides nothing twice."""
    visit = attempt.visit

    def whole() -> dict[str, Any]:
        return {"request_id": request_id(attempt)} | request

    return attempt.run(
        request,
        lambda: casework.foresee(visit.actor, visit.ports, whole()),
        lambda: casework.enter(visit.actor, visit.settings, whole()),
    )
