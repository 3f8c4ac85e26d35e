"""How a process takes memory and file descriptors from the system."""

import resource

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
