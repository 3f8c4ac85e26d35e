"""One-row requests that are ready in the same turn of the event loop are scored together. None waits for more."""

import asyncio
import time
from typing import Any, Protocol

from service.formats.json_tables import table_from_json
from service.formats.json_text import dumps
from service.formats.payload import Payload
from service.formats.replies import ARROW, CSV, JSON
from service.formats.requests import parse_request
from service.http.access import Access
from service.http.bodies import body_limit
from service.http.gateway import record
from service.http.negotiation import best_type
from service.operations.scoring import Scores, score
from service.runtime import Services
from service.schemas.scoring import PredictRequest, ProbaRequest, ScoreRequest

KINDS: dict[str, type[ScoreRequest]] = {"/predict": PredictRequest, "/proba": ProbaRequest}
MOST_BYTES = 4_096
_MOST_COST = 2e7


class Waiting(Protocol):
    """A request that has arrived whole. It must be answered or handed back, once."""

    scope: Any
    headers: dict[bytes, bytes]
    body: bytearray

    def answer(self, body: bytes) -> None:
        """Send this JSON, with the status 200."""

    def hand_back(self) -> None:
        """Send the request by the ordinary route."""


class Batcher:
    """Answers only where nothing is out of the ordinary. On any fault, the ordinary route meets it again."""

    def __init__(self, services: Services, access: Access) -> None:
        self._services, self._access, self._loop = services, access, asyncio.get_running_loop()
        self._batches: dict[tuple[type, str, type], tuple[ScoreRequest, list[Waiting], list[Any]]] = {}

    def offer(self, waiting: Waiting, alone: bool) -> None:
        """`alone` says that no other request can arrive in this turn."""
        arrived = time.perf_counter()
        try:
            request = self._plain_request(waiting)
        except Exception:
            request = None
        if request is None or (row := _only_row(request.data)) is None:
            waiting.hand_back()
            return
        if alone:
            self._answer(request, [waiting], [row], arrived)
            return
        if not self._batches:
            self._loop.call_soon(self._flush, arrived)
        key = type(request), request.model, type(row)
        _, callers, rows = self._batches.setdefault(key, (request, [], []))
        callers.append(waiting)
        rows.append(row)

    def _plain_request(self, waiting: Waiting) -> ScoreRequest | None:
        """The request, if it is admitted, is JSON both ways, comes from no web page and sets no option."""
        headers, body = waiting.headers, bytes(waiting.body)
        self._access.admit(waiting.scope, headers)
        if body_limit(headers, self._services.settings)[1] or b"origin" in headers:
            return None
        if best_type(headers.get(b"accept", b""), (JSON, CSV, ARROW)) != JSON:
            return None
        request = parse_request(Payload(len(body), body), KINDS[waiting.scope["path"]])
        return request if len(request.model_fields_set) == 2 else None

    def _flush(self, started: float) -> None:
        batches, self._batches = self._batches, {}
        for batch in batches.values():
            self._answer(*batch, started)

    def _answer(self, request: ScoreRequest, callers: list[Waiting], rows: list[Any], started: float) -> None:
        try:
            scores = self._score(request, rows)
        except Exception:
            scores = None
        if scores is None:
            for waiting in callers:
                waiting.hand_back()
            return
        answer, field = scores.answer(), scores.field
        results = answer[field]
        for row, waiting in enumerate(callers):
            answer[field] = results[row : row + 1]
            waiting.answer(dumps(answer))
        telemetry, route = self._services.telemetry, f"POST {callers[0].scope['path']}"
        seconds = time.perf_counter() - started
        telemetry.scored(scores.tally())
        for _ in callers:
            record(telemetry, route, 200, None, seconds)

    def _score(self, request: ScoreRequest, rows: list[Any]) -> Scores | None:
        loaded = self._services.catalog.ready(request.model)
        if loaded is None or loaded.model.row_cost > _MOST_COST:
            return None
        reading = loaded.model.reader.clean(table_from_json(rows, loaded.model.encoding.names))
        return None if reading is None else score(loaded, request, reading)


def _only_row(data: Any) -> Any:
    """The one record or list of cells that `data` is, in any of its forms."""
    if type(data) is list and len(data) == 1 and type(data[0]) in (dict, list):
        return data[0]
    if type(data) in (dict, list) and data:
        cells = data.values() if type(data) is dict else data
        return None if type(next(iter(cells))) in (dict, list) else data
    return None
