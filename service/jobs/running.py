"""Every fit, awaited or not, is a job: it queues for a turn, runs in a child, and is committed here."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from models.errors import OddsmithError, over_limit, quote
from service.errors import ConflictError, UnavailableError, explained, from_problem
from service.formats.payload import Payload
from service.jobs.board import HEARTBEAT_SECONDS, JobBoard, JobRecord
from service.monitoring.logs import event
from service.monitoring.telemetry import Telemetry
from service.operations import storing
from service.registry.publishing import Draft, Publisher
from service.schemas.models import ModelAnswer
from service.settings import Settings
from service.work.pool import Answers, Pool
from service.work.scratch import Scratch
from service.work.slots import Place, Slots

_SMALL_BYTES = 4_000_000
_POLL_SECONDS = 0.1
_MOST_OWED = 1_000


@dataclass
class Order:
    """A request to train."""

    payload: Payload
    scratch: Scratch
    streamed: bool
    """Whether it names a `source`, which may be of any size and take any time."""
    background: bool
    idempotency_key: str | None


class Job:
    def __init__(self, record: JobRecord, order: Order) -> None:
        self.record, self.order = record, order
        self.stop: asyncio.Future[OddsmithError | None] = asyncio.get_running_loop().create_future()
        """Set to end the fit: None cancels it, and an error fails it."""
        self.ended = asyncio.Event()

    @property
    def is_posted(self) -> bool:
        """Whether any request but its own may ask after it."""
        return self.order.background or self.order.idempotency_key is not None

    def update(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)

    async def outcome(self) -> JobRecord:
        await self.ended.wait()
        return self.record

    def cancel(self, reason: OddsmithError | None = None) -> None:
        if not self.stop.done():
            self.stop.set_result(reason)


class Jobs:
    def __init__(
        self,
        settings: Settings,
        slots: Slots,
        pool: Pool,
        publisher: Publisher,
        board: JobBoard,
        telemetry: Telemetry,
    ) -> None:
        self._settings, self._slots, self._pool = settings, slots, pool
        self._publisher, self._board, self._telemetry = publisher, board, telemetry
        self._own: dict[str, tuple[Job, asyncio.Task[None]]] = {}
        self._owed: LRUCache[str, JobRecord] = LRUCache(_MOST_OWED)
        """Ended jobs whose last record the store has not taken yet."""
        self._reposting: asyncio.Task[None] | None = None
        self._stopped = False

    async def submit(self, order: Order) -> tuple[JobRecord, Job | None]:
        """The job's record, and the job unless an earlier request with the same key started it."""
        record = JobRecord.new()
        if order.idempotency_key is not None:
            digest = await asyncio.to_thread(order.payload.digest)
            await self._post_owed()  # A failed job frees its key only once the store says so.
            record, is_new = await asyncio.to_thread(self._board.claim, order.idempotency_key, digest)
            if not is_new:
                return await self._as_it_stands(self._owed.get(record.id, record)), None
        place = None
        try:
            place = self._slots.enter(small=order.payload.size <= _SMALL_BYTES and not order.streamed)
            if order.background and order.idempotency_key is None:
                await asyncio.to_thread(self._board.open, record)
        except BaseException as error:
            if place:
                place.leave()
            if order.idempotency_key is not None:
                await self._post_ended(record.failed(explained(error)))
            raise
        order.scratch = order.scratch.hand_over()
        job = Job(record, order)
        self._own[record.id] = job, asyncio.create_task(self._run(job, place))
        if self._stopped:
            self._stop()
        return record, job

    async def find(self, job_id: str) -> JobRecord:
        if job_id in self._own:
            return self._own[job_id][0].record
        return await self._as_it_stands(self._owed.get(job_id) or await asyncio.to_thread(self._board.read, job_id))

    async def wait(self, job_id: str) -> JobRecord:
        """A job's record once it has ended, whoever runs it."""
        if job_id in self._own:
            return await self._own[job_id][0].outcome()
        while not (record := await self.find(job_id)).has_ended:
            await asyncio.sleep(_POLL_SECONDS)
        return record

    async def cancel(self, job_id: str) -> JobRecord:
        """Ask for a job to stop, and say how it ended: it may have been too late."""
        if job_id in self._own:
            self._own[job_id][0].cancel()
        elif not (await self.find(job_id)).has_ended:
            await asyncio.to_thread(self._board.ask_to_cancel, job_id)
        return await self.wait(job_id)

    def stop_soon(self) -> None:
        """Give running and queued jobs some time to finish, and then fail the rest with the reason."""
        asyncio.get_running_loop().call_later(self._settings.drain_seconds, self._stop)

    async def drain(self) -> None:
        self.stop_soon()
        if tasks := [task for _, task in self._own.values()]:
            await asyncio.wait(tasks)

    def _stop(self) -> None:
        self._stopped = True
        for job, _ in self._own.values():
            job.cancel(UnavailableError("server_stopped", "The server stopped before the fit ended. Train again."))

    async def _run(self, job: Job, place: Place) -> None:
        started = time.perf_counter()
        reporter = asyncio.create_task(self._report(job)) if job.is_posted else None
        try:
            outcome = await self._outcome(job, place)
        except Exception as error:
            outcome = job.record.failed(explained(error))
        place.leave()
        await job.order.scratch.remove()
        if reporter:
            job.cancel()
            await reporter
            await self._post_ended(outcome)
        job.record = outcome
        job.ended.set()
        del self._own[outcome.id]
        seconds = time.perf_counter() - started
        self._telemetry.fit(outcome.state, seconds)
        code = outcome.error and outcome.error.code
        event(logging.INFO, "fit", job=outcome.id, state=outcome.state, code=code, ms=round(1e3 * seconds))

    async def _outcome(self, job: Job, place: Place) -> JobRecord:
        fit = asyncio.create_task(self._fit(job, place))
        endings: list[asyncio.Future[Any]] = [fit, job.stop]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if fit.done():  # From here on nothing interrupts it, so a job never says less than what is stored.
            key = job.order.idempotency_key and f"{job.record.digest}{job.order.idempotency_key}"
            model = await self._publisher.commit(fit.result(), key)
            return job.record.succeeded(model)
        fit.cancel()
        await asyncio.wait([fit])
        if reason := job.stop.result():
            raise reason
        return job.record.model_copy(update={"state": "cancelled"})

    async def _fit(self, job: Job, place: Place) -> Draft:
        async def progress(stage: str, share: float) -> None:
            job.update(stage=stage, progress=round(share, 3))

        async def attempt(cpu_seconds: float | None) -> Draft:
            job.update(state="running", stage="reading")
            limit = None if job.order.streamed else self._settings.max_train_seconds
            try:
                async with asyncio.timeout(limit):
                    answers: Answers = {"progress": progress}
                    return await self._pool.run_now(storing.train, (job.order.payload,), answers, cpu_seconds)
            except TimeoutError:
                remedy = "Use fewer rows, terms, folds or candidates."
                raise over_limit("The fit took too long", f"{limit:g} seconds", "max_train_seconds", remedy) from None

        return await place.run(attempt)

    async def _report(self, job: Job) -> None:
        """Post progress and signs of life, and look for another worker's request to cancel."""
        last, posted_at = None, 0.0
        while not job.stop.done():
            if job.record != last or time.monotonic() > posted_at + HEARTBEAT_SECONDS:
                last, posted_at = job.record, time.monotonic()
                await self._post(last)
            with contextlib.suppress(OddsmithError):
                if await asyncio.to_thread(self._board.is_cancelled, job.record.id):
                    job.cancel()
            await asyncio.wait([job.stop], timeout=2 * _POLL_SECONDS)

    async def _post(self, record: JobRecord) -> bool:
        try:
            await asyncio.to_thread(self._board.write, record)
        except (OddsmithError, OSError) as error:
            event(logging.WARNING, "job_not_recorded", job=record.id, code=explained(error).code)
            return False
        return True

    async def _post_ended(self, record: JobRecord) -> None:
        """If the store will not take it now, this worker answers for the job, and keeps trying."""
        if not await self._post(record):
            self._owed[record.id] = record
            if self._reposting is None or self._reposting.done():
                self._reposting = asyncio.create_task(self._repost())

    async def _repost(self) -> None:
        while self._owed:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            await self._post_owed()

    async def _post_owed(self) -> None:
        for record in list(self._owed.values()):
            if not await self._post(record):
                return
            self._owed.pop(record.id, None)

    async def _as_it_stands(self, record: JobRecord) -> JobRecord:
        """Since a job ended, its version may have been replaced as the live one, or deleted."""
        if record.model is None:
            return record
        if model := await self._publisher.as_it_stands(record.model):
            return record.model_copy(update={"model": model})
        gone = record.model.model_copy(update={"live": False})
        return record.model_copy(update={"model": gone, "is_deleted": True})


def model_of(record: JobRecord) -> ModelAnswer:
    """The model that an ended job made, or its error."""
    if record.error:
        raise from_problem(record.error.plain())
    if record.model is None:
        raise ConflictError("job_cancelled", "The fit was cancelled. Send the request again to train.")
    if record.is_deleted:
        ref = quote(f"{record.model.name}@{record.model.version}")
        detail = f"This Idempotency-Key made {ref}, which has since been deleted. Send a new key to train again."
        raise ConflictError("version_deleted", detail)
    return record.model
