"""The tools of one session. Its subject comes from whoever started it, and no argument can change that."""

import asyncio
import logging
import uuid
from collections.abc import Collection
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from decisis.operations.tool_calls import Connection, wording
from schemas.codes import ReasonCode
from schemas.errors import Refused, Unavailable, UsageError
from schemas.jsonio import dumps_numbers
from schemas.tool_call import TOOL, OfferedTool
from schemas.version import ENGINE_VERSION

_READS_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ASK = types.Tool(
    name="ask",
    description="Answers a question about the policies from their passages and documents. It decides nothing.",
    input_schema={
        "type": "object",
        "properties": {
            "question": {"type": "string", "description": "In the user's own words and language."},
            "program": {"type": "string", "description": "The one program to search, if the user named one."},
        },
        "required": ["question"],
        "additionalProperties": False,
    },
    annotations=_READS_ONLY,
)

_log = logging.getLogger("decisis.mcp")


class Session:
    def __init__(self, connection: Connection, subject: str | None, programs: Collection[str] = ()) -> None:
        """Raises `UsageError` for a program that cannot be offered."""
        self._connection, self._subject, self._programs = connection, subject, programs
        self._tools: dict[str, OfferedTool] = {}
        offered = connection.tools()
        if unknown := sorted(set(programs) - (known := {tool.program for tool in offered})):
            raise UsageError(f"There is no program {unknown[0]}. The programs are: {', '.join(sorted(known))}.")
        self.withheld = sorted({tool.program for tool in offered if self._is_wanted(tool) and not self._may_run(tool)})
        """The programs that are not offered, for want of a subject."""
        if programs and self.withheld:
            raise UsageError(f"{self.withheld[0]} checks who is asking. Say who that is, with --subject.")
        self._keep(offered)
        self.server: Server[Any] = Server(
            "decisis", version=ENGINE_VERSION, on_list_tools=self._list, on_call_tool=self._call
        )

    async def run(self) -> None:
        """On standard input and output, until the client closes them."""
        async with stdio_server() as (incoming, outgoing):
            await self.server.run(incoming, outgoing, self.server.create_initialization_options())

    def _is_wanted(self, tool: OfferedTool) -> bool:
        return not self._programs or tool.program in self._programs

    def _may_run(self, tool: OfferedTool) -> bool:
        return bool(self._subject) or not tool.reads_subject

    def _keep(self, offered: list[OfferedTool]) -> None:
        kept = [tool for tool in offered if self._is_wanted(tool) and self._may_run(tool)]
        tools = {tool.definition["name"]: tool for tool in kept}
        if clash := next((tool for tool in kept if tools[tool.definition["name"]] is not tool), None):
            raise UsageError(f"Two tools would be named {clash.definition['name']}. Choose one, with --program.")
        self._tools = tools

    async def _list(self, context: Any, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        self._keep(await asyncio.to_thread(self._connection.tools))
        # As JSON text, since the SDK would write a limit that is a `Decimal` as a string.
        tools = [types.Tool.model_validate_json(dumps_numbers(tool.definition)) for tool in self._tools.values()]
        return types.ListToolsResult(tools=[*(t.model_copy(update={"annotations": _READS_ONLY}) for t in tools), _ASK])

    async def _call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            request = self._request(params.name, params.arguments or {})
            result = await asyncio.to_thread(self._connection.decide, request)
        except Refused as refused:
            return _text(wording.mistake(refused.message), is_error=True)
        except Unavailable as error:
            _log.warning("%s was not decided: %s", params.name, error)
            return _text(wording.UNAVAILABLE, is_error=True)
        if result["outcome"] == "rejected":
            if wording.is_a_fault(result):
                _log.warning("%s was not decided: %s: %s", params.name, result["reason_code"], result["message"])
            return _text(wording.said(result), is_error=True)
        outcome = "" if result["outcome"] == "answered" else f"Outcome: {result['outcome']}. "
        return _text(outcome + wording.said(result), structured_content=result)

    def _request(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        request = {"request_id": f"mcp-{uuid.uuid4().hex}", "subject_id": self._subject, "metadata": {TOOL: name}}
        if tool := self._tools.get(name):
            return request | {"program": tool.program, "event": tool.event, "facts": arguments}
        if name != _ASK.name:
            raise _mistake(f"There is no such tool. The tools are: {', '.join([*self._tools, _ASK.name])}.")
        question, program = arguments.get("question"), arguments.get("program")
        if arguments.keys() - {"question", "program"} or not (isinstance(question, str) and question.strip()):
            raise _mistake("ask takes a question, as text, and optionally a program.")
        programs = sorted({tool.program for tool in self._tools.values()}.union(self.withheld))
        if program is not None and program not in programs:
            raise _mistake(f"program must be one of: {', '.join(programs)}.")
        return request | {"question": question, "program": program}


def _mistake(message: str) -> Refused:
    return Refused(ReasonCode.INVALID_REQUEST, message)


def _text(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **more)
