"""How the pipeline is doing."""

from fastapi import Response

from decisis.http.problems import respond
from decisis.http.v1.contract import Call, Routes
from decisis.operations.completeness.status import Status, look

router = Routes("Status")


@router.add("GET /status", "getStatus", Status)
def get_status(call: Call) -> Response:
    """Each stage's workers, lag, rate and dead letters. A store that is down is among the `problems`."""
    return respond(look(call.actor, call.settings, call.ports.catalog))
