"""A source that answers in JSON over HTTP, at an address that no parameter can change."""

import base64
import json
import re
import ssl
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import h11
import httpx

from infra.gateway.config import HttpSource, secret
from infra.gateway.connection import Connection, Response
from infra.gateway.threads import Threads
from infra.gateway.transport import Deadline, Prepared, Reply, Unsendable, too_large
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.version import ENGINE_VERSION

LONGEST_PARAMETER = 512
"""In an address, once encoded. A longer one would draw an error from many servers."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PATH = re.compile(r"(/(?:[\w\-.~!$&'()*+,;=:@%]|\{\w+\})*)*", re.ASCII)
_CLIMBS = re.compile(r"(^|[/\\])\.{1,2}($|[/\\;])|^[/\\]*$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+\-.^`|~]+", re.ASCII)
_BUSY = frozenset({408, 429})


class Http:
    must_be_watched = False

    def __init__(self, source: HttpSource, threads: Threads) -> None:
        self._source = source
        url = _base_address(source.url)
        self._base = str(url).rstrip("/")
        self._prefix = url.raw_path.decode().rstrip("/")
        if not _PATH.fullmatch(source.path):
            raise UsageError("`path` must look like /people/{person_id}; other parameters are added by themselves")
        headers, self.secrets = _headers(source)
        headers.setdefault("Host", url.netloc.decode())
        self._headers = headers.raw
        try:
            self._checked_headers = h11.Request(method=source.method, target="/", headers=self._headers).headers
        except h11.LocalProtocolError:
            raise UsageError("a header cannot be sent; look for white space around its value") from None
        tls = _tls(source) if url.scheme == "https" else None
        self._connect = partial(Connection, url.raw_host.decode(), url.port or (443 if tls else 80), tls, threads)
        self._idle: deque[Connection] = deque()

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
        source = self._source
        headers = self._checked_headers if body is None else [*self._headers, (b"Content-Length", b"%d" % len(body))]
        request = h11.Request(method=source.method, target=target, headers=headers)
        try:
            connection = self._take_idle() or self._connect(deadline)
        except TimeoutError:
            return Reply("timeout", transient=True)
        except (OSError, UnicodeError) as error:
            return Reply("unavailable", detail=f"cannot connect: {error}", transient=True)
        try:
            return self._reply(connection.exchange(request, body, source.max_response_bytes, deadline))
        except TimeoutError:
            return Reply("timeout", transient=True)
        except (h11.ProtocolError, OSError) as error:
            return Reply("unavailable", detail=f"the exchange broke off: {type(error).__name__}", transient=True)
        finally:
            if connection.is_fresh:
                self._idle.append(connection)
            else:
                connection.close()

    def _take_idle(self) -> Connection | None:
        """The one used last, so the cost does not grow with the number that are kept."""
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_usable():
                connection.close()
            return connection
        return None

    def _reply(self, response: Response) -> Reply:
        code, is_encoded, body = response
        if code in self._source.not_found:
            return Reply("not_found", body or b"", f"HTTP {code}")
        if code != HTTPStatus.OK:
            return Reply("unavailable", body or b"", f"HTTP {code}", transient=code >= 500 or code in _BUSY)
        if is_encoded:
            return Reply("invalid", detail="the response is compressed, which was not asked for")
        return too_large(self._source.max_response_bytes) if body is None else Reply("ok", body)


def _text(name: str, value: Any) -> str:
    text = value if isinstance(value, str) else dumps(value).decode()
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
