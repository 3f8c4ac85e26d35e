"""How the probabilities follow the features: a curve along one, or the decision boundary across two."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.axis import XAxis
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from models.arrays import Floats
from models.insight import slices
from models.model import Model
from models.tables.cells import spelling
from service.pages.plots import canvas
from service.pages.plots.canvas import INK, PALETTE, Plot, class_colours, finish, new_axes, short
from service.pages.plots.effects import DIVERGING
from service.pages.wording import percent

_WIDTH, _HEIGHT = 400, 290
_BANDS = np.linspace(0, 1, 11)


def response(model: Model, chosen: list[slices.Axis]) -> Plot | None:
    if not chosen:
        return None
    others = len(model.encoding.features) > len(chosen)
    held = " Other features are held at their median or most frequent level." * others
    return _curve(model, chosen[0], held) if len(chosen) == 1 else _boundary(model, chosen[0], chosen[1], held)


def _curve(model: Model, axis: slices.Axis, held: str) -> Plot:
    positions, probabilities = slices.curve(model, axis)
    drawn = range(min(len(model.classes), len(PALETTE))) if model.positive is None else [model.positive]
    about = "" if model.positive is None else f" of {spelling(model.classes[model.positive])}"
    axes, colours = new_axes(axis.name, f"Probability{about}", width=_WIDTH, height=_HEIGHT), class_colours(model)
    for place, label in enumerate(drawn):
        x = positions + 0.08 * (place - (len(drawn) - 1) / 2) * bool(axis.levels)  # Side by side at each level.
        axes.plot(x, probabilities[label], "o" if axis.levels else "-", color=colours[label], linewidth=2)
    axes.set(xlim=(axis.low, axis.high), ylim=(-0.02, 1.02))
    _rule(axes.xaxis, model, axis)
    axes.grid()
    if model.threshold is None:
        return finish(axes, "Probability curve", f"One for each class.{held}", canvas.class_legend(model)[: len(drawn)])
    axes.axhline(model.threshold, color=INK, linewidth=1, linestyle=(0, (3, 2)))
    return finish(axes, "Probability curve", f"The dashed line is the model's threshold.{held}")


def _boundary(model: Model, across: slices.Axis, up: slices.Axis, held: str) -> Plot:
    x, y, probabilities = slices.grid(model, across, up)
    left = 16 + canvas.room_for(_levels(model, up)) if up.levels else 60
    axes = new_axes(across.name, up.name, width=_WIDTH, height=_HEIGHT, left=left)
    if model.positive is None or model.threshold is None:
        _regions(axes, model, x, y, probabilities)
        caption = "Each colour is where that class is the most probable."
    else:
        caption = _bands(axes, x, y, probabilities[model.positive], model.threshold)
    if not (across.levels or up.levels):
        _class_centres(axes, model, across, up)
        caption += " Crosses are class means ± one standard deviation."
    axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    _rule(axes.xaxis, model, across)
    _rule(axes.yaxis, model, up)
    return finish(axes, "Decision boundary", caption + held, canvas.class_legend(model))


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
    profile = model.profile.plain() if model.profile else {}
    places = [profile["numbers"].index(axis.name) for axis in (across, up)]
    colours = class_colours(model)[: len(PALETTE)]
    for means, deviations, colour in zip(profile["class_means"], profile["class_deviations"], colours, strict=False):
        (x, y), (wide, tall) = np.take(means, places), np.take(deviations, places)
        axes.plot([x - wide, x + wide, np.nan, x, x], [y, y, np.nan, y - tall, y + tall], color=colour, linewidth=1.2)
        axes.plot(x, y, "o", color=colour, markeredgecolor="white", ms=7, zorder=3)


def _levels(model: Model, axis: slices.Axis, most: int = 14) -> list[str]:
    return [short(level, most) for level in (model.encoding.features[axis.index].levels or ())[: axis.levels]]


def _rule(ruler: Ruler, model: Model, axis: slices.Axis) -> None:
    if axis.levels:
        ruler.set_ticks(range(axis.levels), _levels(model, axis, 60 // axis.levels if isinstance(ruler, XAxis) else 14))
    else:
        ruler.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        ruler.set_major_formatter(StrMethodFormatter("{x:,.6g}"))
