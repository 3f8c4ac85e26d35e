"""Small scoring requests are answered without an ASGI task. Those of one turn of the event loop are scored together.

No request waits for others. The short cut only ever answers 200: whatever it cannot answer at once, it hands back to
the ordinary route, which runs the same operation and explains any refusal.
"""

import asyncio
import functools
import logging
import re
import time
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

from models.errors import OddsmithError
from service.errors import explained
from service.formats.json_stacks import layout_of
from service.formats.payload import SMALL_BYTES, Payload
from service.formats.replies import ARROW, CSV, JSON
from service.http.access import Access, Role
from service.http.bodies import is_form
from service.http.gateway import record, without_root
from service.http.negotiation import best_type
from service.monitoring.logs import event
from service.operations import scoring
from service.operations.batches import NotTogetherError, answer_together
from service.operations.inference import read_tensors
from service.operations.questions import Question, read_question
from service.runtime import Services
from service.schemas.names import NAME
from service.schemas.scoring import REQUESTS
from service.work.host import Host, OutgrownError
from service.work.placement import NotLoadedError

_INFER = re.compile(rf"/v2/models/({NAME})(?:/versions/([0-9]+))?/infer")
_UNUSUAL = (b"origin", b"content-encoding", b"expect")
"""A request with any of these headers takes the ordinary route."""
_HEEDED = (b"host", b"authorization", b"accept", b"content-type", b"inference-header-content-length", *_UNUSUAL)
_FORESEEN = (OddsmithError, OutgrownError, NotLoadedError, NotTogetherError)


class Admitted(NamedTuple):
    """What a request's head says."""

    route: str
    read: scoring.Read
    is_admin: bool


class Waiting(Protocol):
    """A request that has arrived whole. It must be answered or handed back, once."""

    admitted: Admitted
    body: bytes

    def answer(self, body: bytes) -> None:
        """Send this JSON, with the status 200."""

    def hand_back(self) -> None:
        """Send the request by the ordinary route."""


class _Batch(NamedTuple):
    layout: Hashable
    callers: list[Waiting]
    questions: list[Question]
    parts: list[list[Any]]
    """Each question's rows."""


class ShortCut:
    def __init__(self, services: Services, access: Access) -> None:
        self._services, self._access, self._loop = services, access, asyncio.get_running_loop()
        self.most_bytes = min(SMALL_BYTES, services.settings.max_body)
        self._waiting: list[Waiting] = []
        self._started = 0.0
        self._admit_once = functools.lru_cache(maxsize=256)(self._admit)  # A client repeats its URL and headers.

    def admit(self, url: bytes, headers: dict[bytes, bytes], server: Hashable) -> Admitted | None:
        """None unless this POST is for scores, is allowed, and is JSON both ways."""
        return self._admit_once(url, server, *map(headers.get, _HEEDED))

    def offer(self, waiting: Waiting, is_alone: bool) -> None:
        """`is_alone` says that no other request can arrive in this turn."""
        if not self._waiting:
            self._started = time.perf_counter()
            if is_alone:
                self._answer_alone(self._services.placement.loop_host(), waiting)
                return
            self._loop.call_soon(self.flush)
        self._waiting.append(waiting)

    def flush(self) -> None:
        """Answer or hand back every request that waits."""
        everyone, self._waiting = self._waiting, []
        host = self._services.placement.loop_host()
        batches: dict[Hashable, _Batch] = {}
        for waiting in everyone:
            admitted, body = waiting.admitted, waiting.body
            try:
                question = admitted.read(host, Payload(len(body), body))
                layout = layout_of(question.data)
            except Exception as error:
                self._hand_back(waiting, error)
                continue
            if layout is None:
                self._answer_alone(host, waiting, question)
                continue
            shared_layout, rows = layout
            key = shared_layout, admitted.route, admitted.is_admin, id(question.loaded), question.options
            batch = batches.get(key) or batches.setdefault(key, _Batch(shared_layout, [], [], []))
            batch.callers.append(waiting)
            batch.questions.append(question)
            batch.parts.append(rows)
        for batch in batches.values():
            self._answer_together(host, batch)

    def _admit(self, url: bytes, server: Hashable, *values: bytes | None) -> Admitted | None:
        headers = {name: value for name, value in zip(_HEEDED, values, strict=True) if value is not None}
        path = without_root(url.partition(b"?")[0].decode("latin-1"), self._services.settings.root_path)
        read: scoring.Read
        if path in REQUESTS:
            route, read = path, functools.partial(read_question, REQUESTS[path])
        elif found := _INFER.fullmatch(path):
            name, version = found.groups()
            route = "/v2/models/{name}/versions/{version}/infer" if version else "/v2/models/{name}/infer"
            length = headers.get(b"inference-header-content-length")
            ref = f"{name}@{version}" if version else name
            read = functools.partial(read_tensors, ref, None if length is None else length.decode("latin-1"))
        else:
            return None
        wants_json = best_type(headers.get(b"accept", b""), (JSON, CSV, ARROW)) == JSON
        if not wants_json or is_form(headers) or not headers.keys().isdisjoint(_UNUSUAL):
            return None
        try:
            role = self._access.admit({"path": path, "server": server}, headers)
        except OddsmithError:
            return None
        return Admitted(f"POST {route}", read, role == Role.ADMIN)

    def _answer_together(self, host: Host, batch: _Batch) -> None:
        admitted = batch.callers[0].admitted
        if len(batch.callers) > 1:
            try:
                answers = answer_together(host, batch.questions, batch.layout, batch.parts, admitted.is_admin)
            except Exception as error:
                _log_unforeseen(admitted, error)
            else:
                for waiting, body in zip(batch.callers, answers, strict=True):
                    waiting.answer(body)
                self._record(admitted, len(answers))
                return
        for waiting, question in zip(batch.callers, batch.questions, strict=True):
            self._answer_alone(host, waiting, question)

    def _answer_alone(self, host: Host, waiting: Waiting, question: Question | None = None) -> None:
        admitted, body = waiting.admitted, waiting.body
        try:
            question = question or admitted.read(host, Payload(len(body), body))
            answer, scores = scoring.Scoring(host, question, admitted.is_admin).whole_json()
        except Exception as error:
            self._hand_back(waiting, error)
        else:
            waiting.answer(answer)
            scores.count()  # Only now, so that the client need not wait for it.
            self._record(admitted, 1)

    def _hand_back(self, waiting: Waiting, error: Exception) -> None:
        _log_unforeseen(waiting.admitted, error)
        waiting.hand_back()

    def _record(self, admitted: Admitted, count: int) -> None:
        telemetry = self._services.telemetry
        telemetry.short_cut(count)
        record(telemetry, admitted.route, 200, None, time.perf_counter() - self._started, count)


def _log_unforeseen(admitted: Admitted, error: Exception) -> None:
    """The request is still answered, so nothing else would show that the short cut has a fault."""
    if not isinstance(error, _FORESEEN):
        event(logging.ERROR, "short_cut_failed", route=admitted.route, code=explained(error).code)
