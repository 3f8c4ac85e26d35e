"""Jobs' records, kept with the registry so that any worker or replica can answer for any job."""

import contextlib
import hashlib
import itertools
import re
import time
import uuid
from typing import Self

from pydantic import ValidationError
from pydantic_core import to_json

from models.errors import InvalidInputError, OddsmithError, quote
from service.errors import NotFoundError, StorageFullError, UnavailableError, UnreadableError, explained, problem
from service.formats.json_text import loads
from service.registry.store import Store
from service.schemas.base import ProblemDetails
from service.schemas.jobs import JobAnswer
from service.schemas.models import ModelAnswer

HEARTBEAT_SECONDS = 2
LOST_AFTER_SECONDS = 20
_KEPT_SECONDS = 24 * 3_600
_LOST = "The server that ran this fit stopped. See whether the version exists, and if not train again."
_FULL = "The server's disk is full. Free some space, see whether the version exists, and if not train again."


class JobRecord(JobAnswer):
    """A job, with what only servers need to know of it."""

    digest: str | None = None
    """Of a request that has an Idempotency-Key."""
    updated: float = 0
    """When its owner last wrote it."""
    is_deleted: bool = False
    """Whether its version has been deleted since."""

    @classmethod
    def new(cls, job_id: str | None = None, digest: str | None = None) -> Self:
        job_id = job_id or uuid.uuid4().hex
        return cls(id=job_id, state="queued", progress=0.0, stage="queued", model=None, error=None, digest=digest)

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")

    def succeeded(self, model: ModelAnswer) -> Self:
        return self.model_copy(update={"state": "succeeded", "progress": 1.0, "stage": "done", "model": model})

    def failed(self, error: OddsmithError) -> Self:
        return self.model_copy(update={"state": "failed", "error": ProblemDetails.parse(problem(error))})

    def public(self) -> JobAnswer:
        return JobAnswer(**{name: getattr(self, name) for name in JobAnswer.model_fields})


class JobBoard:
    """Only a job's owner writes its record. Every call may block."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, record: JobRecord) -> bool:
        """Write a job's first record, unless there is one."""
        return self._store.create(_key(record.id), _stamped(record))

    def write(self, record: JobRecord) -> None:
        try:
            self._store.replace(_key(record.id), _stamped(record))
        except OSError as error:
            if isinstance(explained(error), StorageFullError):
                with contextlib.suppress(OSError):  # An empty file needs no room, and tells other workers why.
                    self._store.replace(f"jobs/{record.id}.full", b"")
            raise

    def read(self, job_id: str) -> JobRecord:
        raw = self._store.read(_key(job_id)) if re.fullmatch("[0-9a-f]{32}", job_id) else None
        if raw is None:
            raise NotFoundError("job_not_found", f"There is no job {quote(job_id)}. Jobs are kept for a day.")
        try:
            record = JobRecord.model_validate(loads(raw))
        except (UnreadableError, ValidationError):  # Records are not flushed, so a power cut may leave part of one.
            record = JobRecord.new(job_id)
        if not record.has_ended and time.time() - record.updated > LOST_AFTER_SECONDS:
            if self._store.exists(f"jobs/{job_id}.full"):
                return record.failed(StorageFullError("storage_full", _FULL))
            return record.failed(UnavailableError("worker_lost", _LOST))
        return record

    def claim(self, idempotency_key: str, digest: str) -> tuple[JobRecord, bool]:
        """The job for a key, and whether it is new. A job that failed or was cancelled frees its key."""
        for attempt in itertools.count():
            record = JobRecord.new(hashlib.sha256(f"{attempt}:{idempotency_key}".encode()).hexdigest()[:32], digest)
            if self.open(record):
                return record, True
            record = self.read(record.id)
            if record.state not in ("failed", "cancelled"):
                break
        if record.digest != digest:
            detail = "This Idempotency-Key was used for a different request. Send a new key with each new request."
            raise InvalidInputError("idempotency_key_reused", detail)
        return record, False

    def ask_to_cancel(self, job_id: str) -> None:
        self._store.replace(f"jobs/{job_id}.cancel", b"")

    def is_cancelled(self, job_id: str) -> bool:
        return self._store.exists(f"jobs/{job_id}.cancel")

    def sweep(self) -> None:
        """A marker goes no later than its record, lest it cancel a later job with the same key."""
        for key, written in self._store.files("jobs").items():
            if written < time.time() - _KEPT_SECONDS:
                self._store.delete(key.replace(".json", ".cancel"))
                self._store.delete(key)


def _key(job_id: str) -> str:
    return f"jobs/{job_id}.json"


def _stamped(record: JobRecord) -> bytes:
    """The random part lets the store tell this write from a rival's. NaN stays NaN, so that the record reads back."""
    return to_json(record.plain() | {"updated": time.time(), "write": uuid.uuid4().hex}, inf_nan_mode="constants")
