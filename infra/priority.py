"""Letting other processes have the CPU first. It costs nothing while a core is free."""

import os
from contextlib import suppress
from pathlib import Path

_NICENESS = 5


def give_way() -> None:
    """Call it before starting threads, which inherit it."""
    niceness = os.nice(_NICENESS)
    if os.getsid(0) == os.getpid():  # Linux may share the CPU among sessions first, and this one is ours alone
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness))
