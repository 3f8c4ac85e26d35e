"""A low-priority process that runs one operation at a time for its parent, and dies with it."""

import contextlib
import functools
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any

from models.arrays import Floats
from models.errors import OddsmithError
from models.reading import Reading
from models.storage.state import from_state
from service.errors import explained
from service.monitoring import logs
from service.monitoring.tally import Tally
from service.registry.catalog import Loaded
from service.registry.store import Store, open_store
from service.registry.traffic import refusal_tally, tally_of
from service.settings import Settings
from service.work import channel
from service.work.host import OutgrownError
from service.work.process import reuse_freed_memory, shrink_to

_RETIRE_ABOVE_BYTES = 600_000_000
"""Allocators may keep what they once took. A new process takes a second to start, so this leaves room for what polars
still holds after a large file, and frees by itself a moment later."""
_PROGRESS_SECONDS = 0.1
_COST_OF_A_SECOND = 3e9  # Multiplications.


class Parent:
    """The `Host` in a child: what an operation there knows of, and may ask of, the serving process."""

    def __init__(self, connection: socket.socket, settings: Settings) -> None:
        self._connection, self.settings = connection, settings
        self._loaded: Loaded | None = None
        self._reported = ("", 0.0)
        self._tally: Tally | None = None
        self.cpu_seconds: float | None = None
        """What the running operation may use, if its turn is for short work only."""

    @functools.cached_property
    def store(self) -> Store:
        return open_store(self.settings.registry)

    def ask(self, question: str, *arguments: Any) -> Any:
        channel.send(self._connection, channel.Message(question, arguments, wants_answer=True))
        answer = channel.receive(self._connection)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def tell(self, subject: str, *arguments: Any) -> None:
        """As `ask`, without waiting to be heard."""
        channel.send(self._connection, channel.Message(subject, arguments, wants_answer=False))

    def model(self, ref: str) -> Loaded:
        """The model that the parent would score with now."""
        version, state = self.ask("model", ref, self._loaded and self._loaded.version.saved.file)
        if state is not None or self._loaded is None:
            self._loaded = Loaded(version, from_state(state))
        return self._loaded

    def afford(self, cost: float) -> None:
        if self.cpu_seconds is not None and cost > self.cpu_seconds * _COST_OF_A_SECOND:
            raise OutgrownError

    def count(
        self, loaded: Loaded, reading: Reading, probabilities: Floats, threshold: float | None, watch: bool
    ) -> None:
        self._add(tally_of(loaded, reading, probabilities, threshold, drift=watch and self.settings.drift))

    def count_refused(self, loaded: Loaded, rows: int) -> None:
        self._add(refusal_tally(loaded, rows))

    def _add(self, tally: Tally) -> None:
        self._tally = tally if self._tally is None else self._tally + tally

    def report_counts(self) -> None:
        if self._tally is not None:
            self.ask("counted", self._tally)
        self._tally = None

    def progress(self, stage: str, share: float) -> None:
        if stage != self._reported[0] or time.monotonic() > self._reported[1] + _PROGRESS_SECONDS:
            self._reported = stage, time.monotonic()
            self.tell("progress", stage, share)


def serve(connection: socket.socket) -> None:
    settings = channel.receive(connection)
    logs.configure(settings.log_level)
    parent = Parent(connection, settings)
    while True:
        operation, arguments, parent.cpu_seconds = channel.receive(connection)
        signal.setitimer(signal.ITIMER_PROF, parent.cpu_seconds or 0)  # SIGPROF ends us, even within native code.
        try:
            outcome = operation(parent, *arguments)
        except OutgrownError as error:
            outcome = error.with_traceback(None)
        except BaseException as error:  # A panic in a native library is no Exception.
            outcome = explained(error).with_traceback(None)
        signal.setitimer(signal.ITIMER_PROF, 0)
        parent.report_counts()
        shaken = isinstance(outcome, OddsmithError) and outcome.code in ("out_of_memory", "internal_error")
        del operation, arguments
        parent.tell("done", outcome, shaken or not shrink_to(_RETIRE_ABOVE_BYTES))
        del outcome


def _silence_native_code() -> None:
    """Native libraries write to the standard descriptors, and their panics may quote data. Our log keeps a copy."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


def _die_with_parent() -> None:
    os.read(0, 1)  # The parent never writes here, so this returns when its end closes.
    os._exit(1)


def main() -> None:
    _silence_native_code()
    reuse_freed_memory()
    with contextlib.suppress(OSError):  # When memory runs out, Linux takes this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with contextlib.suppress(ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
