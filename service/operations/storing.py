"""Training, importing and exporting. A child saves the model's file; the serving process commits it."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from models import training
from models.classifiers import AUTO, find_algorithm
from models.errors import over_limit, size_text
from models.model import Model
from models.storage.equation import from_equation
from models.storage.state import from_state, to_state
from models.storage.vetting import vet
from models.validation.selection import expand_params
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.requests import parse_request
from service.operations.tables import training_table
from service.registry.model_files import save_model
from service.registry.publishing import Draft
from service.schemas.models import ImportRequest
from service.schemas.training import TrainRequest
from service.settings import Settings

if TYPE_CHECKING:
    from service.work.child import Parent

_PARSED_JSON_GROWTH = 6


def checked_request(payload: Payload, settings: Settings) -> TrainRequest:
    """All that can be refused without reading the table."""
    needed = payload.size * (_PARSED_JSON_GROWTH if payload.form is None else 1)
    if needed > settings.fit_memory:
        what = f"Reading this table needs about {size_text(needed)} of memory"
        raise over_limit(what, size_text(settings.fit_memory), "fit_memory", "Send fewer rows, or use 'source'.")
    request = parse_request(payload, TrainRequest)
    if request.algorithm != AUTO:
        expand_params(find_algorithm(request.algorithm), request.params, settings.limits)
    return request


def train(parent: "Parent", payload: Payload) -> Draft:
    settings = parent.settings
    request = checked_request(payload, settings)
    classes = functools.partial(parent.ask, "classes", request.name, request.promote)
    with training_table(request, settings) as table:
        model = training.train(table, request, settings.limits, training.Observer(parent.progress, classes))
    parent.progress("saving", 0.95)
    return _draft(parent, request.name, request.promote, model)


def import_model(parent: "Parent", payload: Payload) -> Draft:
    request = parse_request(payload, ImportRequest)
    limits = parent.settings.limits
    model = (from_state if "format" in request.model else from_equation)(request.model, limits)
    vet(model)
    return _draft(parent, request.name, request.promote, model)


def export_model(parent: "Parent", ref: str, folder: Path) -> Reply:
    return Reply.of(to_state(parent.model(ref).model)).set_aside(folder)


def _draft(parent: "Parent", name: str, promote: bool | None, model: Model) -> Draft:
    return Draft(name, promote, save_model(parent.store, name, model), model.describe())
