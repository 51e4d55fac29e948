"""An agent's tools, as a client of `decisis serve`."""

from typing import Any, TypeVar

import httpx
import msgspec
from pydantic import BaseModel, ValidationError

from schemas.codes import ReasonCode
from schemas.errors import Refused, Unavailable
from schemas.jsonio import dumps_numbers, loads
from schemas.results import Result
from schemas.tool_call import MISTAKES, OfferedTool, OfferedTools, Permit, ToolCall, ToolReport

M = TypeVar("M", bound=BaseModel)

_TIMEOUT = httpx.Timeout(90, connect=5)
"""Longer than any wait of the server's."""


class ApiClient:
    def __init__(self, url: str, key: str | None, tenant: str | None) -> None:
        given = {"X-API-Key": key, "X-Tenant-Id": tenant, "Content-Type": "application/json"}
        headers = {name.encode(): value.encode() for name, value in given.items() if value}
        # It reads SSL_CERT_FILE, and no proxy variable. A connection that is kept could be closed just as it is used.
        transport = httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))
        self._client = httpx.Client(
            base_url=url, headers=headers, timeout=_TIMEOUT, transport=transport, trust_env=False
        )

    def tools(self) -> list[OfferedTool]:
        return _read(OfferedTools, self._send("GET", "/v1/tools")).tools

    def decide(self, request: dict[str, Any]) -> Result:
        result = self._send("POST", "/v1/decisions", request)
        if "outcome" not in result:
            raise Unavailable("The request was not decided in time.")
        return result

    def begin(self, call: ToolCall) -> Permit:
        return _read(Permit, self._send("POST", "/v1/tool-calls", call.model_dump(exclude_none=True)))

    def finish(self, trace_id: str, report: ToolReport) -> None:
        self._send("POST", f"/v1/tool-calls/{trace_id}", report.model_dump())

    def _send(self, method: str, path: str, body: Any = None) -> dict[str, Any]:
        """The body of a success, or a rejection."""
        try:
            response = self._client.request(method, path, content=body and dumps_numbers(body))
            answer = loads(response.content)
        except (httpx.HTTPError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Unavailable(f"`decisis serve` gave no answer: {type(error).__name__}.") from None
        if not isinstance(answer, dict):
            raise Unavailable("The server's answer is not that of `decisis serve`.")
        if response.is_success or answer.get("outcome") == "rejected":
            return answer
        code, message = str(answer.get("reason_code")), str(answer.get("message"))
        if code in MISTAKES:
            raise Refused(ReasonCode(code), message)
        raise Unavailable(f"`decisis serve` answered {response.status_code}, {code}: {message}")


def _read(model: type[M], answer: dict[str, Any]) -> M:
    try:
        return model.model_validate(answer, extra="ignore")  # a later server may add fields
    except ValidationError:
        raise Unavailable("The server's answer is not that of `decisis serve`.") from None
