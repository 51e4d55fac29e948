import pytest

from decisis.operations.access import Actor
from decisis.operations.identity.link import console_link
from decisis.operations.identity.logins import Logins
from decisis.operations.identity.roles import Roles, texts_of
from infra.settings import IdentitySettings, Settings
from schemas.errors import UsageError

GRANT = '[[grants]]\nwhen = {{ {when} }}\nroles = ["{role}"]\ntenants = [{tenants}]\n'
PROVIDER = {"oidc_issuer": "https://login.example", "oidc_client_id": "c", "public_url": "https://decisis.example"}


def grant(when='sub = "u"', role="auditor", tenants='"north"'):
    return "version = 1\n" + GRANT.format(when=when, role=role, tenants=tenants)


@pytest.fixture
def roles(tmp_path):
    def of(claims, text="version = 1", encoding="utf-8", **settings):
        (tmp_path / "roles.toml").write_bytes(text.encode(encoding))
        return texts_of(Roles(IdentitySettings(roles_file=tmp_path / "roles.toml", **settings)).of(claims))

    return of


def test_a_claim_gives_only_a_staff_role_that_names_its_tenant(roles):
    others = ["admin", "admin:", "Admin:*", "host:*", "upstream:north", ":", 7, None, ["admin:*"]]
    assert roles({"decisis_roles": ["auditor:*", "author:a:b", *others]}) == ["auditor:*", "author:a:b"]
    assert roles({"decisis_roles": "reviewer:north"}) == ["reviewer:north"]
    assert roles({"roles": ["admin:*"], "decisis_roles": {"admin:*": True}}) == []


def test_the_claim_may_be_inside_another_or_have_dots_of_its_own(roles):
    for claims in ({"realm.roles": ["author:*"]}, {"realm": {"roles": ["author:*"]}}):
        assert roles(claims, oidc_roles_claim="realm.roles") == ["author:*"]
    assert roles({"realm": "author:*"}, oidc_roles_claim="realm.roles") == []


@pytest.mark.parametrize(
    ("when", "claims", "fits"),
    [
        ('email = "Kim@x.gov"', {"email": "kim@X.gov", "email_verified": True}, True),
        ('email = "kim@x.gov"', {"email": "kim@x.gov"}, False),
        ('email = "kim@x.gov"', {"email": "kim@x.gov", "email_verified": "false"}, False),
        ('email = "kim@x.gov"', {"email": "\N{KELVIN SIGN}im@x.gov", "email_verified": True}, False),
        ('groups = "audit"', {"groups": ["staff", "audit"]}, True),
        ('groups = "audit"', {"groups": "auditors"}, False),
        ('groups = "audit", sub = "u"', {"groups": ["audit"], "sub": "v"}, False),
    ],
)
def test_a_grant_needs_every_claim_that_it_names(roles, when, claims, fits):
    assert roles(claims, grant(when)) == ["auditor:north"] * fits


def test_a_file_as_windows_saves_it_gives_the_same_roles(roles):
    assert roles({"sub": "u"}, grant(tenants='"é", "*"').replace("\n", "\r\n"), "utf-8-sig") == [
        "auditor:*",
        "auditor:é",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "version"),
        (grant(when=""), r"grants\[0\].when"),
        (grant(when='email = ""'), r"grants\[0\].when"),
        (grant(when='preferred_username = "kim"'), "change their own"),
        (grant(role="host"), "not one of the roles"),
        (grant(tenants=""), r"grants\[0\].tenants"),
        (grant(tenants='"north "'), r"grants\[0\].tenants"),
        (grant().replace("tenants", "tenant"), "unknown field `tenant`"),
    ],
)
def test_a_wrong_file_stops_the_start_and_names_the_place(roles, text, cause):
    with pytest.raises(UsageError, match=cause):
        roles({}, text)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"oidc_issuer": None}, "ISSUER is not set"),
        ({"oidc_issuer": "http://login.example"}, "ISSUER must begin with https"),
        ({"oidc_issuer": "login.example"}, "ISSUER must begin with https"),
        ({"public_url": "http://decisis.example"}, "URL must begin with https"),
        ({"public_url": "https://decisis.example/console"}, "DECISIS_PUBLIC_URL"),
        ({"public_url": None}, "needs"),
        ({"oidc_audience": "c"}, "audience of its own"),
    ],
)
def test_settings_that_are_half_given_or_unsafe_stop_the_start(changes, cause):
    with pytest.raises(UsageError, match=cause):
        Logins(Settings(), IdentitySettings(**PROVIDER | changes))


def test_the_console_command_says_what_it_lacks_and_makes_no_link_past_a_provider(monkeypatch):
    for given, cause in ((["boss"], "The roles are"), (["host"], "The roles are"), (["auditor:north"], "decisis up")):
        with pytest.raises(UsageError, match=cause):
            console_link(Actor("kim"), Settings(), given)
    for name, value in IdentitySettings(**PROVIDER).variables().items():
        monkeypatch.setenv(name, value)
    assert console_link(Actor("kim"), Settings()) == "https://decisis.example/console/"
