"""Threads for array work. Each thread takes whole blocks, so BLAS is held to one thread of its own."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from models.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(8, usable_cores())  # Beyond eight, memory is the limit.
_LONG_COLUMN = 50_000  # On shorter ones, threads spend longer waiting for the GIL than they save.
_NAME = "oddsmith-blocks"


@functools.cache
def _pool() -> ThreadPoolExecutor:
    import threadpoolctl

    threadpoolctl.threadpool_limits(1, user_api="blas")
    return ThreadPoolExecutor(THREADS, thread_name_prefix=_NAME)


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on several threads: in order, and never far ahead of the reader."""
    if len(items) < 2 or THREADS < 2 or threading.current_thread().name.startswith(_NAME):
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_pool().submit(function, item))
        if len(running) > 2 * THREADS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def by_column(function: Callable[[Item], Result], columns: Sequence[Item], rows: int) -> Iterator[Result]:
    """`map` over columns, on threads if they are long enough to gain by it."""
    return in_threads(function, columns) if rows >= _LONG_COLUMN else map(function, columns)


def spans(length: int, most: int) -> list[slice]:
    """`range(length)` cut into nearly equal slices of at most `most`."""
    count = -(-length // max(most, 1))
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]
