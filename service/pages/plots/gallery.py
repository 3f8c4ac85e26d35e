"""All the plots of a report. Versions never change, so the latest plots are kept, by the name of the version's file."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
from cachetools import LRUCache, cached

from models.insight.shapes import Shape, shapes
from models.insight.slices import Axis
from models.model import Model
from service.monitoring.logs import event
from service.pages.plots import effects, performance
from service.pages.plots.canvas import Legend, Plot, class_legend
from service.pages.plots.response import response
from service.pages.plots.shape import shape_plot

_PAINTERS = (
    performance.roc,
    performance.gains,
    performance.precision_recall,
    performance.calibration,
    performance.scores_by_class,
    effects.odds_ratios,
    effects.correlations,
)
_MOST_KEPT = 400  # About twenty reports' worth.


@dataclass(frozen=True)
class ShapePlots:
    plots: list[Plot]
    left_off: int
    legend: Legend


def plots_of(file: str, model: Model, chosen: list[Axis]) -> dict[str, Plot | None]:
    """Each plot by name, or None where the model has nothing to draw it from."""
    plots = {paint.__name__: _plot((file, paint), partial(paint, model)) for paint in _PAINTERS}
    return plots | {"response": _plot((file, *chosen), partial(response, model, *chosen))}


def shape_plots_of(file: str, model: Model, most: int) -> ShapePlots:
    """The most important shapes of an additive model. Any other model has none."""
    learnt = _by_importance(model, shapes(model))
    plots = [_plot((file, place), partial(shape_plot, model, shape)) for place, shape in enumerate(learnt[:most])]
    return ShapePlots([plot for plot in plots if plot], len(learnt) - len(plots), class_legend(model))


def _by_importance(model: Model, learnt: list[Shape]) -> list[Shape]:
    """By the summary's figures, which the page lists. Those count a date's parts as one, so these go by their own."""
    listed = {frozenset(effect.features): effect.importance for effect in model.account.summary.effects or ()}
    parts = Counter(frozenset(shape.features) for shape in learnt)

    def importance(shape: Shape) -> float:
        features = frozenset(shape.features)
        return listed[features] if features in listed and parts[features] == 1 else shape.importance

    return sorted(learnt, key=importance, reverse=True)


@cached(LRUCache(_MOST_KEPT), key=lambda key, paint: key)
def _plot(key: Hashable, paint: Callable[[], Plot | None]) -> Plot | None:
    try:
        with np.errstate(all="ignore"):
            return paint()
    except (ValueError, LookupError, ArithmeticError) as error:
        # An import's summaries have the right types, but their lengths and sizes can be anything.
        event(logging.WARNING, "plot_left_out", type=type(error).__name__)
        return None
