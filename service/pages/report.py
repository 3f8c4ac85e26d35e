"""A version's report, made in a child process: only there is matplotlib imported."""

from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from models.arrays import Json
from models.classifiers.linear import Linear
from models.errors import InvalidInputError, listing, quote, suggestion
from models.insight import slices
from models.model import Model
from service.formats.replies import Reply
from service.pages.rendering import page
from service.registry.history import History, Version
from service.registry.publishing import describe

if TYPE_CHECKING:
    from service.work.child import Parent


def report_page(
    parent: "Parent", history: History, version: Version, across: str | None, up: str | None, folder: Path
) -> Reply:
    from service.pages.plots.gallery import plots_of

    ref = f"{version.name}@{version.number}"
    model = parent.model(ref).model
    axes = slices.list_axes(model)
    chosen = [_axis(axes, name) for name in dict.fromkeys((across, up)) if name] or slices.most_telling(model, axes)
    classifier = model.classifier
    return page(
        "report.html",
        ref=ref,
        model=describe(history, version, model.describe()),
        live=history.live,
        fields=_fields(model),
        plots=plots_of(version.saved.file, model, chosen),
        axes=[axis.name for axis in axes],
        chosen=[axis.name for axis in chosen],
        has_scores=model.ranking is not None,
        has_intervals=model.positive is not None and isinstance(classifier, Linear) and len(classifier.error_root),
    ).set_aside(folder)


def _axis(axes: list[slices.Axis], name: str) -> slices.Axis:
    known = {axis.name: axis for axis in axes}
    if name not in known:
        advice = suggestion(name, list(known)) or f" These can: {listing(known) or 'none'}."
        raise InvalidInputError("unknown_feature", f"{quote(name)} cannot be plotted.{advice}")
    return known[name]


def _fields(model: Model) -> list[Json]:
    """The features for the form that scores a row, each with its typical value if that is known."""
    features, fills = model.encoding.features, model.encoding.fills
    return [feature.describe() | {"typical": fill} for feature, fill in zip_longest(features, fills)]
