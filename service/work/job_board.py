"""Jobs' records, kept with the registry so that any worker or replica can answer for any job."""

import hashlib
import itertools
import re
import time
import uuid

from models.arrays import Json
from models.errors import InvalidInputError, quote
from service.errors import NotFoundError, UnavailableError, UnreadableError, problem
from service.formats.json_text import dumps, loads
from service.registry.store import Store

ENDED = ("succeeded", "failed", "cancelled")
HEARTBEAT_SECONDS = 2
LOST_AFTER_SECONDS = 20
_KEPT_SECONDS = 24 * 3_600
_PUBLIC = ("id", "state", "progress", "stage", "model", "error")


def new_record(job_id: str | None = None, digest: str | None = None) -> Json:
    fields = {"id": job_id or uuid.uuid4().hex, "state": "queued", "progress": 0.0, "stage": "queued"}
    return fields | {"model": None, "error": None, "digest": digest}


def public(record: Json) -> Json:
    return {name: record[name] for name in _PUBLIC}


class JobBoard:
    """Only a job's owner writes its record. Every call may block."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def write(self, record: Json) -> None:
        self._store.replace(_key(record["id"]), _stamped(record))

    def read(self, job_id: str) -> Json:
        raw = self._store.read(_key(job_id)) if re.fullmatch("[0-9a-f]{32}", job_id) else None
        if raw is None:
            raise NotFoundError("job_not_found", f"There is no job {quote(job_id)}. Jobs are kept for a day.")
        try:
            record: Json = loads(raw, exact=True)
        except UnreadableError:  # Records are not flushed, so a power cut may leave part of one.
            record = new_record(job_id) | {"updated": 0}
        if record["state"] not in ENDED and time.time() - record["updated"] > LOST_AFTER_SECONDS:
            detail = "The server that ran this fit stopped. See whether the version exists, and if not train again."
            record |= {"state": "failed", "error": problem(UnavailableError("worker_lost", detail))}
        return record

    def claim(self, idempotency_key: str, digest: str) -> tuple[Json, bool]:
        """The job for a key, and whether it is new. A job that failed or was cancelled frees its key."""
        for attempt in itertools.count():
            record = new_record(hashlib.sha256(f"{attempt}:{idempotency_key}".encode()).hexdigest()[:32], digest)
            if self._store.create(_key(record["id"]), _stamped(record)):
                return record, True
            record = self.read(record["id"])
            if record["state"] not in ("failed", "cancelled"):
                break
        if record["digest"] != digest:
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


def _stamped(record: Json) -> bytes:
    return dumps(record | {"updated": time.time()})
