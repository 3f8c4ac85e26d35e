"""A request to score, in terms that every scoring route shares, and the JSON that answers it."""

from dataclasses import dataclass
from typing import Any

from models.arrays import Json
from service.formats.payload import Payload
from service.formats.requests import parse_request
from service.registry.catalog import Loaded
from service.schemas.scoring import Options, ScoreRequest
from service.work.host import Host


@dataclass(slots=True)
class Question:
    loaded: Loaded
    options: Options
    data: Any
    """A table in one of its JSON forms, or an uploaded file's path."""
    request: ScoreRequest | None
    """For the fields that go with a file. The Open Inference Protocol has none."""

    def body(self, results: Json, remarks: Json, rows: int) -> Json:
        """The answer, from `results` that hold something for each of so many rows, and `remarks` on them all."""
        version = self.loaded.version
        return {"model": version.name, "version": version.number, **results, **remarks}


def read_question(kind: type[ScoreRequest], host: Host, payload: Payload) -> Question:
    request = parse_request(payload, kind)
    return Question(host.model(request.model), request.options(), request.data, request)
