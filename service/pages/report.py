"""A version's report, made in a child process: only there is matplotlib imported."""

from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from pydantic import BaseModel, Field

from models.classifiers.linear import Linear
from models.errors import InvalidInputError, listing, quote, suggestion
from models.insight import slices
from models.model import Model
from models.storage.sql import DIALECTS
from service.formats.replies import Reply
from service.pages import thresholds
from service.pages.fields import fields_of
from service.pages.rendering import ROOT_FROM_A_REPORT, page
from service.pages.verdict import is_routine, verdict_on
from service.pages.wording import event_of
from service.registry.entries import Version
from service.registry.going_live import hold_notes
from service.registry.history import History

if TYPE_CHECKING:
    from service.work.child import Parent

_MOST_AXES_OFFERED = 200
_MOST_SHAPES = 200  # Each takes some 30 ms to draw.
_MORE_SHAPES = 24
_MOST_KEPT = 20


class View(BaseModel):
    """Which plots a report shows."""

    x: str | None = Field(None, description="A feature to plot the probabilities along.")
    y: str | None = Field(None, description="A second feature, for a decision boundary.")
    plots: int = Field(11, ge=0, le=_MOST_SHAPES, description="For `gam`, how many of its shapes to draw.")


def report_page(parent: "Parent", history: History, version: Version, view: View, folder: Path) -> Reply:
    from service.pages.plots.gallery import plots_of, shape_plots_of

    ref = f"{version.name}@{version.number}"
    model = parent.model(ref).model
    is_live = version.number == history.live
    notes = [*model.account.notes, *hold_notes(version, is_live)]
    axes = slices.list_axes(model)
    asked = [_axis(axes, name) for name in dict.fromkeys((view.x, view.y)) if name]
    chosen = asked or slices.most_telling(model, axes)
    offered = [axis.name for place, axis in enumerate(axes) if place < _MOST_AXES_OFFERED or axis in chosen]
    return page(
        "report.html",
        ROOT_FROM_A_REPORT,
        ref=ref,
        history=history,
        version=version,
        is_live=is_live,
        model=model,
        account=model.account,
        event=event_of(model),
        verdict=verdict_on(model),
        warnings=[note for note in notes if not is_routine(note)],
        routine_notes=[note for note in notes if is_routine(note)],
        plots=plots_of(version.saved.file, model, chosen),
        shapes=shape_plots_of(version.saved.file, model, view.plots),
        more_shapes=min(view.plots + _MORE_SHAPES, _MOST_SHAPES),
        axes=offered,
        more_axes=len(axes) - len(offered),
        chosen=[axis.name for axis in chosen],
        thresholds=_thresholds(version.saved.file, model),
        fields=fields_of(model),
        has_intervals=_has_intervals(model),
        watches_drift=parent.settings.drift,
        dialects=[] if model.algorithm == "knn" else list(DIALECTS),
    ).set_aside(folder)


def _axis(axes: list[slices.Axis], name: str) -> slices.Axis:
    known = {axis.name: axis for axis in axes}
    if name not in known:
        advice = suggestion(name, list(known)) or f" These can: {listing(known) or 'none'}."
        raise InvalidInputError("unknown_feature", f"{quote(name)} cannot be plotted.{advice}")
    return known[name]


@cached(LRUCache(_MOST_KEPT), key=lambda file, model: file)
def _thresholds(file: str, model: Model) -> thresholds.Thresholds | None:
    return thresholds.offered(model)


def _has_intervals(model: Model) -> bool:
    classifier = model.classifier
    return model.positive is not None and isinstance(classifier, Linear) and len(classifier.error_root) > 0
