"""The figures that /metrics answers with."""

from pathlib import Path
from typing import TYPE_CHECKING

from models.account.metrics import Metrics
from models.insight import assess
from models.insight.weighing import Weighing
from models.model import Model
from service.formats.payload import Payload
from service.formats.replies import JSON, TEXT, Reply
from service.formats.requests import check_rows, parse_request, read_table
from service.formats.terminal.metrics_text import metrics_text
from service.operations.tables import reading_hints, source_table
from service.registry.catalog import Loaded
from service.schemas.assessing import MetricsRequest
from service.settings import Settings

if TYPE_CHECKING:
    from service.work.child import Parent


def answer(
    request: MetricsRequest,
    loaded: Loaded | None,
    settings: Settings,
    against: Loaded | None = None,
    media_type: str = JSON,
) -> Reply:
    metrics = _of_lists(request, settings) if loaded is None else _of_model(request, loaded, against, settings)
    if media_type == TEXT:
        return Reply(metrics_text(metrics).encode(), media_type=TEXT)
    return Reply.of(metrics.plain())


def in_child(parent: "Parent", payload: Payload, folder: Path) -> Reply:
    request = parse_request(payload, MetricsRequest)
    loaded = None if request.model is None else parent.model(request.model)
    against = None if request.against is None else parent.model(request.against)
    return answer(request, loaded, parent.settings, against).set_aside(folder)


def _of_lists(request: MetricsRequest, settings: Settings) -> Metrics:
    labels, most_classes = request.labels, settings.max_classes
    check_rows(len(labels) if isinstance(labels, list) else 0, settings.max_rows)
    if request.scores is not None:
        return assess.assess_scores(labels, request.scores, request.positive, request.threshold, most_classes)
    return assess.assess_predictions(labels, request.predictions, request.positive, most_classes)


def _of_model(request: MetricsRequest, loaded: Loaded, against: Loaded | None, settings: Settings) -> Metrics:
    if request.has_rows:
        metrics = _on_rows(request, loaded.model, against and against.model, settings)
    else:
        metrics = assess.assess_stored(loaded.model, request.positive, request.threshold)
    metrics.model, metrics.version = loaded.version.name, loaded.version.number
    if metrics.comparison and against:
        metrics.comparison.model, metrics.comparison.version = against.version.name, against.version.number
    return metrics


def _on_rows(request: MetricsRequest, model: Model, against: Model | None, settings: Settings) -> Metrics:
    weighing = Weighing.of(model)
    if request.sampling_weights is not None:
        weighing = weighing.by(request.sampling_weights, sampled=True)
    elif "weights" in request.model_fields_set:
        weighing = weighing.by(request.weights, sampled=False)
    target = [model.account.target] if request.labels is None and model.account.target is not None else []
    models = [model] if against is None else [model, against]
    with source_table(settings, request.source) as streamed:
        hints = reading_hints(models, request, settings, also=[*target, *weighing.columns])
        table = streamed or read_table(request.data, hints)
        return assess.assess_model(
            model, table, request.labels, request.invalid, request.positive, request.threshold, weighing, against
        )
