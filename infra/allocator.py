"""Has glibc keep the memory of one batch for the next. Giving it back and faulting it in again costs CPU."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Does nothing with another C library."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        for option, mebibytes in ((_M_TRIM_THRESHOLD, 64), (_M_TOP_PAD, 16), (_M_MMAP_THRESHOLD, 32)):
            libc.mallopt(option, mebibytes << 20)
