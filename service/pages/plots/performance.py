"""How the model did on held-out rows: ROC, precision-recall, calibration, and scores by true class."""

import numpy as np
from matplotlib.axes import Axes

from models.arrays import Json
from models.model import Model
from models.tables.cells import spelling
from service.pages.plots.canvas import (
    BLUE,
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
    short,
)
from service.pages.wording import fixed

_TICKS, _TICK_LABELS = (0, 0.25, 0.5, 0.75, 1), ("0", "0.25", "0.5", "0.75", "1")
_LIMITS = (-0.02, 1.02)
_MOST_RIDGES = 10


def roc(model: Model) -> Plot | None:
    validation = model.describe()["validation"]
    if not _curve(validation, "roc"):
        return None
    axes = _unit_square("False positive rate", "Recall (true positive rate)")
    _chance(axes, [0, 1])
    legend, reading = _draw_curves(axes, model, "roc", "false_positive_rate", "true_positive_rate")
    _mark(axes, model, validation["false_positive_rate"], validation["recall"])
    area = f"{'Mean area' if model.positive is None else 'Area'} {fixed(validation['roc_auc'])}"
    return finish(axes, "ROC curve", f"{area}; the diagonal is chance. {reading}", legend)


def precision_recall(model: Model) -> Plot | None:
    validation = model.describe()["validation"]
    if not _curve(validation, "precision_recall"):
        return None
    axes = _unit_square("Recall", "Precision")
    if model.positive is not None:
        _chance(axes, [validation["per_class"][model.positive]["support"] / validation["rows"]] * 2)
    legend, reading = _draw_curves(axes, model, "precision_recall", "recall", "precision")
    _mark(axes, model, validation["recall"], validation["precision"])
    caption = f"Average precision {fixed(validation['average_precision'])}. {reading}"
    return finish(axes, "Precision and recall", caption, legend)


def calibration(model: Model) -> Plot | None:
    points = _curve(model.describe()["validation"], "calibration")
    if not points:
        return None
    axes = _unit_square("Predicted probability", "Observed share")
    _chance(axes, [0, 1])
    sizes = 10 + 70 * np.sqrt(np.divide(points["rows"], max(points["rows"])))
    axes.plot(points["predicted"], points["observed"], color=BLUE, linewidth=1)
    axes.scatter(points["predicted"], points["observed"], sizes, BLUE, edgecolors="white", zorder=3, clip_on=False)
    return finish(axes, "Calibration", "On the diagonal, probabilities mean what they say. Larger dots hold more rows.")


def scores_by_class(model: Model) -> Plot | None:
    histograms = (model.profile.plain() if model.profile else {}).get("scores")
    if not histograms:
        return None
    ridges = list(zip(model.classes, class_colours(model), histograms[:_MOST_RIDGES], strict=False))
    names = [short(label, 12) for label, _, _ in ridges]
    about = "their own class" if model.positive is None else spelling(model.classes[model.positive])
    axes = new_axes(f"Probability of {about}", "True class", left=max(46, 16 + room_for(names)))
    for row, (_, colour, counts) in enumerate(ridges):
        heights = 0.85 * np.divide(counts, max(*counts, 1))
        edges = np.linspace(0, 1, len(counts) + 1)
        axes.stairs(heights - row, edges, baseline=-row, fill=True, facecolor=colour, edgecolor=colour, linewidth=0.6)
    axes.set(xlim=_LIMITS, ylim=(0.95 - len(ridges), 0.95))
    axes.set_xticks(_TICKS, _TICK_LABELS)
    axes.set_yticks(0.4 - np.arange(len(ridges)), names)
    caption = "Each class is scaled to its own tallest bar."
    if model.threshold is not None:
        axes.axvline(model.threshold, color=INK, linewidth=1, linestyle=(0, (3, 2)), gid=f"{HOOK}cut")
        _frame(axes)
        caption += " The dashed line is the threshold."
    elif len(ridges) < len(model.classes):
        caption += f" These are the first {len(ridges)} classes."
    return finish(axes, "Scores by true class", caption)


def _curve(figures: Json | None, kind: str) -> Json | None:
    return ((figures or {}).get("curves") or {}).get(kind)


def _unit_square(x: str, y: str) -> Axes:
    axes = new_axes(x, y)
    axes.set(xlim=_LIMITS, ylim=_LIMITS)
    axes.set_xticks(_TICKS, _TICK_LABELS)
    axes.set_yticks(_TICKS, _TICK_LABELS)
    axes.grid()
    return axes


def _chance(axes: Axes, heights: list[float]) -> None:
    axes.plot([0, 1], heights, color=FAINT, linewidth=1, linestyle=(0, (4, 3)))


def _draw_curves(axes: Axes, model: Model, kind: str, x: str, y: str) -> tuple[Legend, str]:
    """A curve for each of a few classes, or else one. Gives the legend, and how to read the plot."""
    validation = model.describe()["validation"]
    each = model.positive is None and len(model.classes) <= len(PALETTE)
    for figures, colour in zip(validation["per_class"] if each else [validation], PALETTE, strict=False):
        if points := _curve(figures, kind):
            axes.plot(points[x], points[y], color=colour, linewidth=1.2 if each else 1.8)
    if each:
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
