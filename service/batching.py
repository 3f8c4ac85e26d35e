"""One-row requests that are ready in the same turn of the event loop are scored together. None waits for more."""

import asyncio
from typing import Any

from models.errors import OddsmithError
from service.calls import Reply
from service.formats.json_tables import table_from_json
from service.formats.json_text import dumps
from service.operations.scoring import score
from service.registry.catalog import Catalog, Loaded
from service.schemas.requests import ScoreRequest
from service.telemetry import Telemetry

_MOST_COST = 2e7


class Batcher:
    """Only a batch in which nothing is out of the ordinary is answered here; otherwise each goes alone."""

    def __init__(self, catalog: Catalog, telemetry: Telemetry) -> None:
        self._catalog, self._telemetry = catalog, telemetry
        self._waiting: dict[Any, list[tuple[ScoreRequest, Any, asyncio.Future[Reply | None]]]] = {}

    def join(self, request: ScoreRequest) -> "asyncio.Future[Reply | None] | None":
        """The reply to a plain one-row request, or None (now or later) if it must be scored by itself."""
        row = _only_row(request.data)
        if row is None or len(request.model_fields_set) > 2:
            return None
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        future = loop.create_future()
        self._waiting.setdefault((type(request), request.model, type(row)), []).append((request, row, future))
        return future

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for batch in waiting.values():
            replies: list[Reply] = []
            try:
                if loaded := self._catalog.ready(batch[0][0].model):
                    replies = self._score(loaded, batch[0][0], [row for _, row, _ in batch])
            except OddsmithError:
                pass  # Each request will meet its own error, if it has one.
            finally:
                for position, (_, _, future) in enumerate(batch):
                    if not future.done():
                        future.set_result(replies[position] if replies else None)

    def _score(self, loaded: Loaded, request: ScoreRequest, rows: list[Any]) -> list[Reply]:
        model = loaded.model
        if model.row_cost > _MOST_COST:
            return []
        reading = model.reader.clean(table_from_json(rows, model.encoding.names))
        if reading is None:
            return []
        scores = score(loaded, request, reading)
        self._telemetry.scored(scores.tally)
        answer, field = scores.answer(), scores.field
        results = answer[field]
        return [Reply(dumps(answer | {field: results[row : row + 1]})) for row in range(len(rows))]


def _only_row(data: Any) -> Any:
    """The one record or list of cells that `data` is, in any of its forms."""
    if type(data) is list and len(data) == 1 and type(data[0]) in (dict, list):
        return data[0]
    if type(data) in (dict, list) and data:
        cells = data.values() if type(data) is dict else data
        return None if type(next(iter(cells))) in (dict, list) else data
    return None
