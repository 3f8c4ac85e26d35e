"""All the plots of a report. Versions never change, so the latest plots are kept."""

import functools
import logging
from collections import OrderedDict
from collections.abc import Callable, Hashable

import numpy as np

from models.insight.slices import Axis
from models.model import Model
from service.monitoring.logs import event
from service.pages.plots import effects, performance
from service.pages.plots.canvas import Plot
from service.pages.plots.response import response

Painter = Callable[[Model], Plot | None]

_PAINTERS: tuple[Painter, ...] = (
    performance.roc,
    performance.precision_recall,
    performance.calibration,
    performance.scores_by_class,
    effects.odds_ratios,
    effects.correlations,
)
_MOST_KEPT = 200
_kept: OrderedDict[Hashable, Plot | None] = OrderedDict()


def plots_of(file: str, model: Model, chosen: list[Axis]) -> dict[str, Plot | None]:
    """Each plot by name, or None where the model has nothing to draw it from. `file` identifies the version."""
    plots = {paint.__name__: _plot((file, paint), paint, model) for paint in _PAINTERS}
    return plots | {"response": _plot((file, *chosen), functools.partial(response, chosen=chosen), model)}


def _plot(key: Hashable, paint: Painter, model: Model) -> Plot | None:
    if key not in _kept:
        try:
            with np.errstate(all="ignore"):
                _kept[key] = paint(model)
        except (ValueError, LookupError, ArithmeticError) as error:
            # An import's summaries have the right types, but their lengths and sizes can be anything.
            event(logging.WARNING, "plot_left_out", type=type(error).__name__)
            _kept[key] = None
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    _kept.move_to_end(key)
    return _kept[key]
