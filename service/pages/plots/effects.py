"""Odds ratios with their intervals, and correlations among the features."""

import math

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from models.arrays import Json
from models.classifiers.logistic.summary import INTERCEPT
from models.model import Model
from service.pages.plots.canvas import BLUE, INK, ORANGE, Plot, finish, new_axes, room_for, short
from service.pages.wording import fixed, number

DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#f7f7f5", ORANGE])

_MOST_RATIOS = 16
_WIDEST = math.log(1e6)
_MOST_NAMED = 16
_PAIRS_TOLD = 3


def odds_ratios(model: Model) -> Plot | None:
    coefficients = model.describe()["summary"].get("coefficients") or ()
    steps = _round_steps(model.profile.plain() if model.profile else None)
    fitted = [each for each in coefficients if each["term"] != INTERCEPT and each["estimate"]]
    if not fitted:
        return None
    strength = [abs(each["z"] or each["estimate"] * steps.get(each["term"], 1)) for each in fitted]
    shown = [fitted[index] for index in sorted(np.argsort(strength)[-_MOST_RATIOS:])]
    logs = np.array([[each[key] for key in ("estimate", "ci_low", "ci_high")] for each in shown], np.float64)
    middle, low, high = np.clip(logs.T * [steps.get(each["term"], 1) for each in shown], -_WIDEST, _WIDEST)
    names = [_row_name(model, each, steps) for each in shown]
    rows = -np.arange(len(shown))
    colours = [ORANGE if value > 0 else BLUE for value in middle]

    axes = new_axes("Odds ratio", "", width=400, height=60 + 17 * max(len(shown), 4), left=room_for(names), right=20)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(rows, low, high, colours, linewidth=1.6)
    axes.scatter(middle, rows, 30, colours, zorder=3)
    least, most = np.nanmin([*middle, *low, -0.2]), np.nanmax([*middle, *high, 0.2])
    ticks = _ratio_ticks(least, most)
    axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
    axes.set_yticks(rows, names, color=INK)
    margin = 0.06 * (most - least)
    axes.set(xlim=(least - margin, most + margin), ylim=(0.4 - len(shown), 0.6))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")

    caption = "Right of 1 raises the odds, for the step shown or else for one unit."
    caption += " Lines are 95% intervals." * bool(np.isfinite(low).any())
    caption += f" These are the {len(shown)} strongest of {len(fitted):,}." * (len(shown) < len(fitted))
    caption += " Ratios beyond a million to one are drawn at the edge." * bool(max(-least, most) >= _WIDEST)
    return finish(axes, "Odds ratios", caption)


def correlations(model: Model) -> Plot | None:
    profile = model.profile.plain() if model.profile else {"numbers": []}
    names, count = profile["numbers"], len(profile["numbers"])
    if count < 2:
        return None
    matrix = np.reshape(profile["correlations"], (count, count))
    named = count <= _MOST_NAMED
    labels = [f"{short(name, 16)}  {place + 1}" for place, name in enumerate(names)] if named else []
    left = max(46, room_for(labels))
    side = min(244, 70 * count)
    ruler = "" if named else "Features, in order"
    axes = new_axes(ruler, "", width=400, height=side + 46, left=left, right=400 - side - left)
    axes.set_facecolor("#e8ecef")
    matrix = np.where(np.eye(count, dtype=bool), np.nan, matrix)
    axes.imshow(matrix, DIVERGING, vmin=-1, vmax=1, interpolation="none", aspect="auto")
    places = range(count) if named else [0, *range(9, count, 10)]
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, labels or [str(place + 1) for place in places])
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(matrix if count <= 6 else ()):
        if row != column:
            axes.text(column, row, fixed(value, 2), ha="center", va="center", color="white" if value < -0.7 else INK)

    first, second = np.triu_indices(count, 1)
    strongest = np.argsort(-np.abs(matrix[first, second]), kind="stable")[:_PAIRS_TOLD]
    pairs = "; ".join(
        f"{short(names[a])} and {short(names[b])}, {fixed(matrix[a, b], 2)}"
        for a, b in zip(first[strongest], second[strongest], strict=True)
    )
    legend = [("Move apart (−1)", BLUE), ("Move together (+1)", ORANGE)]
    return finish(axes, "Correlations among number features", f"Strongest: {pairs}.", legend)


def _round_steps(profile: Json | None) -> dict[str, float]:
    """For each number, the largest power of ten within its range: the odds of one unit may be too small to see."""
    ranges = zip(profile["numbers"], profile["ranges"], strict=False) if profile else ()
    return {name: 10.0 ** math.floor(math.log10(high - low) + 1e-9) for name, (low, high) in ranges if high > low}


def _row_name(model: Model, coefficient: Json, steps: dict[str, float]) -> str:
    term = coefficient["term"]
    name = f"{short(term, 20)} +{number(steps[term])}" if steps.get(term, 1) != 1 else short(term, 28)
    return name if model.positive is not None else f"{short(coefficient['class'], 10)}: {short(name, 22)}"


def _ratio_ticks(least: float, most: float) -> list[float]:
    """Round ratios between two log-odds."""
    if most - least < 1.5:
        ticks = list(MaxNLocator(5).tick_values(math.exp(least), math.exp(most)))
    elif most - least < 4:
        ticks = [digit * 10.0**power for power in range(-2, 2) for digit in (1, 2, 5)]
    else:
        stride = math.ceil((most - least) / math.log(10) / 5)
        ticks = [10.0 ** (stride * power) for power in range(-6, 7)]
    return [tick for tick in ticks if tick > 0]
