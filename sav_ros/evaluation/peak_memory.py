"""This process's peak resident memory, as Linux records it."""

import ctypes
from contextlib import suppress
from math import nan
from pathlib import Path


def restart_peak_memory() -> float:
    """Reset Linux's record of peak resident memory, and return it in MB; NaN elsewhere."""
    with suppress(OSError, AttributeError):
        # Otherwise a method would use, unseen, the heap that the one before it freed.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return peak_memory()
    return nan


def peak_memory() -> float:
    """In MB, since the last restart."""
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return nan
