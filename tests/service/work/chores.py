"""Operations for a child to run in tests."""

import os
import resource
import signal
import time


def wait_for(parent, gate, folder):
    while not gate.exists():
        time.sleep(0.02)


def spin_until(parent, gate, folder):
    while not gate.exists():
        pass


def announce(parent, cost, folder):
    """Answers with its niceness."""
    parent.afford(cost)
    return os.nice(0)


def meet_an_illegal_instruction(parent, folder):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGILL)


_KEPT = []


def take_memory(parent, megabytes, keeps, folder):
    """Fills the heap with small blocks, of which the last pins the others in place. Answers with its process id."""
    blocks = [b"x" * 100_000 for _ in range(10 * megabytes)]
    _KEPT.append(blocks if keeps else blocks[-1])
    return os.getpid()
