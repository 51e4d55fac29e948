"""What these routes share: the caller, paging, bodies, and how each describes itself in the OpenAPI document."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from decisis.http import openapi
from decisis.http.bodies import read_object
from decisis.http.problems import PRIVATE
from decisis.http.request_guard import Caller, RequestGuard
from decisis.operations.access import Actor
from decisis.operations.paging import MOST_ITEMS, Paging
from decisis.runtime.wiring import ServicePorts
from infra.settings import Settings
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.identity import DEFAULT_TENANT
from schemas.parsed import LONGEST_NAME

_Route = TypeVar("_Route", bound=Callable[..., Any])
_Body = TypeVar("_Body", bound="Body")

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Word = Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_NAME)]
"""A `Name`, in a body."""
Words = Annotated[str, msgspec.Meta(max_length=2000)]


@dataclass(frozen=True)
class _Call:
    actor: Actor
    settings: Settings
    ports: ServicePorts

    def tenant(self, named: str | None) -> str:
        """For a route that is about one tenant."""
        return named or self.actor.tenant or DEFAULT_TENANT


async def _call(request: Request, actor: Caller) -> _Call:
    return _Call(actor, request.app.state.settings, request.app.state.ports)


Call = Annotated[_Call, Depends(_call)]


class Parameters(BaseModel):
    """One that is misspelt is refused, since a filter that was passed over would show other people's records."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Paged(Parameters):
    limit: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 50
    after: Annotated[str, Field(max_length=1000)] | None = None
    """The `next` of the page before."""

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, self.after)


class Filtered(Paged):
    tenant: Name | None = None
    """The default is every tenant that you may see."""
    program: Name | None = None
    since: Name | None = None
    """A date or a time, in UTC unless it has an offset."""
    until: Name | None = None
    """A date includes its whole day."""


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


def body(form: type[_Body]) -> Any:
    """A dependency. Unlike FastAPI's own, it reads only from an admitted caller, to a limit, and makes no float."""

    async def read(request: Request, _: Caller) -> _Body:
        guard: RequestGuard = request.app.state.guard
        try:
            return msgspec.convert(read_object(await guard.body(request)), form)
        except msgspec.ValidationError as error:
            raise Refused(ReasonCode.INVALID_REQUEST, f"{str(error)[:300]}. /docs has the body's form.") from None

    return Depends(read)


def file(content: bytes, media_type: str, name: str) -> Response:
    return Response(content, 200, PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}, media_type)


class Routes(APIRouter):
    def __init__(self, tag: str) -> None:
        super().__init__(prefix="/v1", tags=[tag])

    def add(
        self, line: str, name: str, gives: Any, takes: Any = None, also: Mapping[int, Any] = {}
    ) -> Callable[[_Route], _Route]:
        """`line` is the method and the path. `gives`, `takes` and `also` are as for `openapi.contract`."""
        method, path = line.split()
        contract = openapi.contract(gives, takes, also)
        return self.api_route(path, methods=[method], operation_id=name, response_model=None, openapi_extra=contract)
