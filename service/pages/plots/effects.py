"""Odds ratios with their intervals, and correlations among the features."""

import math

import numpy as np

from models.account.profile import Profile
from models.account.summary import Coefficient
from models.model import Model
from models.terms.names import INTERCEPT, column_name, split_name
from service.pages.names import shortened
from service.pages.plots.canvas import BLUE, DIVERGING, INK, ORANGE, PALE, Plot, finish, new_axes, room_for
from service.pages.plots.rulers import ratio_ticks
from service.pages.wording import fixed, number

_WIDTH = 400
_MOST_RATIOS = 16
_WIDEST = math.log(1e6)
_MOST_NAMED = 16
_MOST_WRITTEN = 6  # Features whose correlations fit in their cells as figures.
_PAIRS_TOLD = 3


def odds_ratios(model: Model) -> Plot | None:
    summary = model.account.summary
    coefficients = (summary.complete_rows or summary).coefficients or ()
    fitted = [each for each in coefficients if each.estimate and _has_a_meaning(each.term)]
    if not fitted:
        return None
    steps = _round_steps(model.profile)
    strength = [abs(each.z or (each.estimate or 0) * steps.get(each.term, 1)) for each in fitted]
    shown = [fitted[index] for index in sorted(np.argsort(strength)[-_MOST_RATIOS:])]
    logs = np.array([[each.estimate, each.ci_low, each.ci_high] for each in shown], np.float64)
    middle, low, high = np.clip(logs.T * [steps.get(each.term, 1) for each in shown], -_WIDEST, _WIDEST)
    names, rows = _row_names(model, shown, steps)
    colours = [ORANGE if value > 0 else BLUE for value in middle]

    lines = len(names)
    axes = new_axes("Odds ratio", "", width=_WIDTH, height=60 + 16 * max(lines, 4), left=room_for(names), right=20)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(rows, low, high, colours, linewidth=1.6)
    axes.scatter(middle, rows, 30, colours, zorder=3)
    least, most = np.nanmin([*middle, *low, -0.2]), np.nanmax([*middle, *high, 0.2])
    margin = 0.06 * (most - least)
    axes.set_xticks(*ratio_ticks(least - margin, most + margin))
    axes.set_yticks(range(lines), names)
    for line, label in enumerate(axes.get_yticklabels()):
        is_heading = line not in rows
        label.set(color=INK if is_heading or model.positive is not None else label.get_color())
        label.set(fontweight="bold" if is_heading else "normal")
    axes.set(xlim=(least - margin, most + margin), ylim=(lines - 0.4, -0.6))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")

    caption = ["Right of 1 raises the odds, for the step shown or else for one unit."]
    if np.isfinite(low).any():
        caption.append("Lines are 95% intervals.")
    if len(shown) < len(fitted):
        caption.append(f"These are the {len(shown)} strongest of {len(fitted):,}.")
    if max(-least, most) >= _WIDEST:
        caption.append("Ratios beyond a million to one are drawn at the edge.")
    return finish(axes, "Odds ratios", " ".join(caption))


def correlations(model: Model) -> Plot | None:
    if model.profile is None or len(model.profile.numbers) < 2:
        return None
    names, count = shortened(model.profile.numbers, 22), len(model.profile.numbers)
    matrix = np.where(np.eye(count, dtype=bool), np.nan, np.reshape(model.profile.correlations, (count, count)))
    is_named = count <= _MOST_NAMED
    places = range(count) if is_named else [0, *range(9, count, 10)]
    numbers = [str(place + 1) for place in places]
    labels = [f"{name}  {place + 1}" for place, name in enumerate(names)] if is_named else numbers
    left = max(46, room_for(labels))
    side = min(244, 70 * count, _WIDTH - left)
    ruler = " " if is_named else "Features, in order"
    axes = new_axes(ruler, "", width=_WIDTH, height=side + 46, left=left, right=_WIDTH - side - left)
    axes.set_facecolor(PALE)
    axes.imshow(matrix, DIVERGING, vmin=-1, vmax=1, interpolation="none", aspect="auto")
    axes.set_xticks(places, numbers)
    axes.set_yticks(places, labels)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(matrix if count <= _MOST_WRITTEN else ()):
        if row != column:
            axes.text(column, row, fixed(value, 2), ha="center", va="center", color="white" if value < -0.7 else INK)

    first, second = np.triu_indices(count, 1)
    strongest = np.argsort(-np.abs(matrix[first, second]), kind="stable")[:_PAIRS_TOLD]
    pairs = zip(first[strongest], second[strongest], strict=True)
    told = [f"{names[one]} and {names[other]}, {fixed(matrix[one, other], 2)}" for one, other in pairs]
    caption = f"Strongest: {'; '.join(told)}."
    if count < len(model.encoding.numbers):
        caption += f" These are the first {count} of {len(model.encoding.numbers):,} number features."
    legend = [("Move apart (−1)", BLUE), ("Move together (+1)", ORANGE)]
    return finish(axes, "Correlations among number features", caption, legend)


def _has_a_meaning(term: str) -> bool:
    """One piece of a spline never moves alone, so its odds ratio says nothing."""
    return term != INTERCEPT and all(part.function != "ns" for part in split_name(term))


def _round_steps(profile: Profile | None) -> dict[str, float]:
    """For each number, the largest power of ten within its range: the odds of one unit may be too small to see."""
    ranges = zip(profile.numbers, profile.ranges, strict=False) if profile else ()
    widths = {column_name(name): high - low for name, (low, high) in ranges if high > low}
    return {term: 10.0 ** math.floor(math.log10(width) + 1e-9) for term, width in widths.items()}


def _row_names(model: Model, shown: list[Coefficient], steps: dict[str, float]) -> tuple[list[str], list[int]]:
    """The plot's lines of text, and which line each coefficient has. With many classes, each class heads its own."""
    dates = {column_name(feature.name) for feature in model.encoding.features if feature.is_date}
    terms = shortened([each.term for each in shown], 28)
    classes = shortened([each.label for each in shown], 28)
    lines: list[str] = []
    rows = []
    for place, each in enumerate(shown):
        if model.positive is None and (place == 0 or each.label != shown[place - 1].label):
            lines.append(classes[place])
        step = steps.get(each.term, 1)
        unit = " days" if each.term in dates else ""
        rows.append(len(lines))
        lines.append(terms[place] if step == 1 else f"{terms[place]} +{number(step)}{unit}")
    return lines, rows
