"""The OpenID Connect provider, if there is one."""

from collections.abc import Iterator
from contextlib import closing

from decisis.operations.doctor.findings import Finding, clock, ok, problem, unchecked
from decisis.operations.identity.logins import Logins
from infra.identity.provider import Attempt, NotAccepted, Provider
from infra.settings import IdentitySettings, Settings


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    if role not in (None, "serve"):
        return
    with closing(Logins(settings, IdentitySettings.load())) as logins:
        if (provider := logins.provider) is None:
            return
        if keys := provider.count_keys():
            yield ok("keys", f"{provider.issuer} publishes {keys}.")
        else:
            yield problem("keys", "It publishes no signing key.", "Have it sign tokens with RSA, ECDSA or EdDSA.")
        try:
            yield clock(provider.clock, step=1)
        except ValueError:
            yield unchecked("clock", "Its answers have no date.", "Set its clock by NTP.")
        yield _client(provider, logins.public_url)


def _client(provider: Provider, public_url: str) -> Finding:
    """A provider looks at the client before the code, so a code that it never issued shows whether it knows ours."""
    try:
        provider.redeem("decisis-doctor", Attempt.new(), f"{public_url}/console/callback")
    except NotAccepted as refusal:
        if "invalid_grant" in str(refusal):
            return ok("client", "It refused a made-up code, and not the client's id or secret.")
        if "_client" in str(refusal):
            mend = "Correct DECISIS_OIDC_CLIENT_ID and DECISIS_OIDC_CLIENT_SECRET, and allow the client the code flow."
            return problem("client", "It does not accept the client.", mend)
    return unchecked("client", "It does not say whether it accepts the client.", "Sign in to the console once.")
