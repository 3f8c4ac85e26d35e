"""Child processes for whatever is too long for the event loop. They are kept warm, and can be killed."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from models.errors import InvalidInputError, OddsmithError
from models.parallel import THREADS
from models.storage.state import to_state
from service.errors import UnavailableError
from service.registry.catalog import Catalog
from service.settings import Settings
from service.work import channel
from service.work.host import OutgrownError

Result = TypeVar("Result")
Answers = Mapping[str, Callable[..., Awaitable[Any]]]

_KEPT_IDLE = max(2, THREADS) + 1  # One for each turn that `placement` gives out.
_IDLE_SECONDS = 600
_NICENESS = 5  # Beside a busy process a child then gets a quarter of a core. At 19 it would get a seventieth.
_START = f"import os; os.nice({_NICENESS}); from service.work.child import main; main()"


class _Child:
    def __init__(self) -> None:
        self.connection, theirs = socket.socketpair()
        self.connection.setblocking(False)
        environment = {
            name: value for name, value in os.environ.items() if not name.endswith(("API_KEY", "SCORING_KEY"))
        }
        environment |= {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with theirs:  # In a group of its own, so that Ctrl-C lets it drain.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                process_group=0,
                env=environment,
            )
        self.last_operation = ""
        self.expiry: asyncio.TimerHandle | None = None

    def end(self) -> int:
        """Kill the process if it lives, and wait for it."""
        self.process.kill()
        self.process.communicate()
        return self.process.returncode


class Pool:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        self._idle: list[_Child] = []
        self._ending: set[asyncio.Future[int]] = set()

    async def run_now(
        self,
        operation: Callable[..., Result],
        arguments: tuple[Any, ...],
        answers: Answers,
        cpu_seconds: float | None = None,
    ) -> Result:
        """Run `operation(parent, *arguments)` in a child. Cancelling this kills the child.

        `answers` serve the child's questions. Work that needs more than `cpu_seconds` raises OutgrownError.
        """
        child = self._take(operation.__module__)
        is_new, child = child is None, child or _Child()
        answers = {"model": self._model, **answers}
        try:
            if is_new:
                await channel.send_async(child.connection, self._settings)
            await channel.send_async(child.connection, (operation, arguments, cpu_seconds))
            while (message := await channel.receive_async(child.connection)).subject != "done":
                try:
                    answer = await answers[message.subject](*message.arguments)
                except OddsmithError as error:
                    answer = error
                if message.wants_answer:
                    await channel.send_async(child.connection, answer)
        except ConnectionError:
            raise _died(await self._end(child)) from None
        except BaseException:
            await asyncio.shield(self._end(child))
            raise
        outcome, retire = message.arguments
        child.last_operation = operation.__module__
        self._release(child, retire)
        if isinstance(outcome, Exception):
            raise outcome
        result: Result = outcome
        return result

    async def close(self) -> None:
        while self._idle:
            self._retire(self._idle[0])
        await asyncio.gather(*self._ending)

    def _take(self, module: str) -> _Child | None:
        """An idle child, best one that has imported what this operation needs."""
        for child in [child for child in self._idle if child.process.poll() is not None]:
            self._retire(child)
        if not self._idle:
            return None
        child = max(reversed(self._idle), key=lambda child: child.last_operation == module)
        self._leave_idle(child)
        return child

    def _release(self, child: _Child, retire: bool) -> None:
        if retire or len(self._idle) >= _KEPT_IDLE:
            self._end(child)
        else:
            child.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, child)
            self._idle.append(child)

    def _leave_idle(self, child: _Child) -> None:
        self._idle.remove(child)
        if child.expiry:
            child.expiry.cancel()

    def _retire(self, child: _Child) -> None:
        self._leave_idle(child)
        self._end(child)

    def _end(self, child: _Child) -> "asyncio.Future[int]":
        child.connection.close()
        ending = asyncio.get_running_loop().run_in_executor(None, child.end)
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)
        return ending

    async def _model(self, ref: str, has: str | None) -> Any:
        version, model = await self._catalog.get(ref)
        return version, None if version.saved.file == has else to_state(model)


def _died(status: int) -> Exception:
    if status == -signal.SIGPROF:
        return OutgrownError()
    if status == -signal.SIGILL:
        detail = (
            "This server's processor lacks instructions (AVX2) that polars, which reads and writes files, was built"
            " for. On the server, run: pip install 'polars[rtcompat]'"
        )
        return OddsmithError("unsupported_processor", detail)
    if status == -signal.SIGABRT:  # How the file readers' native code gives up on a size that cannot be.
        detail = "The reader gave up on this data: the file is damaged, or too large for memory. Save it again."
        return InvalidInputError("unreadable_file", detail)
    how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    detail = (
        f"The process doing this work {how}, most likely because it ran out of memory or was killed."
        " Nothing was stored. Try again, with less data if it recurs."
    )
    return UnavailableError("process_died", detail)
