"""How the model did on held-out rows: ROC, gains, precision-recall, calibration, and scores by true class."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from models.account.metrics import Curves, Metrics
from models.model import Model
from service.pages.names import shortened
from service.pages.plots.canvas import (
    BLUE,
    DASHED,
    FAINT,
    HOOK,
    INK,
    ORANGE,
    PALETTE,
    Legend,
    Plot,
    class_colours,
    class_legend,
    finish,
    new_axes,
    room_for,
)
from service.pages.plots.rulers import rule
from service.pages.wording import event_of, fixed, percent

Points = tuple[Sequence[float], Sequence[float]]

_TICKS, _TICK_LABELS = (0, 0.25, 0.5, 0.75, 1), ("0", "0.25", "0.5", "0.75", "1")
_LIMITS = (-0.02, 1.02)
_MOST_RIDGES = 10
_RARE = 0.5  # Calibration is drawn close up if no bin's probability or share reaches this.


def roc(model: Model) -> Plot | None:
    def points(curves: Curves) -> Points | None:
        return (curves.roc.false_positive_rate, curves.roc.true_positive_rate) if curves.roc else None

    figures = model.account.validation
    if not (figures and figures.curves and figures.curves.roc):
        return None
    axes = _unit_square("False positive rate", "Recall (true positive rate)")
    _chance(axes, [0, 1])
    legend, reading = _draw_curves(axes, model, figures, points)
    _mark(axes, model, figures.false_positive_rate, figures.recall)
    area = f"{'Mean area' if model.positive is None else 'Area'} {fixed(figures.roc_auc)}"
    return finish(axes, "ROC curve", f"{area}; the diagonal is chance. {reading}", legend)


def gains(model: Model) -> Plot | None:
    figures = model.account.validation
    if not (figures and figures.gains):
        return None
    rows = np.cumsum([0, *(group.rows for group in figures.gains)])
    taken, captured = rows / rows[-1], [0, *(group.captured for group in figures.gains)]
    axes = _unit_square("Share of rows, highest scores first", "Share of the events")
    _chance(axes, [0, 1])
    axes.plot(taken, captured, "o-", color=BLUE, ms=4, linewidth=1.8, clip_on=False)
    caption = (
        f"The top {taken[1]:.0%} hold {percent(captured[1])} of the events, a lift of {figures.gains[0].lift:.1f}."
        f" KS is {fixed(figures.ks, 2)}."
    )
    return finish(axes, "Gains", caption)


def precision_recall(model: Model) -> Plot | None:
    def points(curves: Curves) -> Points | None:
        curve = curves.precision_recall
        return (curve.recall, curve.precision) if curve else None

    figures = model.account.validation
    if not (figures and figures.curves and figures.curves.precision_recall):
        return None
    axes = _unit_square("Recall", "Precision")
    if model.positive is not None:
        _chance(axes, [figures.per_class[model.positive].support / figures.rows] * 2)
    _, reading = _draw_curves(axes, model, figures, points)  # It shares the ROC curve's legend.
    _mark(axes, model, figures.recall, figures.precision)
    return finish(axes, "Precision and recall", f"Average precision {fixed(figures.average_precision)}. {reading}")


def calibration(model: Model) -> Plot | None:
    figures = model.account.validation
    if not (figures and figures.curves):
        return None
    bins = figures.curves.calibration
    axes = _unit_square("Predicted probability", "Observed share")
    _chance(axes, [0, 1])
    sizes = 10 + 30 * np.sqrt(np.divide(bins.rows, max(bins.rows)))
    axes.plot(bins.predicted, bins.observed, color=BLUE, linewidth=1)
    axes.scatter(bins.predicted, bins.observed, sizes, BLUE, edgecolors="white", zorder=3, clip_on=False)
    largest = max(*bins.predicted, *bins.observed)
    if 0 < largest < _RARE:
        top = 1.15 * largest
        for ruler in (axes.xaxis, axes.yaxis):
            rule(ruler, 0, top, length=axes.bbox.height)
        axes.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    return finish(
        axes, "Calibration", "Each dot is a group of rows. On the diagonal, probabilities mean what they say."
    )


def scores_by_class(model: Model) -> Plot | None:
    if not (model.profile and model.profile.scores):
        return None
    ridges = list(zip(class_colours(model), model.profile.scores[:_MOST_RIDGES], strict=False))
    names = shortened(model.classes[: len(ridges)], 18)
    about = event_of(model) or "own class"
    axes = new_axes(f"Probability of {about}", "", left=max(24, room_for(names)))
    for row, (colour, counts) in enumerate(ridges):
        heights = 0.85 * np.divide(counts, max(*counts, 1))
        edges = np.linspace(0, 1, len(counts) + 1)
        axes.stairs(heights - row, edges, baseline=-row, fill=True, facecolor=colour, edgecolor=colour, linewidth=0.6)
    axes.set(xlim=_LIMITS, ylim=(0.95 - len(ridges), 0.95))
    axes.set_xticks(_TICKS, _TICK_LABELS)
    axes.set_yticks(0.4 - np.arange(len(ridges)), names)
    caption = "Each class is scaled to its own tallest bar."
    if model.threshold is not None:
        axes.axvline(model.threshold, color=INK, linewidth=1, linestyle=DASHED, gid=f"{HOOK}cut")
        _frame(axes)
        caption += " The dashed line is the threshold."
    elif len(ridges) < len(model.classes):
        caption += f" These are the first {len(ridges)} of {len(model.classes):,} classes."
    return finish(axes, "Scores by true class", caption)


def _unit_square(x: str, y: str) -> Axes:
    axes = new_axes(x, y, left=50)
    axes.set(xlim=_LIMITS, ylim=_LIMITS)
    axes.set_xticks(_TICKS, _TICK_LABELS)
    axes.set_yticks(_TICKS, _TICK_LABELS)
    axes.grid()
    return axes


def _chance(axes: Axes, heights: list[float]) -> None:
    axes.plot([0, 1], heights, color=FAINT, linewidth=1, linestyle=DASHED)


def _draw_curves(
    axes: Axes, model: Model, figures: Metrics, points_of: Callable[[Curves], Points | None]
) -> tuple[Legend, str]:
    """A curve for each of a few classes, or else one. Gives the legend, and how to read the plot."""
    by_class = model.positive is None and len(model.classes) <= len(PALETTE)
    curves = [each.curves for each in figures.per_class] if by_class else [figures.curves]
    for each, colour in zip(curves, PALETTE, strict=False):
        if points := each and points_of(each):
            axes.plot(*points, color=colour, linewidth=1.2 if by_class else 1.8)
    if by_class:
        return class_legend(model), "Each class against the rest."
    return [], "All classes pooled." if model.positive is None else "The dot is the threshold."


def _mark(axes: Axes, model: Model, x: float | None, y: float | None) -> None:
    """The dot that the threshold slider moves. While a rate is undefined it waits out of sight."""
    if model.positive is not None:
        place = (-1, -1) if x is None or y is None else (x, y)
        axes.plot(*place, "o", ms=8, color=ORANGE, markeredgecolor="white", clip_on=False, gid=f"{HOOK}dot")
        _frame(axes)


def _frame(axes: Axes) -> None:
    """An unseen line from (0, 0) to (1, 1), by which the script turns rates into places."""
    axes.plot([0, 1], [0, 1], alpha=0, clip_on=False, gid=f"{HOOK}frame")
