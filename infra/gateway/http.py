"""A source that answers in JSON over HTTP, at an address that no parameter can change."""

import base64
import json
import re
import ssl
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from infra.gateway.config import HttpSource, secret
from infra.gateway.transport import Deadline, Prepared, Reply, Unsendable, too_large
from schemas.errors import UsageError
from schemas.jsonio import as_text, dumps
from schemas.version import ENGINE_VERSION

LONGEST_PARAMETER = 512
"""In an address, once encoded. A longer one would draw an error from many servers."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PATH = re.compile(r"(/(?:[\w\-.~!$&'()*+,;=:@%]|\{\w+\})*)*", re.ASCII)
_CLIMBS = re.compile(r"(^|[/\\])\.{1,2}($|[/\\;])|^[/\\]*$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+\-.^`|~]+", re.ASCII)
_BUSY = frozenset({408, 429})
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=5)


class Http:
    must_be_watched = True

    def __init__(self, source: HttpSource) -> None:
        self._source = source
        self._url = _base_address(source.url)
        self._base = str(self._url).rstrip("/")
        self._prefix = self._url.raw_path.decode().rstrip("/")
        if not _PATH.fullmatch(source.path):
            raise UsageError("`path` must look like /people/{person_id}; other parameters are added by themselves")
        self._headers, self.secrets = _headers(source)
        self._tls = _tls(source) if self._url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._idle = deque([_Client(self._tls)])  # The first loads httpx's lazy imports, outside any budget.

    def prepare(self, params: Mapping[str, Any]) -> Prepared:
        source = self._source
        tail = _PLACEHOLDER.sub(lambda found: _segment(found[1], params), source.path)
        rest = {name: params[name] for name in sorted(params) if f"{{{name}}}" not in source.path}
        path = self._prefix + tail or "/"
        if source.method == "POST":
            body = dumps(rest)
            return Prepared(f"POST {self._base}{tail}\n{body.decode()}", partial(self._send, path, body))
        query = urlencode([(name, _text(name, value)) for name, value in rest.items() if value is not None])
        query = query and f"?{query}"
        return Prepared(f"GET {self._base}{tail}{query}", partial(self._send, path + query, None))

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _send(self, target: str, body: bytes | None, deadline: Deadline) -> Reply:
        request = httpx.Request(
            self._source.method, self._url, headers=self._headers, content=body, extensions={"target": target.encode()}
        )
        try:
            client = self._idle.pop()
        except IndexError:
            client = _Client(self._tls)
        try:
            with closing(client.send(request, deadline)) as response:
                return self._read(response)
        except (httpx.TimeoutException, TimeoutError):
            return Reply("timeout", transient=True)
        except (httpx.ConnectError, UnicodeError) as error:
            return Reply("unavailable", detail=f"cannot connect: {error}", transient=True)
        except (httpx.HTTPError, OSError) as error:
            return Reply("unavailable", detail=f"the exchange broke off: {type(error).__name__}", transient=True)
        finally:
            self._idle.append(client)

    def _read(self, response: httpx.Response) -> Reply:
        limit, code = self._source.max_response_bytes, response.status_code
        received = bytearray()
        for chunk in response.iter_raw():
            received += chunk
            if len(received) > limit:
                break
        is_whole = len(received) <= limit
        body = bytes(received) if is_whole else b""
        if code in self._source.not_found:
            return Reply("not_found", body, f"HTTP {code}")
        if code != httpx.codes.OK:
            return Reply("unavailable", body, f"HTTP {code}", transient=code >= 500 or code in _BUSY)
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            return Reply("invalid", detail="the response is compressed, which was not asked for")
        return Reply("ok", body) if is_whole else too_large(limit)


class _Client:
    """httpx for one call at a time. A shared pool would scan all its connections on each request.

    A bare transport follows no redirect, keeps no cookie, reads no proxy setting and logs no address.
    """

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._transport = httpx.HTTPTransport(verify=tls, limits=_ONE_CONNECTION)

    def send(self, request: httpx.Request, deadline: Deadline) -> httpx.Response:
        self._deadline, self._has_read = deadline, False
        timeouts = dict.fromkeys(("connect", "read", "write", "pool"), self._seconds_left())
        request.extensions.update(timeout=timeouts, trace=self._trace)
        response = self._transport.handle_request(request)
        if self._has_read:
            return response
        # The server answered the last request twice, and httpx kept the rest: this is about another applicant.
        response.close()
        self.close()
        return self.send(request, deadline)

    def close(self) -> None:
        self._transport.close()

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            stream = info["return_value"]
            stream.read = partial(self._read, stream.read)

    def _read(self, read: Callable[[int, float], bytes], max_bytes: int, timeout: float | None = None) -> bytes:
        """httpx's own timeout starts again with each byte, so it would never cut off a source that drips."""
        self._has_read = True
        return read(max_bytes, self._seconds_left())

    def _seconds_left(self) -> float:
        if not (seconds := self._deadline.remaining()):
            raise TimeoutError
        return seconds


def _text(name: str, value: Any) -> str:
    text = as_text(value)
    if len(quote(text, safe="")) > LONGEST_PARAMETER:
        raise Unsendable.impossible(name, f"is over {LONGEST_PARAMETER} characters long")
    if any(character < " " for character in text):
        raise Unsendable.impossible(name, "holds a control character")
    return text


def _segment(name: str, params: Mapping[str, Any]) -> str:
    if params.get(name) is None:
        raise Unsendable.lacking(name)
    text = _text(name, params[name])
    if _CLIMBS.search(text):  # Encoding is not enough: some servers decode a path before they resolve it.
        raise Unsendable.impossible(name, "would name another path")
    return quote(text, safe="")


def _base_address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise UsageError("`url` is not an address") from None
    if url.userinfo:
        raise UsageError("`url` holds a user or password; name a variable in `basic_env` instead")
    if url.scheme not in ("http", "https") or not url.host or set(text) & set("{}?#"):
        raise UsageError("`url` must be a fixed http:// or https:// address, with no query and no parameter")
    if not 0 < (url.port or 1) < 65536:
        raise UsageError("the port of `url` must be from 1 to 65535")
    return url


def _headers(source: HttpSource) -> tuple[httpx.Headers, list[str]]:
    """The headers of every request, and each spelling of a credential that a response might echo, longest first."""
    if source.token_env and source.basic_env:
        raise UsageError("give only one of `token_env` and `basic_env`")
    private = {name: secret(variable) for name, variable in source.headers_env.items()}
    secrets = list(private.values())
    if source.token_env:
        secrets.append(secret(source.token_env))
        private["Authorization"] = f"Bearer {secrets[-1]}"
    if source.basic_env:
        pair = secret(source.basic_env)
        if ":" not in pair:
            raise UsageError(f"{source.basic_env} must hold user:password")
        secrets += [pair.partition(":")[2], base64.b64encode(pair.encode()).decode()]
        private["Authorization"] = f"Basic {secrets[-1]}"
    headers = httpx.Headers({"Accept": "application/json", "User-Agent": f"decisis/{ENGINE_VERSION}"})
    if source.method == "POST":
        headers["Content-Type"] = "application/json"
    for name, value in (source.headers | private | {"Accept-Encoding": "identity"}).items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise UsageError(f"the header {name!r} must have a plain name and a value of printable ASCII")
        if value != value.strip():
            raise UsageError(f"the header {name!r} has white space around its value")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise UsageError(f"the header {name!r} is set for each request; leave it out")
        headers[name] = value
    escaped = [json.dumps(text)[1:-1] for text in secrets]
    spellings = {*secrets, *escaped, *(text.replace("/", "\\/") for text in escaped)}
    spellings |= {quote(text, safe="") for text in secrets}
    return headers, sorted(filter(None, spellings), key=len, reverse=True)


def _tls(source: HttpSource) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=source.ca_file) if source.ca_file else httpx.create_ssl_context()
        if source.cert_file:
            context.load_cert_chain(source.cert_file, source.key_file, password="")
    except OSError as error:
        raise UsageError(f"`ca_file`, `cert_file` or `key_file` cannot be loaded: {error}") from None
    return context
