"""The programs, and the form of a request to each."""

from typing import Annotated, Any

from fastapi import Query, Response

from decisis.http.problems import PRIVATE, respond
from decisis.http.v1.contract import Call, Name, Paged, Parameters, Routes
from decisis.operations import programs
from decisis.operations.paging import Page
from schemas.jsonio import dumps_numbers
from schemas.request import Request

router = Routes("Programs")


class ForTenant(Parameters):
    tenant: Name | None = None
    """The default is your one tenant, or else `default`."""


class ProgramsPage(ForTenant, Paged):
    pass


@router.add("GET /programs", "listPrograms", Page[programs.LiveProgram])
def list_programs(call: Call, q: Annotated[ProgramsPage, Query()]) -> Response:
    """Those that may decide for the tenant, each with its live rule set."""
    return respond(programs.programs(call.actor, call.ports, call.tenant(q.tenant), q.paging))


@router.add("GET /programs/{program}/schema", "getProgramSchema", dict[str, Any])
def get_schema(call: Call, program: str, q: Annotated[ForTenant, Query()]) -> Response:
    """The JSON Schema of a request to this program, with its facts."""
    return _with_numbers(programs.schema(call.actor, call.ports, call.tenant(q.tenant), program))


@router.add("GET /programs/{program}/example", "getProgramExample", Request)
def get_example(call: Call, program: str, q: Annotated[ForTenant, Query()]) -> Response:
    """A made-up request that fits the schema."""
    return _with_numbers(programs.example(call.actor, call.ports, call.tenant(q.tenant), program))


def _with_numbers(value: dict[str, Any]) -> Response:
    """A schema's `minimum` must not become text."""
    return Response(dumps_numbers(value), 200, PRIVATE, "application/json")
