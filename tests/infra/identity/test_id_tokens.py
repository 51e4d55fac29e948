"""What a certified provider will not issue, from a stand-in. tests/e2e/console/test_sign_in.py has the real one."""

import time
from types import SimpleNamespace

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from infra.identity import provider as provider_module
from infra.identity.provider import Attempt, NotAccepted, Provider
from infra.settings import IdentitySettings

ISSUER = "https://login.example"
OLD, NEW = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))


@pytest.fixture
def issuer():
    state, attempt = SimpleNamespace(keys=[OLD], named={}), Attempt.new()

    def answer(request):
        endpoints = {name: f"{ISSUER}/{name}" for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")}
        keys = [ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | state.named for key in state.keys]
        return httpx.Response(200, json={"issuer": ISSUER, "keys": keys, "id_token": state.token} | endpoints)

    def sign_in(key=OLD, **changed):
        now = int(time.time())
        claims = {"iss": ISSUER, "sub": "u-1", "aud": "decisis", "iat": now, "exp": now + 600, "nonce": attempt.nonce}
        claims = {name: value for name, value in (claims | changed).items() if value is not None}
        state.token = jwt.encode(claims, key, "ES256", state.named)
        return provider.redeem("code", attempt, "")["sub"]

    provider = Provider(IdentitySettings(ISSUER, "decisis", public_url="https://decisis.example"))
    provider.close()
    provider._http, state.sign_in = httpx.Client(transport=httpx.MockTransport(answer)), sign_in
    return state


def test_an_id_token_must_be_for_this_client_alone_or_name_it_as_its_holder(issuer):
    for claims in ({}, {"aud": ["decisis"]}, {"aud": ["decisis", "other"], "azp": "decisis"}):
        assert issuer.sign_in(**claims) == "u-1"
    for claims in ({"aud": ["decisis", "other"]}, {"azp": "other"}, {"aud": "other"}, {"nonce": None}, {"iat": None}):
        with pytest.raises(NotAccepted):
            issuer.sign_in(**claims)


@pytest.mark.parametrize("named", [{}, {"kid": "same"}])
def test_a_new_key_counts_and_the_old_one_stops_even_if_no_id_tells_them_apart(issuer, named, monkeypatch):
    monkeypatch.setattr(provider_module, "_ASK_AGAIN_SECONDS", 0)
    issuer.named = named
    assert issuer.sign_in(OLD) == "u-1"
    issuer.keys = [NEW]
    assert issuer.sign_in(NEW) == "u-1"
    with pytest.raises(NotAccepted, match="does not publish"):
        issuer.sign_in(OLD)
