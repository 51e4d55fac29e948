"""The route that tells callers who the server takes them for."""

from fastapi import APIRouter, Request, Response

from decisis.http.openapi import ME, Me
from decisis.http.problems import respond
from decisis.http.request_guard import Caller
from decisis.operations.identity.roles import texts_of

router = APIRouter()


@router.get("/v1/me", operation_id="getMe", openapi_extra=ME)
async def me(request: Request, actor: Caller) -> Response:
    """Your name and roles. With a session's cookie, send `csrf_token` as X-CSRF-Token in each POST."""
    roles = texts_of(grant._replace(tenant=grant.tenant or actor.tenant) for grant in actor.grants)
    token = getattr(request.state, "csrf_token", None)
    return respond(
        dict(Me(name=actor.name, identity=actor.identity, tenant=actor.tenant, roles=roles, csrf_token=token))
    )
