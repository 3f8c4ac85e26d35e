"""How the probabilities follow the features: a curve along one, or the decision boundary across two."""

import numpy as np
from matplotlib.axes import Axes

from models.arrays import Floats
from models.insight import slices
from models.model import Model
from service.pages.names import shortened
from service.pages.plots.canvas import (
    DASHED,
    DIVERGING,
    INK,
    PALETTE,
    Plot,
    class_colours,
    class_legend,
    finish,
    new_axes,
    room_for,
    set_margin,
)
from service.pages.plots.rulers import name_columns, rule
from service.pages.wording import event_of, percent

_WIDTH, _HEIGHT = 400, 290
_BANDS = np.linspace(0, 1, 11)
_LONGEST_LEVEL = 24
_ROOM_FOR_A_NAME = 16  # Points, for the name of the upright axis.


def response(model: Model, *chosen: slices.Axis) -> Plot | None:
    if not chosen:
        return None
    remarks = ""
    if len(model.encoding.features) > len(chosen):
        remarks += " Other features are held at their median or most frequent level."
    for axis in chosen:
        levels = len(model.encoding.features[axis.index].levels or ())
        if levels > axis.levels:
            remarks += f" These are the first {axis.levels} of the {levels:,} levels of {axis.name}."
    if len(chosen) == 2:
        return _boundary(model, chosen[0], chosen[1], remarks)
    return _curve(model, chosen[0], remarks)


def _curve(model: Model, axis: slices.Axis, remarks: str) -> Plot:
    """A category's levels go down the side, where their names have room."""
    positions, probabilities = slices.curve(model, axis)
    drawn = range(min(len(model.classes), len(PALETTE))) if model.positive is None else [model.positive]
    about = "Probability" if model.positive is None else f"Probability of {event_of(model)}"
    colours = class_colours(model)
    if axis.levels:
        axes = new_axes(about, axis.name, among=model.encoding.names, width=_WIDTH, height=_HEIGHT)
        for place, label in enumerate(drawn):
            beside = 0.06 * (place - (len(drawn) - 1) / 2)
            axes.plot(probabilities[label], positions + beside, "o", color=colours[label])
        _rule_up(axes, model, axis)
        axes.set(xlim=(-0.02, 1.02), ylim=(axis.high, axis.low))
    else:
        axes = new_axes(axis.name, about, among=model.encoding.names, width=_WIDTH, height=_HEIGHT)
        for label in drawn:
            axes.plot(positions, probabilities[label], color=colours[label], linewidth=2)
        _rule_across(axes, model, axis)
        axes.set(ylim=(-0.02, 1.02))
    axes.grid()
    if model.threshold is None:
        which = "each class" if len(drawn) == len(model.classes) else f"each of the first {len(drawn)} classes"
        return finish(axes, "Probability curve", f"One for {which}.{remarks}", class_legend(model)[: len(drawn)])
    (axes.axvline if axis.levels else axes.axhline)(model.threshold, color=INK, linewidth=1, linestyle=DASHED)
    return finish(axes, "Probability curve", f"The dashed line is the model's threshold.{remarks}")


def _boundary(model: Model, across: slices.Axis, up: slices.Axis, remarks: str) -> Plot:
    x, y, probabilities = slices.grid(model, across, up)
    axes = new_axes(across.name, up.name, among=model.encoding.names, width=_WIDTH, height=_HEIGHT)
    if model.positive is None or model.threshold is None:
        _regions(axes, model, x, y, probabilities)
        caption = "Each colour is where that class is the most probable."
    else:
        caption = _bands(axes, x, y, probabilities[model.positive], model.threshold)
    if not (across.levels or up.levels):
        _class_centres(axes, model, across, up)
        caption += " Crosses are class means ± one standard deviation."
    _rule_up(axes, model, up)
    _rule_across(axes, model, across)
    return finish(axes, "Decision boundary", caption + remarks, class_legend(model))


def _bands(axes: Axes, x: Floats, y: Floats, shares: Floats, threshold: float) -> str:
    """Shade by the positive class's probability, and say how to read that."""
    least, most = shares.min(), shares.max()
    axes.contourf(x, y, np.clip(shares, 1e-9, 1 - 1e-9), _BANDS, colors=DIVERGING(0.25 + 0.5 * (_BANDS[1:] - 0.05)))
    if least < threshold <= most:
        axes.contour(x, y, shares, [threshold], colors=INK, linewidths=1.4)
        return "Bands are tenths of probability. The line is the model's threshold."
    if most - least > 1e-3:  # A rare class may stay within one band.
        axes.contour(x, y, shares, 4, colors=INK, linewidths=0.5).clabel(fmt="%g")
    return f"Here the probability runs from {percent(least)} to {percent(most)}, and never crosses the threshold."


def _regions(axes: Axes, model: Model, x: Floats, y: Floats, probabilities: Floats) -> None:
    """A class's region is where it leads the best of the others, which gives smooth edges on a coarse grid."""
    named, others = np.split(probabilities, [len(PALETTE)])
    if len(others):
        probabilities = np.concatenate([named, others.max(axis=0, keepdims=True)])
    winners, colours = probabilities.argmax(axis=0), class_colours(model)
    second, best = np.partition(probabilities, -2, axis=0)[-2:]
    for label in np.unique(winners).tolist():
        lead = np.where(winners == label, best - second + 1e-9, probabilities[label] - best - 1e-9)
        axes.contourf(x, y, lead, [0, 2], colors=colours[label], alpha=0.28)


def _class_centres(axes: Axes, model: Model, across: slices.Axis, up: slices.Axis) -> None:
    profile = model.profile
    assert profile is not None  # Numbers have axes only by its ranges.
    places = [profile.numbers.index(axis.name) for axis in (across, up)]
    colours = class_colours(model)[: len(PALETTE)]
    for means, deviations, colour in zip(profile.class_means, profile.class_deviations, colours, strict=False):
        (x, y), (wide, tall) = np.take(means, places), np.take(deviations, places)
        axes.plot([x - wide, x + wide, np.nan, x, x], [y, y, np.nan, y - tall, y + tall], color=colour, linewidth=1.2)
        axes.plot(x, y, "o", color=colour, markeredgecolor="white", ms=7, zorder=3)


def _rule_up(axes: Axes, model: Model, axis: slices.Axis) -> None:
    feature = model.encoding.features[axis.index]
    if feature.levels:
        labels = shortened(feature.levels[: axis.levels], _LONGEST_LEVEL)
        axes.set_yticks(range(axis.levels), labels)
    else:
        labels = rule(axes.yaxis, axis.low, axis.high, feature)
    axes.set_ylim(axis.low, axis.high)
    set_margin(axes, left=_ROOM_FOR_A_NAME + room_for(labels))


def _rule_across(axes: Axes, model: Model, axis: slices.Axis) -> None:
    feature = model.encoding.features[axis.index]
    if feature.levels:
        name_columns(axes, shortened(feature.levels[: axis.levels], _LONGEST_LEVEL))
    else:
        rule(axes.xaxis, axis.low, axis.high, feature, axes.bbox.width)
    axes.set_xlim(axis.low, axis.high)
