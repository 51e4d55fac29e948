"""Bearer tokens for Kafka: from a token endpoint, from a file, or from AWS's signer. Clients ask again as each ages."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote_plus

import msgspec

from infra.loopback import private_address
from infra.settings import ProxySettings, Settings, read_secret, revealed
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE

_UNSTATED_SECONDS = 60
"""How long a token is used before it is asked for again, if it comes from a file or does not say when it ends."""


class Token(NamedTuple):
    text: str
    expires: float
    """In seconds since the epoch."""


TokenSource = Callable[[], Token]
"""It may block, and raises `Unavailable`."""


class _Granted(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"\A[\w.~+/-]+=*\Z")]
    expires_in: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None


class _Refusal(msgspec.Struct):
    error: Annotated[str, msgspec.Meta(pattern=r"\A[a-z_]{1,40}\Z")]


def token_source(settings: Settings) -> TokenSource:
    if settings.kafka_sasl_mechanism == "AWS_MSK_IAM":
        if settings.kafka_aws_region is None:
            raise UsageError("AWS_MSK_IAM needs DECISIS_KAFKA_AWS_REGION, such as us-east-1.")
        return _shared(_from_aws, settings.kafka_aws_region)
    url, client_id = revealed(settings.kafka_oauth_token_url), settings.kafka_oauth_client_id
    secret, path = revealed(settings.kafka_oauth_client_secret), settings.kafka_oauth_token_file
    if path and not (url or client_id or secret):
        return partial(_from_file, path)
    if url and client_id and secret and not path:
        return _shared(_from_endpoint, url, client_id, secret, settings.kafka_oauth_scope)
    raise UsageError(
        "OAUTHBEARER needs either DECISIS_KAFKA_OAUTH_TOKEN_FILE alone, or all of DECISIS_KAFKA_OAUTH_TOKEN_URL, "
        "DECISIS_KAFKA_OAUTH_CLIENT_ID and DECISIS_KAFKA_OAUTH_CLIENT_SECRET."
    )


def extensions(settings: Settings) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in (settings.kafka_oauth_extensions or "").split(",") if pair)
    return {name.strip(): value.strip() for name, _, value in pairs}


@cache
def _shared(fetch: Callable[..., Token], *arguments: str | None) -> TokenSource:
    """One token serves all of a process's clients for half its life, and for the rest if no new one can be had."""
    lock, held, renew_at = threading.Lock(), Token("", 0), 0.0

    def current() -> Token:
        nonlocal held, renew_at
        with lock:
            if time.time() >= renew_at:
                try:
                    held = fetch(*arguments)
                except Unavailable:
                    if held.expires < time.time() + 1:
                        raise
                renew_at = (time.time() + held.expires) / 2
            return held

    return current


def _from_endpoint(url: str, client_id: str, secret: str, scope: str | None) -> Token:
    """The client credentials grant of RFC 6749."""
    import httpx

    private_address(url, "DECISIS_KAFKA_OAUTH_TOKEN_URL")
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    transport = httpx.HTTPTransport(proxy=revealed(ProxySettings.load().kafka_oauth_proxy))  # it reads SSL_CERT_FILE
    asked, fault = time.time(), "DECISIS_KAFKA_OAUTH_TOKEN_URL gave no token for Kafka"
    try:
        with httpx.Client(timeout=5, transport=transport, trust_env=False) as http:
            answer = http.post(url, data=form, auth=(quote_plus(client_id), quote_plus(secret)))
    except httpx.HTTPError as error:
        raise Unavailable(f"{fault}: {type(error).__name__}: {error}") from None
    try:
        granted = msgspec.json.decode(answer.content, type=_Granted, strict=False)
    except UNREADABLE:
        code = ""
        with suppress(*UNREADABLE):
            code = f" {msgspec.json.decode(answer.content, type=_Refusal).error}"
        advice = "" if answer.is_server_error else " Check the address, the client's id and secret, and the scope."
        raise Unavailable(f"{fault}: it answered {answer.status_code}{code}.{advice}") from None
    ends = [
        end for end in (_stated_end(granted.access_token), granted.expires_in and asked + granted.expires_in) if end
    ]
    return _unexpired(Token(granted.access_token, min(ends, default=asked + _UNSTATED_SECONDS)), "The token endpoint")


def _from_file(path: Path) -> Token:
    try:
        text = read_secret(path, "DECISIS_KAFKA_OAUTH_TOKEN_FILE").strip()
    except UsageError as error:  # whatever renews the file may be only late
        raise Unavailable(str(error)) from None
    soon = time.time() + _UNSTATED_SECONDS
    return _unexpired(Token(text, min(_stated_end(text) or soon, soon)), "DECISIS_KAFKA_OAUTH_TOKEN_FILE")


def _from_aws(region: str) -> Token:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError:
        raise UsageError("AWS_MSK_IAM needs AWS's signer. Install 'decisis[aws]'.") from None
    try:
        text, expires_ms = generate_auth_token(region)
    except Exception as error:  # with no credentials it raises AttributeError
        raise Unavailable(
            f"AWS's signer gave no token for Kafka ({type(error).__name__}). Give this process an IAM role, or AWS "
            "credentials."
        ) from None
    return Token(text, expires_ms / 1000)


def _stated_end(text: str) -> float | None:
    """The broker checks the token. Here it is read only to know when to get the next."""
    import jwt

    try:
        return float(jwt.decode(text, options={"verify_signature": False})["exp"])
    except (jwt.InvalidTokenError, KeyError, TypeError, ValueError):
        return None


def _unexpired(token: Token, source: str) -> Token:
    if token.expires <= time.time():
        raise Unavailable(f"{source} has only an expired token for Kafka. Check what renews it, and the clocks.")
    return token
