"""Without these every image is a fresh mapping, and page faults cost more than the copies."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """For our own processes. The library does not set its host's allocator."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 128 << 20)


@cache
def widen_heap() -> None:
    """For any process: glibc keeps twice the largest block under 32 MiB that it has seen freed."""
    bytes(31 << 20)  # fresh pages that are never touched
