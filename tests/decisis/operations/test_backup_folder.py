"""A backup's files, encrypted or not. No server is used."""

import gzip
import hashlib
import json
import random
from datetime import UTC, datetime

import pytest

from decisis.operations.backup.folder import CONTROL, TABLES, Folder, Manifest
from schemas.errors import UsageError

LINES = [b"case-77 " + random.Random(n).randbytes(20_000).hex().encode() for n in range(12)]


@pytest.fixture
def key(tmp_path, monkeypatch):
    (path := tmp_path / "backup.key").write_text("1f" * 32 + "\r\n")
    monkeypatch.setenv("DECISIS_BACKUP_KEY_FILE", str(path))
    return path


def written(path):
    folder = Folder(path)
    folder.create()
    parts = {name: folder.write(name, LINES if name == "trace_log" else []) for name in (*TABLES, CONTROL)}
    folder.seal(Manifest("decisis", datetime.now(UTC), 1, [], parts, folder.encryption))
    return path


def opened(path):
    folder = Folder(path)
    folder.checked()
    return list(folder.read("trace_log"))


def test_an_unencrypted_backup_is_gzip_and_opens_where_a_key_is_set(tmp_path, request):
    path = written(tmp_path / "plain")
    assert gzip.decompress((path / "trace_log.jsonl.gz").read_bytes()).splitlines() == LINES
    request.getfixturevalue("key")
    assert opened(path) == LINES


def test_an_encrypted_backup_opens_only_with_its_key(tmp_path, key, monkeypatch):
    path = written(tmp_path / "sealed")
    assert opened(path) == LINES
    assert {file.suffix for file in path.iterdir()} == {".enc", ".json"}
    with pytest.raises(gzip.BadGzipFile):
        gzip.decompress((path / "trace_log.jsonl.gz.enc").read_bytes())
    for text, said in (("2e" * 32, "needs the key"), ("correct horse", "64 random hex digits")):
        key.write_text(text)
        with pytest.raises(UsageError, match=said):
            opened(path)
    monkeypatch.delenv("DECISIS_BACKUP_KEY_FILE")
    with pytest.raises(UsageError, match="Set DECISIS_BACKUP_KEY_FILE"):
        opened(path)


@pytest.mark.parametrize("damage", ["changed", "cut", "another part", "another backup"])
def test_a_part_that_was_tampered_with_is_refused_even_if_the_manifest_agrees(tmp_path, key, damage):
    path = written(tmp_path / "sealed")
    part = path / "trace_log.jsonl.gz.enc"
    whole = part.read_bytes()
    part.write_bytes(
        {
            "changed": whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:],
            "cut": whole[: 56 + 2 * (16 * 1024 + 16)],
            "another part": (path / "control.jsonl.gz.enc").read_bytes(),
            "another backup": (written(tmp_path / "other") / part.name).read_bytes(),
        }[damage]
    )
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["parts"]["trace_log"]["sha256"] = hashlib.sha256(part.read_bytes()).hexdigest()
    (path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UsageError, match="Nothing was restored"):
        Folder(path).checked()
