"""Training, importing and exporting. A child saves the model's file; the serving process commits it."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from models import training
from models.account.notes import Note
from models.arrays import Json
from models.classifiers import AUTO, find_algorithm
from models.errors import InvalidInputError, over_limit, size_text
from models.insight.assess import with_threshold
from models.model import Model
from models.storage.exchange import export, imported
from models.validation.candidates import expand_params
from service.formats.json_text import loads
from service.formats.payload import Payload
from service.formats.replies import TEXT, Reply
from service.formats.requests import parse_request
from service.operations.succession import Succession
from service.operations.tables import training_table
from service.registry.model_files import save_model
from service.registry.publishing import Draft
from service.registry.registry import Registry
from service.schemas.models import ImportRequest, VersionRequest
from service.schemas.training import TrainRequest
from service.settings import Settings

if TYPE_CHECKING:
    from service.work.child import Parent

_PARSED_JSON_GROWTH = 6
_RULE_FAULTS = ("no_validation", "unreachable_threshold")


def checked_request(payload: Payload, settings: Settings) -> TrainRequest:
    """All that can be refused without reading the table."""
    needed = payload.size * (_PARSED_JSON_GROWTH if payload.form is None else 1)
    _check_memory(needed, "table", "Send fewer rows, or use 'source'.", settings)
    request = parse_request(payload, TrainRequest)
    if request.algorithm != AUTO:
        expand_params(find_algorithm(request.algorithm), request.params, settings.limits)
    return request


def train(parent: "Parent", payload: Payload) -> Draft:
    settings = parent.settings
    request = checked_request(payload, settings)
    succession = Succession(_registry(parent), request.name, request.promote)
    observer = training.Observer(progress=parent.progress, revise=succession.revise, classes=succession.check)
    with training_table(request, settings) as table:
        try:
            model = training.train(table, request, settings.limits, observer)
        except InvalidInputError as error:
            if error.code not in _RULE_FAULTS or not succession.give_up_rule():
                raise
            model = training.train(table, request, settings.limits, observer)
    parent.progress("saving", 0.95)
    return _draft(parent, request.name, request.promote, succession.annotated(model.with_account(origin="training")))


def import_model(parent: "Parent", payload: Payload, folder: Path) -> Draft:
    _check_memory(payload.size * _PARSED_JSON_GROWTH, "model", "Train it on fewer rows.", parent.settings)
    request = parse_request(payload, ImportRequest)
    fields = _model_fields(request)
    model = imported(fields, parent.settings.limits)
    succession = Succession(_registry(parent), request.name, request.promote)
    if fields.get("threshold") is None:
        model = succession.with_live_threshold(model)
    return _draft(parent, request.name, request.promote, succession.annotated(model))


def change_threshold(parent: "Parent", name: str, request: VersionRequest, folder: Path) -> Draft:
    loaded = parent.model(name if request.source is None else f"{name}@{request.source}")
    model = with_threshold(loaded.model, request.threshold)
    message = f"This is version {loaded.version.number} with another threshold. It was not fitted again."
    model = model.with_notes([Note(code="threshold_changed", message=message)])
    succession = Succession(_registry(parent), name, request.promote)
    return _draft(parent, name, request.promote, succession.annotated(model))


def export_model(parent: "Parent", ref: str, folder: Path) -> Reply:
    return Reply.of(export(parent.model(ref).model)).set_aside(folder)


def export_sql(parent: "Parent", ref: str, dialect: str, table: str | None, folder: Path) -> Reply:
    from models.storage.sql.query import to_sql  # It brings sqlglot, which only children load.

    version, model = parent.model(ref)
    if table is None:
        table = version.name.replace(".", "_")  # A dot would name a schema.
    return Reply(to_sql(model, dialect, table).encode(), media_type=TEXT).set_aside(folder)


def _check_memory(needed: int, what: str, remedy: str, settings: Settings) -> None:
    if needed > settings.fit_memory:
        cost = f"Reading this {what} needs about {size_text(needed)} of memory"
        raise over_limit(cost, size_text(settings.fit_memory), "fit_memory", remedy)


def _model_fields(request: ImportRequest) -> Json:
    if request.model is not None:
        return request.model
    fields = loads(request.data.read_bytes(), "The file") if isinstance(request.data, Path) else None
    if not isinstance(fields, dict):
        raise InvalidInputError("invalid_model", "'data' must be a file that holds an export or an equation.")
    return fields


@functools.cache
def _registry(parent: "Parent") -> Registry:
    """One for a child's life, so that each log is read once."""
    return Registry(parent.store)


def _draft(parent: "Parent", name: str, promote: bool | None, model: Model) -> Draft:
    return Draft(name, promote, save_model(parent.store, name, model), model.description)
