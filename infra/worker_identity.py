"""A worker's lasting identity on its machine."""

import errno
import fcntl
import itertools
import secrets
from contextlib import ExitStack
from pathlib import Path

from schemas.errors import Unavailable


class WorkerIdentity:
    """The first folder `<name>-<n>` that no living worker holds.

    A restarted worker gets its predecessor's folder, and with it the docket cache and the transactional id, which lets
    the broker end a crashed transaction at once. Nothing is lost without the folder; the start is only slower.
    """

    def __init__(self, parent: Path, name: str) -> None:
        try:
            self._claim(parent, name)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise Unavailable(f"The disk of {parent} is full. Free some space, and the worker starts.") from None

    def _claim(self, parent: Path, name: str) -> None:
        for number in itertools.count():
            self.folder = parent / f"{name}-{number}"
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with ExitStack() as held:
                file = held.enter_context((self.folder / "id").open("a+"))
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                file.seek(0)
                self.id = file.read()
                if not self.id:
                    self.id = secrets.token_hex(8)
                    file.write(self.id)
                    file.flush()
                self._held = held.pop_all()
                return

    def close(self) -> None:
        self._held.close()
