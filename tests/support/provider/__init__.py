"""A real OpenID provider for the tests: npm's `oidc-provider`, which is certified, and here insists on PKCE."""

import hashlib
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from infra.local import software
from infra.local.files import locked
from tests.support.services import unavailable

AUDIENCE = "urn:decisis:api"
SECRET = "a secret: with+what%must be encoded"

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class RunningProvider:
    issuer: str
    key: rsa.RSAPrivateKey

    def access_token(self, program):
        """By the client credentials grant."""
        form = {"grant_type": "client_credentials", "resource": AUDIENCE}
        answer = httpx.post(f"{self.issuer}/token", data=form, auth=(program, "s"), trust_env=False, verify=False)
        return answer.json()["access_token"]

    def signed(self, key=None, **claims):
        """A token as the provider would sign it, for claims that it will not issue. `None` leaves one out."""
        claims = {"iss": self.issuer, "aud": AUDIENCE, "sub": "x", "exp": int(time.time()) + 600} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key or self.key, "RS256", {"kid": "one"})


@contextmanager
def running_provider(callbacks, accounts, programs):
    """It has the clients `decisis`, with `SECRET`, and `public`, with none. The other two map names to claims."""
    key = rsa.generate_private_key(65537, 2048)
    jwk = {name: value for name, value in RSAAlgorithm.to_jwk(key, as_dict=True).items() if name != "key_ops"}
    browsers = [
        {"client_id": "decisis", "client_secret": SECRET, "redirect_uris": callbacks},
        {"client_id": "public", "token_endpoint_auth_method": "none", "redirect_uris": callbacks},
    ]
    alone = {"client_secret": "s", "grant_types": ["client_credentials"], "response_types": []}
    given = {
        "accounts": accounts,
        "programs": programs,
        "clients": [*browsers, *({"client_id": name} | alone for name in programs)],
        "jwks": {"keys": [jwk | {"kid": "one"}]},
        "audience": AUDIENCE,
    }
    with subprocess.Popen(["node", _installed(), json.dumps(given)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield RunningProvider(next(line for line in process.stdout if line.startswith("issuer ")).split()[1], key)
        finally:
            process.kill()


def _installed():
    """Once for each version of these files, into the local stack's cache."""
    if not (shutil.which("node") and shutil.which("npm")):
        unavailable("Needs Node.js 20 or later, and npm, on PATH.")
    files = [_HERE / name for name in ("provider.js", "package.json", "package-lock.json")]
    folder = software.cache() / f"provider-{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]}"
    with locked(software.cache() / "provider.lock"):
        if not (folder / "installed").exists():
            folder.mkdir(exist_ok=True)
            for file in files:
                shutil.copy(file, folder)
            done = subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                unavailable(f"npm could not install oidc-provider: {done.stderr[-500:]}")
            (folder / "installed").touch()
    return folder / "provider.js"
