"""How a process takes memory and file descriptors from the system."""

import ctypes
import gc
import resource
import sys
from pathlib import Path

import numpy as np

_WANTED_FILES = 10_240  # The most that macOS gives. Many systems start a process with 1,024.
_SHARE_FOR_CONNECTIONS = 0.8  # The rest are for the registry, scratch files and children.


def most_connections() -> int:
    """Raise the limit on open files as far as is useful, and say how many connections it has room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return int(_SHARE_FOR_CONNECTIONS * max(soft, wanted))


def reuse_freed_memory() -> None:
    """Spare each request the page faults of mapping its buffers anew.

    Once glibc has seen a block of some size freed, it keeps smaller ones for reuse, up to twice that size in all
    (mallopt(3), M_MMAP_THRESHOLD). The block is never written to, so it costs nothing elsewhere.
    """
    np.empty(2**24, np.uint8)


def shrink_to(most_bytes: int) -> bool:
    """Whether this process holds no more than so much, if need be after giving back what it has freed."""
    if _held_bytes() <= most_bytes:
        return True
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)
    return _held_bytes() <= most_bytes


def _held_bytes() -> int:
    """The resident memory on Linux, and elsewhere its peak so far."""
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    except OSError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1_024)
