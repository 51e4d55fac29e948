"""What a home remembers from one start to the next: its ports, its passwords and the size of its Kafka cluster."""

import base64
import secrets
import socket
import threading
from pathlib import Path

import msgspec

from infra.local.files import write_private
from schemas.errors import UsageError

HOST = "127.0.0.1"
FORMAT = 1

_PORTS = range(20_000, 32_000)
"""Below the range that outgoing connections draw from, so that a stopped service's port stays free."""

_CHANGING = threading.Lock()
"""Services start in threads, and each may add to the file."""


class _Stored(msgspec.Struct):
    format: int
    cluster_id: str
    brokers: int | None = None
    ports: dict[str, int] = {}
    passwords: dict[str, str] = {}


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


class State:
    """Each value is made when first asked for. Nothing is cached, since another command may have changed the file."""

    def __init__(self, home: Path) -> None:
        self._path = home / "stack.json"

    def port(self, name: str) -> int:
        return self._read().ports.get(name) or self.claim_port(name)

    def claim_port(self, name: str) -> int:
        """For a service that is not running: its last port, or a new one if something else has taken that."""
        with _CHANGING:
            stored = self._read()
            if name not in stored.ports or not is_free(stored.ports[name]):
                candidates = secrets.SystemRandom().sample(_PORTS, 500)
                port = next((p for p in candidates if p not in stored.ports.values() and is_free(p)), None)
                if port is None:
                    raise OSError(f"No port from {_PORTS.start} to {_PORTS.stop - 1} is free on {HOST}.")
                stored.ports[name] = port
                self._write(stored)
            return stored.ports[name]

    def password(self, name: str) -> str:
        with _CHANGING:
            stored = self._read()
            if name not in stored.passwords:
                stored.passwords[name] = secrets.token_hex(16)
                self._write(stored)
            return stored.passwords[name]

    @property
    def brokers(self) -> int | None:
        return self._read().brokers

    def cluster_id(self, brokers: int) -> str:
        """Also fixes the number of brokers, which Kafka's controller quorum cannot change later."""
        with _CHANGING:
            stored = self._read()
            if stored.brokers is None:
                stored.brokers = brokers
                self._write(stored)
            return stored.cluster_id

    def _read(self) -> _Stored:
        try:
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
        except FileNotFoundError:
            return _Stored(FORMAT, base64.urlsafe_b64encode(secrets.token_bytes(16)).decode().rstrip("="))
        except msgspec.DecodeError as error:
            raise UsageError(f"{self._path} is damaged ({error}). Restore it from a backup.") from None
        if stored.format != FORMAT:
            raise UsageError(f"{self._path} has format {stored.format}, from a newer Decisis. Upgrade this one.")
        return stored

    def _write(self, stored: _Stored) -> None:
        write_private(self._path, msgspec.json.format(msgspec.json.encode(stored)) + b"\n")
