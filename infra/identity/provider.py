"""An OpenID Connect provider: the code flow with PKCE for browsers, and signed access tokens for programs."""

import base64
import hashlib
import math
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote_plus

import httpx
import jwt
import msgspec

from infra.loopback import private_address
from infra.settings import IdentitySettings, ProxySettings, revealed
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE

T = TypeVar("T")
Claims = dict[str, Any]

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 30
_KEYS_SECONDS = 300
"""So long may a key that the provider has withdrawn still count."""
_ASK_AGAIN_SECONDS = 5
"""Anyone can send a token with an unknown key, and must not make us flood the provider."""


class NotAccepted(Exception):
    """A token or a code does not count. The text holds no part of it."""


class Attempt(NamedTuple):
    """The secrets of one sign-in, which its browser keeps until the provider sends it back."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class _Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    end_session_endpoint: str | None = None


class _Tokens(msgspec.Struct):
    id_token: str = ""
    access_token: str = ""
    error: str = ""


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class _Published(NamedTuple):
    metadata: _Metadata
    keys: list[dict[str, Any]]


class Provider:
    """Safe to share between threads. It is first asked when someone signs in, so a server starts without it."""

    def __init__(self, settings: IdentitySettings) -> None:
        assert settings.oidc_issuer is not None
        self.issuer = private_address(settings.oidc_issuer, "DECISIS_OIDC_ISSUER")
        if settings.oidc_client_id is None or settings.public_url is None:
            raise UsageError("DECISIS_OIDC_ISSUER needs DECISIS_OIDC_CLIENT_ID and DECISIS_PUBLIC_URL too.")
        if settings.oidc_audience == settings.oidc_client_id:
            raise UsageError(
                "DECISIS_OIDC_AUDIENCE is the client id, so an ID token would pass for an access token. "
                "Give the API an audience of its own."
            )
        private_address(settings.public_url, "DECISIS_PUBLIC_URL")
        self._settings, self._client_id = settings, settings.oidc_client_id
        transport = httpx.HTTPTransport(proxy=revealed(ProxySettings.load().oidc_proxy))  # it reads SSL_CERT_FILE
        self._http = httpx.Client(timeout=5, transport=transport, trust_env=False)
        self._lock = threading.Lock()
        self._known: _Published | None = None
        self._known_at = self._asked_at = -math.inf
        self._fault = ""

    def close(self) -> None:
        self._http.close()

    def count_keys(self) -> int:
        """Of those that it publishes for signatures. Raises `Unavailable`."""
        return sum(key.get("use", "sig") == "sig" for key in self._published().keys)

    def clock(self) -> float:
        """Its time, to the second. Raises `ValueError` if its answer has no date."""
        headers = self._send("GET", self._published().metadata.jwks_uri).headers
        return parsedate_to_datetime(headers.get("date", "")).timestamp() + int(headers.get("age", 0))  # if cached

    def sign_in_address(self, attempt: Attempt, callback: str) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"=")
        parameters = {
            "response_type": "code",
            "client_id": self._client_id,
            "redirect_uri": callback,
            "scope": " ".join(dict.fromkeys(["openid", *self._settings.oidc_scopes.split()])),
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(self._published().metadata.authorization_endpoint).copy_merge_params(parameters))

    def sign_out_address(self) -> str | None:
        endpoint = self._published().metadata.end_session_endpoint
        return endpoint and str(httpx.URL(endpoint).copy_merge_params({"client_id": self._client_id}))

    def redeem(self, code: str, attempt: Attempt, callback: str) -> Claims:
        """The claims of whoever signed in. Raises `NotAccepted` or `Unavailable`."""
        metadata, secret = self._published().metadata, revealed(self._settings.oidc_client_secret)
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
        form |= {"code_verifier": attempt.verifier} | ({} if secret else {"client_id": self._client_id})
        login = (quote_plus(self._client_id), quote_plus(secret)) if secret else None
        tokens = _read(self._send("POST", metadata.token_endpoint, data=form, auth=login), _Tokens)
        if not tokens.id_token:
            raise NotAccepted(f"the provider gave no ID token ({tokens.error[:40] or 'and no reason'})")
        claims = self._verified(tokens.id_token, self._client_id, "iat")
        if claims.get("nonce") != attempt.nonce:
            raise NotAccepted("the ID token is of another sign-in")
        if claims.get("azp", claims["aud"]) not in (self._client_id, [self._client_id]):
            raise NotAccepted("the ID token may have been issued to another client")
        return self._user_info(metadata, tokens.access_token, claims["sub"]) | claims

    def bearer(self, token: str) -> Claims:
        """The claims of an access token for this API. Raises `NotAccepted` or `Unavailable`."""
        if self._settings.oidc_audience is None:
            raise NotAccepted("this server takes none, since DECISIS_OIDC_AUDIENCE is not set")
        return self._verified(token, self._settings.oidc_audience)

    def _user_info(self, metadata: _Metadata, access_token: str, subject: str) -> Claims:
        """Many providers give the e-mail address and the groups only here. Others refuse, having given all."""
        if metadata.userinfo_endpoint is None:
            return {}
        response = self._send("GET", metadata.userinfo_endpoint, headers={"Authorization": f"Bearer {access_token}"})
        is_json = response.is_success and response.headers.get("content-type", "").startswith("application/json")
        claims = _read(response, Claims) if is_json else {}
        return claims if claims.get("sub") == subject else {}

    def _verified(self, token: str, audience: str, *required: str) -> Claims:
        try:
            claims: Claims = jwt.decode(
                token,
                self._signing_key(token),
                algorithms=_ALGORITHMS,
                audience=audience,
                issuer=self.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["iss", "sub", "aud", "exp", *required], "enforce_minimum_key_length": True},
            )
        except jwt.ExpiredSignatureError:
            raise NotAccepted("it has expired") from None
        except jwt.InvalidAudienceError:
            raise NotAccepted(f"its audience is not {audience}") from None
        except jwt.InvalidIssuerError:
            raise NotAccepted(f"its issuer is not {self.issuer}") from None
        except jwt.PyJWTError as error:
            raise NotAccepted(f"it is not a valid JWT of the provider ({type(error).__name__})") from None
        if not claims["sub"]:
            raise NotAccepted("it names nobody")
        return claims

    def _signing_key(self, token: str) -> jwt.PyJWK:
        """Its id alone does not settle it: a provider may give a new key no id, or the old one's."""
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in _ALGORITHMS:
            raise NotAccepted("it is not signed with a public key")
        for published in self._keys(header.get("kid"), header["alg"]):
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                jwt.PyJWS().decode(token, key := jwt.PyJWK(published, header["alg"]), _ALGORITHMS)
                return key
        raise NotAccepted("the provider does not publish the key that signed it")

    def _keys(self, key_id: str | None, algorithm: str) -> Iterator[dict[str, Any]]:
        """Those that may have signed: first the known ones, and then the ones that the provider has now."""
        for seconds in (_KEYS_SECONDS, 0):
            for key in self._published(seconds).keys:
                fits = key.get("use", "sig") == "sig" and key.get("alg", algorithm) == algorithm
                if fits and key_id in (None, key.get("kid")):
                    yield key

    def _published(self, seconds: float = _KEYS_SECONDS) -> _Published:
        """What the provider published within so many seconds, if it may be asked again yet."""
        if self._known is not None and time.monotonic() - self._known_at < seconds:
            return self._known
        with self._lock:
            if time.monotonic() - self._asked_at >= _ASK_AGAIN_SECONDS:
                try:
                    self._known, self._known_at, self._fault = self._discover(), time.monotonic(), ""
                except (Unavailable, UsageError) as error:
                    self._fault = str(error)
                self._asked_at = time.monotonic()
            if self._fault or self._known is None:
                raise Unavailable(self._fault)
            return self._known

    def _discover(self) -> _Published:
        metadata = _read(self._send("GET", f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"), _Metadata)
        if metadata.issuer != self.issuer:
            raise UsageError(f"The provider calls itself {metadata.issuer!r}. Set DECISIS_OIDC_ISSUER to exactly that.")
        for name, address in msgspec.structs.asdict(metadata).items():
            if address is not None:
                private_address(address, f"The provider's {name}")
        return _Published(metadata, _read(self._send("GET", metadata.jwks_uri), _KeySet).keys)

    def _send(self, method: str, address: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, address, **options)
        except httpx.HTTPError as error:
            raise Unavailable(f"The identity provider does not answer at {address}: {error}") from None
        if response.is_server_error:
            raise Unavailable(f"The identity provider answered {response.status_code} at {address}.")
        return response


def _read(response: httpx.Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except UNREADABLE:
        raise Unavailable(
            f"{response.url} answered {response.status_code}, and not as an OpenID provider. Check DECISIS_OIDC_ISSUER."
        ) from None
