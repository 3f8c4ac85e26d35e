"""Noticing, while uvicorn still waits for its requests, that this serving process is to end."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from types import FrameType


def on_stop_signal(callback: Callable[[], None]) -> None:
    """Call back on the event loop at SIGTERM or Ctrl-C. uvicorn's handlers still run, and it removes ours."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    earlier = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}

    def stop(number: int, frame: FrameType | None) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(callback)
        if callable(handler := earlier[signal.Signals(number)]):
            handler(number, frame)

    for number, handler in earlier.items():
        if callable(handler):
            signal.signal(number, stop)


def die_with_supervisor() -> None:
    """A worker that outlived a killed supervisor would hold the port, with nobody left to stop it."""
    if supervisor := multiprocessing.parent_process():
        asyncio.get_running_loop().add_reader(supervisor.sentinel, os._exit, 1)
