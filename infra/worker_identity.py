"""A worker's lasting identity on its machine."""

import fcntl
import itertools
import secrets
from pathlib import Path


class WorkerIdentity:
    """The first folder `<name>-<n>` that no living worker holds.

    A restarted worker gets its predecessor's folder, and with it the docket cache and the transactional id, which lets
    the broker end a crashed transaction at once. Nothing is lost without the folder; the start is only slower.
    """

    def __init__(self, parent: Path, name: str) -> None:
        for number in itertools.count():
            self.folder = parent / f"{name}-{number}"
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = (self.folder / "id").open("a+")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                self._file.close()
        self._file.seek(0)
        self.id = self._file.read()
        if not self.id:
            self.id = secrets.token_hex(8)
            self._file.write(self.id)
            self._file.flush()

    def close(self) -> None:
        self._file.close()
