import json
import subprocess
import sys

import pytest

from decisis.http.keys import find, load_keys
from decisis.http.server import opened
from decisis.http.settings import HttpSettings
from decisis.tenants import Tenants
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.identity import hash_of

SECRET = "a-long-enough-s3cret=="
ENTRY = f'[[keys]]\ntenant = "north"\nhash = "{hash_of(SECRET.encode())}"\n'


def from_file(tmp_path, text):
    (tmp_path / "keys.toml").write_text(text)
    return load_keys(HttpSettings(api_keys_file=tmp_path / "keys.toml"))


def test_keys_come_from_the_environment_plain_or_hashed_and_only_hashes_are_kept(monkeypatch):
    monkeypatch.setenv("DECISIS_API_KEYS", f"north={SECRET}, south = {hash_of(b'other')},")
    settings = HttpSettings.load()
    keys = load_keys(settings)
    assert [find(keys, key).tenant for key in (SECRET.encode(), b"other")] == ["north", "south"]
    assert find(keys, keys[1].hash.encode()) is None
    assert SECRET not in repr((keys, settings))


def test_a_new_key_is_printed_with_an_entry_that_the_keys_file_takes(tmp_path):
    command = [sys.executable, "-m", "decisis", "serve", "--new-key", 'the "north"']
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    secret = done.stderr.split()[-1]
    key = find(from_file(tmp_path, f"version = 1\n{done.stdout}rate = 2"), secret.encode())
    assert (key.tenant, key.rate) == ('the "north"', 2) and secret not in done.stdout
    other = json.loads(subprocess.check_output([*command, "--json"]))
    assert other["hash"] == hash_of(other["key"].encode()) != key.hash


@pytest.mark.parametrize(
    "listed", [SECRET, " ", "north=", "north=s3cret", f"={SECRET}", "north=sha256:s3cret", f"a={SECRET},b={SECRET}"]
)
def test_a_bad_list_stops_the_start_without_repeating_a_key(listed):
    with pytest.raises(UsageError) as caught:
        load_keys(HttpSettings(api_keys=listed))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 1", "lists no key"),
        (ENTRY, "version"),
        (f"version = 2\n{ENTRY}", "version"),
        (f'version = 1\n{ENTRY}key = "{SECRET}"', "unknown field `key`"),
        (f'version = 1\n[[keys]]\ntenant = "north"\nhash = "{SECRET}"', "key 1: the hash"),
        (f"version = 1\n{ENTRY}rate = 0", "rate"),
        (SECRET, "line 1"),
    ],
)
def test_a_bad_file_stops_the_start_and_names_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        from_file(tmp_path, text)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example"])
def test_with_no_keys_any_host_but_loopback_is_refused(host):
    with pytest.raises(UsageError, match="loopback only"), opened(Settings(), HttpSettings(), Tenants(), host, 0):
        pass


def test_a_deadline_above_the_longest_turn_is_refused(monkeypatch):
    monkeypatch.setenv("DECISIS_HTTP_DEADLINE_MS", "8001")
    with pytest.raises(UsageError, match=r"DECISIS_HTTP_DEADLINE_MS.*8000"):
        HttpSettings.load()
