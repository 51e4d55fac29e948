"""The optional language model, at any OpenAI-compatible address. `docs/model.md` explains its settings."""

import re
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec

from infra.breaker import Breaker
from infra.settings import ModelSettings, ProxySettings, revealed
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.model import CallStatus, Message, Model, ModelCall, Purpose

RESPONSE_BYTES = 256 * 1024
FAILURES_BEFORE_REST = 5
REST_SECONDS = 10.0
REASONING_TOKENS = 16_000
"""A reasoning model's limit covers its thinking too, so it gets this many more."""

_UNSUPPORTED = ("unsupported_parameter", "unsupported_value")
_NAME = re.compile(r"[A-Za-z][\w.\[\]-]{0,63}", re.ASCII)

_Result = tuple[CallStatus, str, str]
"""The status, the output and the cause of a failure."""


class _Content(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Content
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Error(msgspec.Struct):
    """Without its message, which may quote the prompt."""

    code: Any = None
    param: Any = None


class _Failure(msgspec.Struct):
    error: _Error


class ChatModel:
    """Calls run on one event loop of their own, since only there can a response that trickles in be cancelled.

    A model that keeps failing is left alone for a while, so that a backlog does not wait out each timeout.
    """

    def __init__(self, url: str, name: str, api_key: str | None = None, proxy: str | None = None) -> None:
        import asyncio

        import httpx

        base = urlsplit(url)
        path = base.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._url = base._replace(path=f"{path}/chat/completions").geturl()
        self._name = name
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key}"
        transport = httpx.AsyncHTTPTransport(proxy=proxy)  # it reads SSL_CERT_FILE, and no proxy variable
        self._client = httpx.AsyncClient(headers=headers, timeout=None, transport=transport, trust_env=False)
        self._breaker = Breaker(FAILURES_BEFORE_REST, REST_SECONDS)
        self._refused: set[str] = set()
        """The parameters that this model has said it does not take."""
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="model", daemon=True).start()

    def complete(
        self,
        purpose: Purpose,
        messages: Sequence[Message],
        *,
        timeout_ms: int,
        max_tokens: int,
        schema: Mapping[str, Any] | None = None,
    ) -> ModelCall:
        timestamp, started = datetime.now(UTC), time.monotonic()
        body: dict[str, Any] = {"model": self._name, "messages": messages, "max_tokens": max_tokens, "temperature": 0}
        if schema is not None:
            form = {"name": purpose, "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        if not self._breaker.admits(started, timeout_ms / 1000):
            result: _Result = ("unavailable", "", f"not called after {FAILURES_BEFORE_REST} failures in a row")
        else:
            result = self._wait(body, timeout_ms)
            self._breaker.record(time.monotonic(), failed=_is_outage(result))
        status, output, detail = result
        elapsed_ms = int((time.monotonic() - started) * 1000)
        return ModelCall(purpose, self._name, status, timestamp, list(messages), output, detail, elapsed_ms)

    def _wait(self, body: dict[str, Any], timeout_ms: int) -> _Result:
        import asyncio

        future = asyncio.run_coroutine_threadsafe(self._post(body), self._loop)
        try:
            return future.result(timeout_ms / 1000)
        except TimeoutError:
            future.cancel()
            return "timeout", "", f"no whole answer within {timeout_ms} ms"
        except Exception as error:  # its text may hold the address
            return "unavailable", "", type(error).__name__

    async def _post(self, body: dict[str, Any]) -> _Result:
        """A name does not show a reasoning model, since a deployment may have any. Its refusals do."""
        sent = {key: value for key, value in body.items() if key not in self._refused}
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = body["max_tokens"] + REASONING_TOKENS
        async with self._client.stream("POST", self._url, content=dumps(sent)) as response:
            received = bytearray()
            async for chunk in response.aiter_raw():
                received += chunk
                if len(received) > RESPONSE_BYTES:
                    break
        if response.status_code == 200:
            return _read(bytes(received))
        error = _error_in(bytes(received))
        if error.code in _UNSUPPORTED and error.param in ("max_tokens", "temperature") and error.param in sent:
            self._refused.add(error.param)
            return await self._post(body)
        parts = msgspec.structs.asdict(error).items()
        named = ", ".join(f"{key} {value}" for key, value in parts if isinstance(value, str) and _NAME.fullmatch(value))
        return "unavailable", "", f"HTTP {response.status_code}: {named}".removesuffix(": ")


def _is_outage(result: _Result) -> bool:
    """One user's oversized prompt, an HTTP 400, says nothing of the model's health."""
    status, _, detail = result
    return status in ("timeout", "unavailable") and not detail.startswith(("HTTP 400", "HTTP 413", "HTTP 422"))


def _error_in(response: bytes) -> _Error:
    try:
        return msgspec.json.decode(response, type=_Failure).error
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _Error()


def _read(response: bytes) -> _Result:
    if len(response) > RESPONSE_BYTES:
        return "cut", "", f"the response is over {RESPONSE_BYTES} bytes"
    try:
        choice = msgspec.json.decode(response, type=_Completion).choices[0]
    except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
        return "malformed", "", "the response is not a chat completion"
    output = choice.message.content or ""
    if choice.message.refusal:
        return "cut", "", "the model refused"
    if choice.finish_reason in ("length", "content_filter"):
        return "cut", output, f"finish_reason is {choice.finish_reason}"
    if not output.strip():
        return "malformed", "", "the output is empty"
    return "ok", output, ""


def from_environment() -> Model | None:
    settings = ModelSettings.load()
    if settings.model_url is None:
        return None
    key = (revealed(settings.model_api_key) or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError("DECISIS_MODEL_API_KEY holds a character that cannot be sent in a header")
    proxy = revealed(ProxySettings.load().model_proxy)
    return ChatModel(settings.model_url.get_secret_value(), settings.model, key, proxy)
