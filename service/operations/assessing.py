"""The figures that /metrics answers with."""

from pathlib import Path

from models.account.metrics import Metrics
from models.insight import assess
from models.insight.weighing import Weighing
from models.model import Model
from service.formats.payload import Payload
from service.formats.replies import TEXT, Reply
from service.formats.requests import check_rows, parse_request, read_table
from service.formats.terminal.metrics_text import metrics_text
from service.operations.tables import reading_hints, source_table
from service.registry.catalog import Loaded
from service.schemas.assessing import MetricsRequest
from service.settings import Settings
from service.work.host import Host

# Costs, in multiplications.
_A_BYTE = 1_000  # To parse and read it.
_A_ROW = 600  # To rank its scores.
_A_PAIR_OF_CLASSES = 300
_UNBOUNDED = 1e12  # Work whose size the request does not show: files, any number of classes, or loading scipy.
_LEAST_BYTES_A_ROW = 4


def assess_request(host: Host, payload: Payload, media_type: str, folder: Path | None) -> Reply:
    host.afford(payload.size * _A_BYTE)
    request = parse_request(payload, MetricsRequest)
    if request.source is not None or request.predictions is not None or request.against is not None:
        host.afford(_UNBOUNDED)
    if request.model is None:
        metrics = _of_lists(request, host.settings)
    else:
        loaded = host.model(request.model)
        host.afford(_cost(loaded.model, request, payload))
        against = None if request.against is None else host.model(request.against)
        metrics = _of_model(request, loaded, against, host.settings)
    if media_type == TEXT:
        return Reply(metrics_text(metrics).encode(), media_type=TEXT)
    return Reply.of(metrics.plain()).set_aside(folder)


def _cost(model: Model, request: MetricsRequest, payload: Payload) -> float:
    if request.has_rows:
        of_rows = payload.size / _LEAST_BYTES_A_ROW * (model.row_cost + _A_ROW)
    else:
        of_rows = len(model.ranking.scores) * _A_ROW if model.ranking else 0
    return of_rows + _A_PAIR_OF_CLASSES * len(model.classes) ** 2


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
