"""How a process takes memory from the system."""

import numpy as np


def reuse_freed_memory() -> None:
    """Spare each request the page faults of mapping its buffers anew.

    Once glibc has seen a block of some size freed, it keeps smaller ones for reuse, up to twice that size in all
    (mallopt(3), M_MMAP_THRESHOLD). The block is never written to, so it costs nothing elsewhere.
    """
    np.empty(2**24, np.uint8)
