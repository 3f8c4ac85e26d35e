"""How the rows of a table differ from a model's training rows."""

from pathlib import Path
from typing import TYPE_CHECKING

from models.insight.shifts import count_table
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.requests import parse_request, read_table
from service.operations.tables import reading_hints, source_table
from service.registry.drift_watch import bins_of, drift_answer
from service.schemas.drift import DriftRequest

if TYPE_CHECKING:
    from service.work.child import Parent


def measure(parent: "Parent", payload: Payload, folder: Path) -> Reply:
    request = parse_request(payload, DriftRequest)
    loaded = parent.model(request.model)
    bins = bins_of(loaded)
    with source_table(parent.settings, request.source) as streamed:
        table = streamed or read_table(request.data, reading_hints([loaded.model], request, parent.settings))
        counts = count_table(loaded.model, bins, table)
    return Reply.of(drift_answer(loaded, counts).plain()).set_aside(folder)
