"""An agent's tools: deciding each call, letting it act once, and recording how it ended.

`served` does so on the trail, for `decisis serve`, and `local` in one process. `connect` gives a tool either.
"""

from functools import lru_cache
from typing import Any, Protocol

from decisis.operations.access import local_actor
from schemas.errors import UsageError
from schemas.identity import DEFAULT_TENANT
from schemas.results import Result
from schemas.tool_call import OfferedTool, Permit, ToolCall, ToolReport


class Connection(Protocol):
    """For one tenant, from any thread. Each method blocks, and may raise `Unavailable` or `Refused`."""

    def tools(self) -> list[OfferedTool]: ...

    def decide(self, request: dict[str, Any]) -> Result: ...

    def begin(self, call: ToolCall) -> Permit: ...

    def finish(self, trace_id: str, report: ToolReport) -> None: ...


def check_options(url: str | None, key: str | None, rules: tuple[str, ...]) -> None:
    if url is not None and rules:
        raise UsageError("Give a url or rules, not both. A server decides by the rule sets that are published to it.")
    if url is not None and not url.startswith(("http://", "https://")):
        raise UsageError("The url must be that of `decisis serve`, such as http://127.0.0.1:8080.")
    if url is None and key:
        raise UsageError("An API key is given, but no url. Give the address of `decisis serve`.")


@lru_cache(maxsize=64)
def connect(url: str | None, key: str | None, tenant: str | None, rules: tuple[str, ...]) -> Connection:
    check_options(url, key, rules)
    if url is not None:
        from decisis.runtime.api_client import ApiClient

        return ApiClient(url, key, tenant)
    from decisis.operations.tool_calls.local import LocalCalls

    return LocalCalls(local_actor(), tenant or DEFAULT_TENANT, rules)
