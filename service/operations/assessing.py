"""The figures that /metrics answers with."""

from pathlib import Path
from typing import TYPE_CHECKING

from models.insight import assess
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.requests import check_rows, parse_request, read_table
from service.operations.tables import reading_hints, source_table
from service.registry.catalog import Loaded
from service.schemas.assessing import MetricsRequest
from service.settings import Settings

if TYPE_CHECKING:
    from service.work.child import Parent


def answer(request: MetricsRequest, loaded: Loaded | None, settings: Settings) -> Reply:
    positive, threshold, labels = request.positive, request.threshold, request.labels
    if loaded is None:
        check_rows(len(labels) if isinstance(labels, list) else 0, settings.max_rows)
        if request.scores is not None:
            return Reply.of(assess.assess_scores(labels, request.scores, positive, threshold, settings.max_classes))
        return Reply.of(assess.assess_predictions(labels, request.predictions, positive, settings.max_classes))
    version, model = loaded
    if request.data is None and request.source is None:
        figures = assess.assess_stored(model, positive, threshold)
    else:
        target = [model.account.target] if labels is None and model.account.target is not None else []
        with source_table(settings, request.source) as streamed:
            table = streamed or read_table(request.data, reading_hints([model], request, settings, also=target))
            figures = assess.assess_model(model, table, labels, request.invalid, positive, threshold)
    return Reply.of({"model": version.name, "version": version.number} | figures)


def in_child(parent: "Parent", payload: Payload, folder: Path) -> Reply:
    request = parse_request(payload, MetricsRequest)
    loaded = None if request.model is None else parent.model(request.model)
    return answer(request, loaded, parent.settings).set_aside(folder)
