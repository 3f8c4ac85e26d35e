"""Every fit, awaited or not, is a job: it queues for a turn, runs in a child, and is committed here."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass
from typing import Any

from models.arrays import Json
from models.errors import OddsmithError, over_limit
from models.tables.cells import Label
from service.errors import ConflictError, UnavailableError, explained, from_problem, problem
from service.formats.payload import Payload
from service.monitoring.logs import event
from service.monitoring.telemetry import Telemetry
from service.operations import storing
from service.registry.publishing import Draft, Publisher
from service.settings import Settings
from service.work.job_board import ENDED, HEARTBEAT_SECONDS, JobBoard, new_record
from service.work.pool import Answers, Pool
from service.work.scratch import Scratch
from service.work.slots import Place, Slots

_SMALL_BYTES = 4_000_000
_POLL_SECONDS = 0.1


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
    def __init__(self, record: Json, order: Order) -> None:
        self.record, self.order = record, order
        self.stop: asyncio.Future[OddsmithError | None] = asyncio.get_running_loop().create_future()
        """Set to end the fit: None cancels it, and an error fails it."""
        self.ended = asyncio.Event()

    async def outcome(self) -> Json:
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
        self._stopped = False

    async def submit(self, order: Order) -> tuple[Json, Job | None]:
        """The job's record, and the job unless an earlier request with the same key started it."""
        record = new_record()
        if order.idempotency_key is not None:
            digest = await asyncio.to_thread(order.payload.digest)
            record, is_new = await asyncio.to_thread(self._board.claim, order.idempotency_key, digest)
            if not is_new:
                return record, None
        place = None
        try:
            place = self._slots.enter(small=order.payload.size <= _SMALL_BYTES and not order.streamed)
            if order.background:
                await asyncio.to_thread(self._board.write, record)
        except BaseException as error:
            if place:
                place.leave()
            if order.idempotency_key is not None:
                await self._post(record | {"state": "failed", "error": problem(explained(error))})
            raise
        order.scratch = order.scratch.hand_over()
        job = Job(record, order)
        self._own[record["id"]] = job, asyncio.create_task(self._run(job, place))
        if self._stopped:
            self._stop()
        return record, job

    async def find(self, job_id: str) -> Json:
        if job_id in self._own:
            return self._own[job_id][0].record
        return await asyncio.to_thread(self._board.read, job_id)

    async def wait(self, job_id: str) -> Json:
        """A job's record once it has ended, whoever runs it."""
        if job_id in self._own:
            return await self._own[job_id][0].outcome()
        while (record := await self.find(job_id))["state"] not in ENDED:
            await asyncio.sleep(_POLL_SECONDS)
        return record

    async def cancel(self, job_id: str) -> Json:
        """Ask for a job to stop, and say how it ended: it may have been too late."""
        if job_id in self._own:
            self._own[job_id][0].cancel()
        elif (await self.find(job_id))["state"] not in ENDED:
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
        started, order = time.perf_counter(), job.order
        posted = order.background or order.idempotency_key is not None
        reporter = asyncio.create_task(self._report(job)) if posted else None
        fit = asyncio.create_task(self._fit(job, place))
        try:
            endings: list[asyncio.Future[Any]] = [fit, job.stop]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if fit.done():  # From here on nothing interrupts it, so a job never says less than what is stored.
                key = order.idempotency_key and job.record["digest"] + order.idempotency_key
                model = await self._publisher.commit(fit.result(), key)
                outcome = {"state": "succeeded", "progress": 1.0, "stage": "done", "model": model}
            else:
                fit.cancel()
                await asyncio.wait([fit])
                if reason := job.stop.result():
                    raise reason
                outcome = {"state": "cancelled"}
        except Exception as error:
            outcome = {"state": "failed", "error": problem(explained(error))}
        place.leave()
        await order.scratch.remove()
        if reporter:
            job.cancel()
            await reporter
            await self._post(job.record | outcome)
        job.record |= outcome
        job.ended.set()
        del self._own[job.record["id"]]
        seconds = time.perf_counter() - started
        self._telemetry.fit(job.record["state"], seconds)
        code = job.record["error"] and job.record["error"]["code"]
        event(logging.INFO, "fit", job=job.record["id"], state=job.record["state"], code=code, ms=round(1e3 * seconds))

    async def _fit(self, job: Job, place: Place) -> Draft:
        async def progress(stage: str, share: float) -> None:
            job.record |= {"stage": stage, "progress": round(share, 3)}

        async def classes(name: str, promote: bool | None, classes: list[Label], positive: Label | None) -> None:
            await self._publisher.refuse_conflict(name, classes, positive, promote)

        limit = None if job.order.streamed else self._settings.max_train_seconds
        async with place.turn():
            job.record |= {"state": "running", "stage": "reading"}
            try:
                async with asyncio.timeout(limit):
                    answers: Answers = {"progress": progress, "classes": classes}
                    return await self._pool.run_now(storing.train, (job.order.payload,), answers)
            except TimeoutError:
                remedy = "Use fewer rows, terms, folds or candidates."
                raise over_limit("The fit took too long", f"{limit:g} seconds", "max_train_seconds", remedy) from None

    async def _report(self, job: Job) -> None:
        """Post progress and signs of life, and look for another worker's request to cancel."""
        last, posted_at = None, 0.0
        while not job.stop.done():
            if job.record != last or time.monotonic() > posted_at + HEARTBEAT_SECONDS:
                last, posted_at = dict(job.record), time.monotonic()
                await self._post(last)
            with contextlib.suppress(OddsmithError):
                if await asyncio.to_thread(self._board.is_cancelled, job.record["id"]):
                    job.cancel()
            await asyncio.wait([job.stop], timeout=2 * _POLL_SECONDS)

    async def _post(self, record: Json) -> None:
        try:
            await asyncio.to_thread(self._board.write, record)
        except (OddsmithError, OSError) as error:
            event(logging.WARNING, "job_not_recorded", job=record["id"], code=explained(error).code)


def model_of(record: Json) -> Json:
    """The model that an ended job made, or its error."""
    if record["state"] == "cancelled":
        raise ConflictError("job_cancelled", "The fit was cancelled. Send the request again to train.")
    if record["error"]:
        raise from_problem(record["error"])
    model: Json = record["model"]
    return model
