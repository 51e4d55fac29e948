"""The stages as a live picture."""

from fastapi import APIRouter, Response

from decisis.http.console.frame import Visit
from decisis.operations.completeness import status
from stages.order import STAGES

router = APIRouter()


@router.get("/pipeline")
def picture(visit: Visit) -> Response:
    found = status.look(visit.actor, visit.settings, visit.ports.catalog)
    workers = {each.stage: each for each in found.stages}
    stages = [workers.pop(stage.name) for stage in STAGES if stage.name in workers]
    is_counted = not any(problem.startswith("ClickHouse") for problem in found.problems)
    return visit.page(
        "pipeline/picture.html", status=found, stages=stages, others=workers.values(), is_counted=is_counted
    )
