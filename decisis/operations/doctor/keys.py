"""The keys and other files on this machine."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from decisis.operations.audit.checkpoints import latest, refuse_lost_key
from decisis.operations.audit.keys import KeyFiles, key_id
from decisis.operations.backup.encryption import Cipher
from decisis.operations.doctor.findings import Finding, attempt, ok, or_else, problem, warning
from decisis.runtime.api_keys import Keys
from decisis.runtime.wiring import LocalPorts
from infra import gateway
from infra.clickhouse.store import Store
from infra.settings import HttpSettings, IdentitySettings, KeySettings, Places, Settings
from infra.variables import SECRET_FILES
from schemas.errors import UsageError

_SIGNERS = (None, "sweeper")
_CALLERS_OF_SOURCES = (None, "rule-evaluate", "fused", "interactive")


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    files, places = KeyFiles.of(settings.home), Places.load()
    if role in _SIGNERS and os.path.exists(files.signing):
        mend = "Restore both files, for this user to read. If the key is lost, run `decisis audit key --rotate`."
        yield attempt("signing key", lambda: _signing_key(files), mend)
    elif role in _SIGNERS and not _can_be_made(files.signing):
        found = f"There is no {files.signing}, and the sweeper cannot make it."
        yield problem("signing key", found, "Let this user write to its folder, or set DECISIS_SIGNING_KEY_FILE.")
    if KeySettings.load().backup_key_file:
        yield attempt("backup key", _backup_key, "Restore the key, or point DECISIS_BACKUP_KEY_FILE at it.")
    if places.tenants_file:
        yield attempt("tenants", _tenants, "Correct the file that DECISIS_TENANTS_FILE names. See docs/tenants.md.")
    if places.sources_file and role in _CALLERS_OF_SOURCES:
        yield attempt("sources", _sources, "Correct the file that DECISIS_SOURCES_FILE names. See docs/gateway.md.")
    if role in (None, "serve"):
        yield attempt("API keys", _api_keys, "Correct DECISIS_API_KEYS or DECISIS_API_KEYS_FILE. See docs/http.md.")
    yield from or_else(_modes(settings, files), ok("file modes", "No key or secret is open to other users."))


def checkpoint_findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    """Whether the keys are those of the trail. It needs ClickHouse's tables."""
    files = KeyFiles.of(settings.home)

    def match() -> str:
        last = latest(Store.auditor(settings))
        refuse_lost_key(files, last)
        if last is None:
            return "None is signed yet. The sweeper makes a key if it has none."
        if not last.is_signed_by(files.public_keys()):
            raise UsageError(f"The last one, signed with key {last.key_id}, fits no key in {files.public}.")
        return f"The last one is signed with key {last.key_id}, which is here."

    if role in _SIGNERS:
        mend = "Restore this system's keys from their backup. On a machine with no sweeper, give --role."
        yield attempt("checkpoints", match, mend)


def _signing_key(files: KeyFiles) -> str:
    signer = key_id(files.signing_key().public_key())
    if signer not in files.public_keys():
        raise UsageError(f"{files.public} lacks the public half of {files.signing}, so no checkpoint would verify.")
    return f"Key {signer}, with its public half."


def _can_be_made(path: Path) -> bool:
    return os.access(next(each for each in path.absolute().parents if os.path.exists(each)), os.W_OK | os.X_OK)


def _backup_key() -> str:
    cipher = Cipher.for_new_backup()
    assert cipher is not None
    return f"Key {cipher.encryption.key_id}."


def _tenants() -> str:
    _ = LocalPorts().tenants
    return "The file is sound."


def _sources() -> str:
    with closing(gateway.from_environment()):
        return "The file is sound, and its secrets are set. No source was called."


def _api_keys() -> str:
    keys, ports = Keys(HttpSettings.load()).current(), LocalPorts()
    tenants = sorted({key.tenant for key in keys})
    for tenant in tenants:
        ports.check_tenant(tenant)
    return (
        f"{len(keys)}, for {', '.join(tenants)}."
        if keys
        else "None is set, so no upstream system can log in to `serve`."
    )


def _modes(settings: Settings, files: KeyFiles) -> Iterator[Finding]:
    """A group may have them, since that is how a container's user gets a mounted secret."""
    for path in (files.signing, KeySettings.load().backup_key_file, settings.kafka_key_file):
        if path and _is_open(path, stat.S_IROTH | stat.S_IWOTH):
            yield problem("file modes", f"Any user may read or change the key {path}.", _chmod("o-rw", path))
    for path in (files.public, HttpSettings.load().api_keys_file, IdentitySettings.load().roles_file):
        if path and _is_open(path, stat.S_IWOTH):
            yield problem("file modes", f"Any user may add to {path}.", _chmod("o-w", path))
    for name in sorted(SECRET_FILES & os.environ.keys()):
        if _is_open(path := Path(os.environ[name].strip()).expanduser(), stat.S_IROTH | stat.S_IWOTH):
            yield warning("file modes", f"Any user may read or change the secret of {name}.", _chmod("o-rw", path))


def _is_open(path: Path, bits: int) -> bool:
    return os.path.isfile(path) and bool(path.stat().st_mode & bits)


def _chmod(change: str, path: Path) -> str:
    return f"Run `chmod {change} {shlex.quote(str(path))}`."
