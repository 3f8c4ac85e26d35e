"""The same passes on a Dask cluster. Workers read and keep their own parts, and hand back each pass's result.

Every input is a task, not scattered data, so that Dask can redo whatever a lost worker held. Should this
process be killed, the scheduler sees its connection close and drops all that it asked for.
"""

import asyncio
import contextlib
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from models.blocks.sources import Pass, Share
from models.features.feature import Frame
from models.tables.table import Table
from service.datasets import tasks
from service.datasets.parquet import ParquetFile
from service.datasets.table import ParquetTable
from service.errors import UnavailableError

try:
    import distributed
except ImportError:
    raise UnavailableError("extra_missing", "Dask needs an extra: pip install 'oddsmith[dask]'.") from None

_CONNECT_SECONDS = 2
_PATIENT_SECONDS = 5
_NO_WORKER_SECONDS = 60
_LOOK_SECONDS = 1
_TASKS_A_THREAD = 8
_KEPT_SHARE = 0.4  # Of the workers' memory. At 0.6 they start to spill to disk.


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask: Any = distributed
    try:
        asyncio.run(_greet(dask, address))
        client = dask.Client(address, timeout=_PATIENT_SECONDS, set_as_default=False, name="oddsmith")
    except Exception:
        raise _unavailable("cannot be reached") from None
    try:
        yield client
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=_CONNECT_SECONDS)


async def _greet(dask: Any, address: str) -> None:
    """A client would wait for ever on a port that takes connections and says nothing."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        connection = await dask.connect(address, **dask.Security().get_connection_args("client"))
        await connection.close()


class ClusterTable(ParquetTable):
    def __init__(self, files: list[ParquetFile], memory: int, client: Any) -> None:
        self._client, self._id = client, uuid.uuid4().hex
        with self._answering():
            workers = self._workers(_PATIENT_SECONDS)
        self._threads = sum(worker["nthreads"] for worker in workers)
        super().__init__(files, memory, least_parts=self._threads)
        self._room = _KEPT_SHARE * sum(worker["memory_limit"] or memory for worker in workers)
        self._shares: dict[str, Any] = {}
        """The last pass's outcomes, which the next mostly uses again."""

    def map(self, read: Callable[[Table], Frame], work: Pass, shares: Sequence[Share]) -> Iterator[Any]:
        before, self._shares = self._shares, {}
        running: deque[Any] = deque()
        with self._answering():
            for number, outcomes in shares:
                labels = outcomes.labels
                key = f"labels-{self._id}{number:x}{tasks.fingerprint(outcomes)}"
                self._shares[key] = before.get(key) or self._client.submit(
                    tasks.spread, tasks.Chosen.of(outcomes), len(labels), labels.dtype, key=key
                )
                running.append(self._submit(tasks.run, work, self._decoded(read, number), self._shares[key]))
                if len(running) > _TASKS_A_THREAD * self._threads:
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())

    def _decode(self, read: Callable[[Table], Frame], part: Table) -> Any:
        return self._submit(tasks.decode, tasks.release(), read, part)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False)

    def _result(self, future: Any) -> Any:
        while True:
            with contextlib.suppress(TimeoutError):
                return future.result(_LOOK_SECONDS)
            if future.status == "error":
                raise future.exception()
            self._workers(_NO_WORKER_SECONDS)

    def _workers(self, patience: float) -> list[dict[str, Any]]:
        deadline = time.monotonic() + patience
        while True:
            if self._client.status != "running":
                raise _unavailable("was lost")
            if workers := self._client.scheduler_info(n_workers=-1).get("workers"):
                return list(workers.values())
            if time.monotonic() > deadline:
                raise _unavailable("has no workers")
            time.sleep(_LOOK_SECONDS / 10)

    @contextlib.contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            raise _unavailable("lost several workers over one part, most likely for lack of memory") from None
        except Exception as error:
            if isinstance(error, ImportError) or "deserialization of the task graph" in str(error):
                raise tasks.mismatched() from None
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise _unavailable("was lost") from None
            raise


def _unavailable(how: str) -> UnavailableError:
    detail = f"The Dask cluster (ODDSMITH_DASK_SCHEDULER) {how}. Nothing was stored. Try again once it runs."
    return UnavailableError("cluster_unavailable", detail)
