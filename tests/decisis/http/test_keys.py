import asyncio
import json
import os
import subprocess
import sys

import pytest
from starlette.requests import Request
from structlog.testing import capture_logs

from decisis.http.credentials import Credentials
from decisis.http.problems import Problem
from decisis.http.request_guard import RequestGuard
from decisis.http.server import opened
from decisis.operations.identity.logins import Logins
from decisis.runtime.api_keys import Keys, find
from decisis.runtime.tenants import Tenants
from infra.settings import HttpSettings, IdentitySettings, Settings
from schemas.errors import UsageError
from schemas.identity import hash_of
from tests.support.rollouts import decisis

SECRET = "a-long-enough-s3cret=="
ENTRY = f'[[keys]]\ntenant = "north"\nhash = "{hash_of(SECRET.encode())}"\n'


def from_file(tmp_path, text):
    (tmp_path / "keys.toml").write_text(text)
    return Keys(HttpSettings(api_keys_file=tmp_path / "keys.toml")).current()


def test_keys_come_from_the_environment_plain_or_hashed_and_only_hashes_are_kept(monkeypatch):
    monkeypatch.setenv("DECISIS_API_KEYS", f"north={SECRET}, south = {hash_of(b'other')},")
    settings = HttpSettings.load()
    keys = Keys(settings).current()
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
        Keys(HttpSettings(api_keys=listed))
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


OTHER = "another-long-s3cret=="
SOUTH = f'[[keys]]\ntenant = "south"\nhash = "{hash_of(OTHER.encode())}"\n'


def door_with(path, text, **options):
    path.write_text(text)
    settings = HttpSettings(api_keys_file=path, **options)
    return RequestGuard(Credentials(Keys(settings), Logins(Settings(), IdentitySettings())), settings)


def admitted(guard, secret="", *more):
    """The caller's tenant, or the status of the refusal. The request is one that a server with no keys would take."""
    headers = [(b"host", b"localhost"), (b"x-api-key", secret.encode()), *more]
    try:
        return asyncio.run(guard.admit(Request({"type": "http", "method": "GET", "headers": headers}))).tenant
    except Problem as problem:
        return problem.response().status_code


def test_a_change_of_the_file_holds_from_the_next_request_even_with_the_same_size_and_date(tmp_path):
    path = tmp_path / "keys.toml"
    guard = door_with(path, f"version = 1\n{ENTRY}")
    assert (admitted(guard, SECRET), admitted(guard, OTHER)) == ("north", 401)
    before = path.stat()
    path.write_text(f"version = 1\n{SOUTH}")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (admitted(guard, SECRET), admitted(guard, OTHER)) == (401, "south")


@pytest.mark.parametrize("content", [None, b"", b"version = 1", b"\xff\xfe", f"version = 1\n{ENTRY}[[keys".encode()])
@pytest.mark.parametrize("listed", [None, f"south={OTHER}"])
def test_a_file_that_goes_bad_admits_none_of_its_keys_and_no_stranger_until_it_is_mended(tmp_path, content, listed):
    path = tmp_path / "keys.toml"
    guard = door_with(path, f"version = 1\n{ENTRY}", api_keys=listed)
    path.unlink() if content is None else path.write_bytes(content)
    with capture_logs() as lines:
        assert [admitted(guard, each) for each in (SECRET, "", OTHER)] == [401, 401, "south" if listed else 401]
    assert len(lines) == 1 and str(path) in lines[0]["cause"]
    path.write_text(f"version = 1\n{ENTRY}")
    assert admitted(guard, SECRET) == "north"


def test_another_keys_change_gives_a_caller_no_new_allowance(tmp_path):
    path = tmp_path / "keys.toml"
    guard = door_with(path, f"version = 1\n{ENTRY}", http_rate=0.001, http_burst=1)
    assert admitted(guard, SECRET) == "north"
    path.write_text(f"version = 1\n{ENTRY}{SOUTH}")
    assert (admitted(guard, SECRET), admitted(guard, OTHER)) == (429, "south")


def test_keys_that_come_through_a_pipe_are_kept():
    ours, theirs = os.pipe()
    with open(ours), open(theirs, "w") as writer:
        writer.write(f"version = 1\n{ENTRY}")
        writer.close()
        assert find(Keys(HttpSettings(api_keys_file=f"/dev/fd/{ours}")).current(), SECRET.encode())


@pytest.mark.parametrize("header", [b"forwarded", b"via", b"x-forwarded-for", b"x-real-ip"])
def test_only_a_server_with_keys_answers_through_a_proxy(tmp_path, header):
    keyless, proxied = (
        RequestGuard(Credentials(Keys(HttpSettings()), Logins(Settings(), IdentitySettings())), HttpSettings()),
        (header, b"elsewhere"),
    )
    assert (admitted(keyless), admitted(keyless, "", proxied)) == (None, 403)
    assert admitted(door_with(tmp_path / "keys.toml", f"version = 1\n{ENTRY}"), SECRET, proxied) == "north"


def test_a_server_that_takes_no_anonymous_caller_refuses_one_though_it_has_no_keys():
    credentials = Credentials(Keys(HttpSettings()), Logins(Settings(), IdentitySettings()), anonymous=False)
    assert [admitted(RequestGuard(credentials, HttpSettings()), each) for each in ("", SECRET)] == [401, 401]


def test_no_key_is_made_for_another_spelling_of_a_tenant(monkeypatch):
    monkeypatch.setenv("DECISIS_API_KEYS", f"north={SECRET}")
    refused = decisis("serve", "--new-key", "North")
    assert (refused.code, refused.out) == (1, "") and "north" in refused.err
