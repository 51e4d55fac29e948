"""Signing in at a real OpenID provider, or by a one-time link; sessions; and bearer tokens."""

import re
import socket
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from playwright.sync_api import expect

from decisis.operations.identity.logins import Logins
from infra.identity import provider as provider_module
from infra.identity.provider import Attempt, NotAccepted, Provider
from infra.identity.sessions import Person, Sessions
from infra.redis.client import connect
from infra.settings import IdentitySettings
from schemas.errors import Unavailable
from schemas.identity import trace_id
from tests.support.browser import check, tab
from tests.support.loopback import closed_address
from tests.support.pipeline import application, encoded, eventually
from tests.support.provider import AUDIENCE, SECRET, running_provider
from tests.support.rollouts import decisis
from tests.support.serving import serving
from tests.support.staff import sign_in_link, signed_in, staff

KEY = "key-of-north-0123456789"
ACCOUNTS = {
    "u-1": {"email": "kim@example.gov", "email_verified": True, "decisis_roles": ["reviewer:north", "admin"]},
    "u-2": {"email": "lee@example.gov", "email_verified": True, "groups": ["staff", "audit"]},
    "u-3": {"email": "kim@example.gov", "preferred_username": "kim@example.gov"},
}
ROLES = 'version = 1\n[[grants]]\nwhen = { groups = "audit" }\nroles = ["auditor"]\ntenants = ["*"]\n'


@pytest.fixture(scope="module")
def site(system, tmp_path_factory):
    """A second server of the system, which has a provider, a roles file and one API key."""
    (roles := tmp_path_factory.mktemp("roles") / "roles.toml").write_text(ROLES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, programs = f"http://127.0.0.1:{port}", {"reports": {"decisis_roles": ["auditor:north"]}}
    with ExitStack() as stack:
        provider = stack.enter_context(running_provider([f"{url}/console/callback"], ACCOUNTS, programs))
        identity = IdentitySettings(provider.issuer, "decisis", SECRET, oidc_audience=AUDIENCE, public_url=url)
        stack.enter_context(serving(system.settings, identity.replace(roles_file=roles), port, api_keys=f"north={KEY}"))
        yield SimpleNamespace(url=url, provider=provider, roles=roles, identity=identity)


def client_of(site, **options):
    return httpx.Client(base_url=site.url, timeout=60, trust_env=False, verify=False, **options)


def callback_for(client, address, account):
    """Signs in at the provider, and stops before the browser would return to Decisis."""
    form = client.get(address, follow_redirects=True)
    return client.get(client.post(form.url, data={"account": account}).headers["location"]).headers["location"]


@contextmanager
def signed_in_as(site, account, address="/console/login"):
    with client_of(site) as client:
        client.landed = client.get(callback_for(client, address, account))
        yield client


def test_a_shared_address_leads_through_the_provider_and_back_and_signing_out_ends_the_session(site, browser):
    with tab(browser, site.url) as page:
        page.goto("/console/reviews?program=snap-ny")
        assert page.url.startswith(site.provider.issuer)
        page.fill("[name=account]", "u-1")
        page.click("button")
        expect(page).to_have_url(f"{site.url}/console/reviews?program=snap-ny")
        expect(page.locator(".visitor")).to_contain_text("kim@example.gov")
        (cookie,) = [each for each in page.context.cookies() if each["name"].startswith("decisis_")]
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="sign out of your identity provider")).to_be_visible()
        check(page, "signed-out")
    with client_of(site, cookies={cookie["name"]: cookie["value"]}) as kept:
        assert kept.get("/v1/me").status_code == 401


@pytest.mark.parametrize(
    ("account", "name", "roles"),
    [
        ("u-1", "kim@example.gov", ["reviewer:north"]),
        ("u-2", "lee@example.gov", ["auditor:*"]),
        ("u-3", "kim@example.gov (u-3)", []),
    ],
)
def test_roles_come_from_a_claim_or_the_file_and_the_default_is_none(site, account, name, roles):
    with signed_in_as(site, account) as client:
        me = client.get("/v1/me").json()
        assert (me["name"], me["identity"], me["roles"]) == (name, "verified", roles)
        assert client.get("/console/reviews").status_code == (200 if roles else 403)


def test_a_role_that_is_taken_from_the_file_ends_in_an_open_session(site):
    with signed_in_as(site, "u-2") as client:
        try:
            for content in ("version = 1", ROLES + "[["):
                site.roles.write_text(content)
                assert client.get("/console/reviews").status_code == 403
        finally:
            site.roles.write_text(ROLES)
        assert client.get("/console/reviews").status_code == 200


def test_a_code_counts_once_and_only_in_the_browser_that_asked_for_it(site):
    with client_of(site) as first, client_of(site) as second:
        callback = callback_for(first, "/console/login", "u-1")
        assert second.get(callback).status_code == 401
        own_state = httpx.URL(second.get("/console/login").headers["location"]).params["state"]
        assert second.get(callback).status_code == 401
        refused = second.get(httpx.URL(callback).copy_set_param("state", own_state))  # only PKCE is left to refuse it
        assert refused.status_code == 401 and "invalid_grant" in refused.text
        assert second.get("/v1/me").status_code == 401
    with client_of(site) as client:
        callback, before = callback_for(client, "/console/login", "u-1"), httpx.Cookies(client.cookies)
        assert client.get(callback).status_code == 303
    with client_of(site, cookies=before) as again:
        assert "invalid_grant" in again.get(callback).text


def test_someone_whom_the_provider_declines_is_told_so(site):
    with signed_in_as(site, "nobody") as client:
        assert client.landed.status_code == 401 and "declined" in client.landed.text


@pytest.mark.parametrize(
    "elsewhere", ["http://127.0.0.1:1/", "//127.0.0.1:1/console/", "/\\127.0.0.1", "/console/\r\nX: y"]
)
def test_a_sign_in_returns_only_to_the_console(site, elsewhere):
    with signed_in_as(site, "u-1", httpx.URL("/console/login", params={"next": elsewhere})) as client:
        assert client.landed.headers["location"] == "/console/"


def test_a_client_with_no_secret_signs_in_and_a_token_of_another_attempt_does_not(site):
    provider = Provider(site.identity.replace(oidc_client_id="public", oidc_client_secret=None))
    attempt, callback = Attempt.new(), f"{site.url}/console/callback"

    def code():
        with client_of(site) as client:
            return httpx.URL(callback_for(client, provider.sign_in_address(attempt, callback), "u-2")).params["code"]

    assert provider.redeem(code(), attempt, callback)["groups"] == ["staff", "audit"]
    with pytest.raises(NotAccepted, match="another sign-in"):
        provider.redeem(code(), attempt._replace(nonce="other"), callback)


def test_a_program_has_the_roles_of_its_access_token_and_a_key_has_none(site):
    with client_of(site) as client:
        token = {"Authorization": f"Bearer {site.provider.access_token('reports')}"}
        me = client.get("/v1/me", headers=token).json()
        assert (me["name"], me["identity"], me["roles"]) == ("reports", "verified", ["auditor:north"])
        assert client.post("/v1/decisions", json=application("by-token"), headers=token).status_code == 403
        assert client.get("/v1/me", headers={"Authorization": f"Bearer {KEY}"}).json()["roles"] == ["upstream:north"]
        for headers in (token, {"X-API-Key": KEY}):
            assert client.get("/console/", headers=headers).headers["location"].startswith("/console/login")


def test_the_trail_says_verified_of_what_a_token_did_and_a_command_cannot_claim_it(site, system, tmp_path):
    token = site.provider.signed(sub="u-7", decisis_roles=["reviewer:vouched"])
    with client_of(site, headers={"Authorization": f"Bearer {token}"}) as client:
        for request_id in ("by-token", "by-command"):
            trace = client.post("/v1/decisions", json=application(request_id, document="A letter")).json()["trace_id"]
            eventually(lambda trace=trace: client.get(f"/v1/reviews/{trace}").is_success)
        ruling = {"verdict": "deny", "note": "No stub."}
        assert client.post(f"/v1/reviews/{trace_id('vouched', 'by-token')}/resolution", json=ruling).is_success
    for claim, code in (({"identity": "verified"}, 2), ({}, 0)):
        review = {"request_id": "by-command", "tenant": "vouched", "review": ruling | {"reviewer": "u-7"} | claim}
        (tmp_path / "review.json").write_bytes(encoded(review))
        ran = decisis("submit", tmp_path / "review.json", "--operators-topic", "--wait", settings=system.settings)
        assert ran.code == code, ran

    def rows(query):
        return [tuple(row.values()) for row in system.sql(f"{query} WHERE tenant = 'vouched' ORDER BY 1")]

    reviews = rows("SELECT request_id, reviewer, identity FROM reviews")
    assert reviews == [("by-command", "u-7", "asserted"), ("by-token", "u-7", "verified")]
    assert rows("SELECT action, operator, identity FROM operator_actions") == [("enter", "u-7", "verified")] * 2
    assert rows("SELECT DISTINCT reader, identity FROM access_log") == [("u-7", "verified")]


def test_a_token_that_is_not_the_providers_word_for_this_api_is_refused(site):
    signed, past = site.provider.signed, int(time.time()) - 60
    claims = jwt.decode(signed(), options={"verify_signature": False})
    wrong = [
        (signed(exp=past), "expired"),
        (signed(aud="decisis"), "audience"),
        (signed(iss="http://127.0.0.1:1"), "issuer"),
        (signed(exp=None), "MissingRequiredClaim"),
        (signed(sub=None), "MissingRequiredClaim"),
        (signed(sub=""), "nobody"),
        (signed(nbf=past + 3600), "Immature"),
        (signed(rsa.generate_private_key(65537, 2048)), "does not publish"),
        (jwt.encode(claims, site.provider.key, "RS256", {"kid": "two"}), "does not publish"),
        (jwt.encode(claims, None, "none"), "public key"),
        (jwt.encode(claims, SECRET, "HS256", {"kid": "one"}), "public key"),
        ("a.b.c", "not a valid JWT"),
        ("opaque", "not known"),
    ]
    with client_of(site) as client:
        assert client.get("/v1/me", headers={"Authorization": f"Bearer {signed()}"}).json()["roles"] == []
        for token, cause in wrong:
            answer = client.get("/v1/me", headers={"Authorization": f"Bearer {token}"})
            assert answer.status_code == 401 and cause in answer.json()["message"] and token not in answer.text


def test_the_providers_keys_are_read_again_for_an_unknown_one_but_not_for_each(site, monkeypatch):
    provider, asked = Provider(site.identity), []
    provider._http.event_hooks["request"] = [asked.append]
    unknown = jwt.encode({}, site.provider.key, "RS256", {"kid": "two"})
    for pause, requests in ((3600, 2), (3600, 2), (0, 4)):
        monkeypatch.setattr(provider_module, "_ASK_AGAIN_SECONDS", pause)
        with pytest.raises(NotAccepted):
            provider.bearer(unknown)
        assert len(asked) == requests


def test_a_provider_that_is_down_or_misnamed_is_an_outage_that_says_so(site):
    with closed_address() as closed:
        down = f"http://{closed}"
        for issuer, cause in ((down, "does not answer"), (f"{site.provider.issuer}/", "calls itself")):
            with pytest.raises(Unavailable, match=cause):
                Provider(site.identity.replace(oidc_issuer=issuer)).bearer(site.provider.signed())


def test_with_a_provider_there_is_no_anonymous_caller_and_no_link(site, system):
    with serving(system.settings, site.identity) as url, httpx.Client(trust_env=False, verify=False) as client:
        assert client.post(f"{url}/v1/decisions", json=application("nobody")).status_code == 401
        assert client.get(sign_in_link(url, system.settings, staff("admin"))).status_code == 401
    by_link = Sessions(system.settings, site.identity).open(Person({"sub": "kim", "roles": ["admin:*"]}, False))
    assert Logins(system.settings, site.identity).of_cookie(by_link, is_activity=True) is None


def test_over_tls_the_cookie_is_for_this_host_alone(site, system):
    with serving(system.settings, site.identity.replace(public_url="https://decisis.example")) as url:
        cookie = httpx.get(f"{url}/console/login", trust_env=False, verify=False).headers["set-cookie"]
    assert cookie.startswith("__Host-") and "; Secure" in cookie and "Path=/;" in cookie


def test_a_link_works_once_and_only_straight_from_this_machine(system, monkeypatch):
    monkeypatch.setattr("decisis.operations.identity.link.console_url", lambda *_: system.url)  # as `up` would have it
    command = ("console", "--role", "auditor:north", "--operator", "kim", "--json")
    link = decisis(*command, settings=system.settings).json()["url"]
    with client_of(system) as client:
        for headers in ({"X-Forwarded-For": "127.0.0.1"}, {"Host": "decisis.example"}):
            assert client.get(link, headers=headers).status_code == 401
        assert "decisis console" in client.get("/console/", follow_redirects=True).text
        assert client.get(link).status_code == 303
        me = client.get("/v1/me").json()
        assert (me["name"], me["identity"], me["roles"]) == ("kim", "asserted", ["auditor:north"])
        assert client.get(link).status_code == 401
        (secret,) = client.cookies.values()
    assert not list(connect(system.settings).scan_iter(f"*{secret}*"))


def test_a_post_without_its_sessions_token_does_nothing(system):
    with (
        signed_in(system.url, system.settings, staff("reviewer")) as client,
        signed_in(system.url, system.settings, staff("reviewer")) as other,
    ):
        own = client.headers.pop("X-CSRF-Token")
        for token in ({}, {"csrf_token": ""}, {"csrf_token": "é"}, {"csrf_token": other.headers["X-CSRF-Token"]}):
            assert client.post("/console/logout", data=token).status_code == 403
        assert client.post("/v1/decisions", headers={"X-CSRF-Token": "no"}).json()["reason_code"] == "FOREIGN_ORIGIN"
        assert re.search(rf'name="csrf_token" value="{own}"', client.get("/console/").text)
        assert client.post("/console/logout", data={"csrf_token": own}).status_code == 303
        assert client.post("/console/logout", data={"csrf_token": own}).status_code == 401


@pytest.mark.parametrize(("limit", "is_activity"), [("session_seconds", True), ("session_idle_seconds", False)])
def test_a_session_ends_by_age_however_busy_and_by_idleness_though_a_page_refreshes(system, limit, is_activity):
    sessions = Sessions(system.settings, IdentitySettings(**{limit: 0.3}))
    cookie = sessions.open(Person({}, False))
    eventually(lambda: sessions.find(cookie, is_activity=is_activity) is None)


def test_a_request_keeps_a_session_from_going_idle_unless_it_is_a_refresh(system):
    redis, pattern = connect(system.settings), f"{system.settings.namespace}:1:session:*"
    before = set(redis.scan_iter(pattern))
    with signed_in(system.url, system.settings, staff("auditor")) as client:
        (key,) = set(redis.scan_iter(pattern)) - before
        redis.expire(key, 600)
        assert client.get("/console/", headers={"X-Refresh": "1"}).is_success and redis.ttl(key) <= 600
        assert client.get("/console/").is_success and 600 < redis.ttl(key) <= 1800
