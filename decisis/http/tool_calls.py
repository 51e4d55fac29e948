"""The routes through which an agent's tool asks whether to act, and says how that ended."""

import time
from typing import TypeVar

import msgspec
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ValidationError

from decisis.http import openapi
from decisis.http.bodies import invalid, read_object
from decisis.http.problems import HttpCode, Problem, respond
from decisis.http.request_guard import RequestGuard
from decisis.operations.tool_calls.served import ServedCalls
from schemas.jsonio import dumps_numbers
from schemas.tool_call import OfferedTools, ToolCall, ToolReport

M = TypeVar("M", bound=BaseModel)


class ToolRoutes:
    def __init__(self, guard: RequestGuard, calls: ServedCalls, deadline_ms: int) -> None:
        self._guard = guard
        self._calls = calls
        self._seconds = deadline_ms / 1000

    def add_to(self, app: FastAPI) -> None:
        for method, path, route, operation, contract in (
            ("GET", "/v1/tools", self.list_tools, "listTools", openapi.TOOLS),
            ("POST", "/v1/tool-calls", self.begin_a_call, "beginToolCall", openapi.BEGIN),
            ("POST", "/v1/tool-calls/{trace_id}", self.finish_a_call, "finishToolCall", openapi.FINISH),
        ):
            app.add_api_route(path, route, methods=[method], operation_id=operation, openapi_extra=contract)

    async def list_tools(self, request: Request) -> Response:
        """A tool for each entry event of the tenant's live programs."""
        tools = OfferedTools(tools=await self._calls.tools(await self._guard.admit(request)))
        return respond(msgspec.Raw(dumps_numbers(tools.model_dump())))

    async def begin_a_call(self, request: Request) -> Response:
        """Decide one try at an action and, if it is the one that may act, record its start."""
        arrived, actor = time.monotonic(), await self._guard.admit(request)
        call = _read(ToolCall, await self._guard.body(request))
        permit = await self._calls.begin(actor, call, request.headers.get("traceparent", ""), arrived + self._seconds)
        request.state.trace_id = permit.result and permit.result["trace_id"]
        return respond(dict(permit))

    async def finish_a_call(self, request: Request) -> Response:
        """Record how an allowed action ended."""
        actor = await self._guard.admit(request)
        report = _read(ToolReport, await self._guard.body(request))
        if not await self._calls.finish(actor, trace_id := request.path_params["trace_id"], report):
            raise Problem(404, HttpCode.NOT_FOUND, "No action was started under this trace_id.")
        request.state.trace_id = trace_id
        return respond({"status": "ok"})


def _read(model: type[M], body: bytes) -> M:
    try:
        return model.model_validate(read_object(body), strict=True)
    except ValidationError as error:
        raise invalid(error) from None
