import shlex
import subprocess

import pytest

from decisis.operations.audit.keys import KeyFiles
from decisis.operations.doctor import identity, keys
from infra.settings import Settings
from tests.support.doctor import commands, faults
from tests.support.provider import SECRET, running_provider


@pytest.fixture
def here(tmp_path):
    (tmp_path / "a home").mkdir()
    settings = Settings(home=tmp_path / "a home")
    KeyFiles.of(settings.home).generate()
    return settings


def test_a_key_that_others_may_read_is_a_problem_until_the_advice_is_followed(here, tmp_path, monkeypatch):
    assert faults(keys.findings, here) == {}
    files, secret = KeyFiles.of(here.home), tmp_path / "secret"
    secret.write_text("s3cret")
    monkeypatch.setenv("DECISIS_MCP_KEY_FILE", str(secret))
    files.signing.chmod(0o644), files.public.chmod(0o666), secret.chmod(0o644)
    advice = [faults(keys.findings, here, level=level)["file modes"] for level in ("problem", "warning")]
    assert [len(commands(each)) for each in advice] == [2, 1]
    for command in commands(" ".join(advice)):
        subprocess.run(shlex.split(command), check=True)
    assert faults(keys.findings, here) == faults(keys.findings, here, level="warning") == {}


def test_a_signing_key_must_be_one_and_have_its_public_half(here, tmp_path):
    files, other = KeyFiles.of(here.home), KeyFiles.of(tmp_path / "other")
    other.generate()
    files.public.write_bytes(other.public.read_bytes())
    assert "lacks the public half" in faults(keys.findings, here)["signing key"]
    files.signing.write_text("s3cret")
    found = faults(keys.findings, here)["signing key"]
    assert "not an unencrypted Ed25519" in found and "s3cret" not in found
    assert faults(keys.findings, here, "parse") == {}


@pytest.mark.parametrize(
    ("variable", "check", "right"),
    [
        ("BACKUP_KEY_FILE", "backup key", "ab" * 32),
        ("API_KEYS_FILE", "API keys", f'version = 1\n[[keys]]\ntenant = "default"\nhash = "sha256:{"0" * 64}"'),
        ("TENANTS_FILE", "tenants", "version = 1"),
        ("SOURCES_FILE", "sources", "version = 1"),
    ],
)
def test_a_file_that_is_missing_or_wrong_is_a_problem(here, tmp_path, monkeypatch, variable, check, right):
    path = tmp_path / "given"
    monkeypatch.setenv(f"DECISIS_{variable}", str(path))
    assert check in faults(keys.findings, here)
    path.touch(0o600), path.write_text("s3cret")
    assert check in (found := faults(keys.findings, here)) and "s3cret" not in str(found)
    path.write_text(right)
    assert faults(keys.findings, here) == {}


def test_an_api_key_of_a_tenant_that_is_not_listed_is_a_problem(here, tmp_path, monkeypatch):
    (tmp_path / "tenants.toml").write_text("version = 1\nclosed = true\n[tenants.albany]")
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(tmp_path / "tenants.toml"))
    monkeypatch.setenv("DECISIS_API_KEYS", f"albnay={'s3cret' * 4}")
    assert "albnay" in (found := faults(keys.findings, here)["API keys"]) and "s3cret" not in found


def test_a_real_provider_is_asked_for_its_keys_its_time_and_our_client(here, monkeypatch, local_software):
    assert list(identity.findings(here, None)) == []
    with running_provider(["http://127.0.0.1:1/console/callback"], {}, {}) as provider:
        given = {"OIDC_ISSUER": provider.issuer, "OIDC_CLIENT_ID": "decisis", "OIDC_CLIENT_SECRET": SECRET}
        for name, value in (given | {"PUBLIC_URL": "http://127.0.0.1:1"}).items():
            monkeypatch.setenv(f"DECISIS_{name}", value)
        assert {row.check: row.level for row in identity.findings(here, None)} == dict.fromkeys(
            ("keys", "clock", "client"), "ok"
        )
        monkeypatch.setenv("DECISIS_OIDC_CLIENT_SECRET", "s3cret")
        assert list(faults(identity.findings, here)) == ["client"]
        monkeypatch.setenv("DECISIS_OIDC_ISSUER", provider.issuer.replace("://", "://me:s3cret@"))
        assert "exactly that" in faults(identity.findings, here)["answer"]
    assert "does not answer" in (found := faults(identity.findings, here)["answer"]) and "s3cret" not in found
