"""What an additive model learnt: each feature's curve or level effects over the data's spread, and pairs as maps."""

import numpy as np
from matplotlib.axes import Axes

from models.arrays import Floats, Ints
from models.features.feature import MISSING_LEVEL
from models.insight.shapes import Scale, Shape
from models.model import Model
from models.terms.curves import PART_LABELS
from service.pages.names import shortened
from service.pages.plots.canvas import (
    BLUE,
    DIVERGING,
    FAINT,
    INK,
    MUTED,
    ORANGE,
    PALETTE,
    Plot,
    class_colours,
    finish,
    new_axes,
    room_for,
    set_margin,
)
from service.pages.plots.rulers import date_labels, name_columns, ratio_ticks, rule
from service.pages.wording import GROUPED_FROM, exact, number

_HEIGHT = 180
_Z = 1.96  # Standard errors in half a 95% band.
_LEAST_REACH = 0.4  # Log-odds each way. A slight effect must look slight.
_BAND_REACH = 0.5  # How far beyond the curves a band may stretch the plot, as a share of their range.
_TAIL = 0.005  # The share of rows that a curve may leave off at each end: a few far values would squash the rest.
_FEWEST_ROWS = 0.001  # The share of rows under which a map leaves out an hour or a gap.
_SPREAD_HEIGHT = 0.17  # Of the plot.
_SPREAD_BINS, _SPREAD_COLOUR = 24, "#d8dee4"
_BAND_OPACITY = 0.18
_GAP_AT = 1.17  # In widths of the plot.
_ROOM_FOR_A_RATIO = 34  # Points.
_MOST_LEVELS = 12
_MOST_BANDS = 3  # Classes whose bands can be told apart.
_LONGEST_LEVEL = 20


def shape_plot(model: Model, shape: Shape) -> Plot:
    scale = shape.axes[0]
    if len(shape.axes) == 2:
        return _pair(model, shape)
    if scale.kind in PART_LABELS:
        return _cycle(model, shape)
    if scale.knots is not None and len(scale.knots) > 2:
        return _curve(model, shape, np.array(scale.knots))
    return _levels(model, shape)  # A number with two values is drawn as two levels.


def _curve(model: Model, shape: Shape, knots: Floats) -> Plot:
    scale, shares = shape.axes[0], shape.shares[: len(knots)]
    shown = _central(shares)
    x = knots[shown]
    axes = new_axes("", "", height=_HEIGHT, left=36, right=50 if scale.gap else 14)
    _draw_spread(axes, *_histogram(knots, shares, shown))
    for values, margins, colour in _by_class(model, shape):
        _draw_band(axes, x, values[shown], margins[shown], colour)
    _rule_ratios(axes, shape, shown, scale.gap)
    feature = model.encoding.features[model.encoding.names.index(scale.feature)]
    rule(axes.xaxis, x[0], x[-1], feature, axes.bbox.width)
    axes.set_xlim(x[0], x[-1])
    if scale.gap:
        _draw_gap(axes, model, shape)
    return finish(axes, shape.name, "")


def _draw_gap(axes: Axes, model: Model, shape: Shape) -> None:
    """A gap's effect stands to the right of the curve, over the share of rows that have one."""
    beside = axes.get_yaxis_transform()
    for values, margins, colour in _by_class(model, shape):
        ends = np.clip([values[-1] - margins[-1], values[-1] + margins[-1]], *axes.get_ylim())
        axes.plot([_GAP_AT, _GAP_AT], ends, color=colour, linewidth=1.2, transform=beside, clip_on=False)
        axes.plot(_GAP_AT, values[-1], "o", color=colour, ms=5, transform=beside, clip_on=False)
    for text, height in ((_share(shape.shares[-1]), 0.02), ("gap", -0.08)):
        axes.text(_GAP_AT, height, text, color=MUTED, ha="center", transform=axes.transAxes)


def _cycle(model: Model, shape: Shape) -> Plot:
    """Months, weekdays or hours, in their order."""
    labels = _labels(shape.axes[0])
    places = np.arange(len(labels), dtype=np.float64)
    axes = new_axes("", "", height=_HEIGHT, left=36)
    _draw_spread(axes, np.arange(len(labels) + 1.0) - 0.5, shape.shares)
    for values, margins, colour in _by_class(model, shape):
        _draw_band(axes, places, values, margins, colour, marker="o")
    _rule_ratios(axes, shape, np.arange(len(labels)))
    name_columns(axes, labels, may_skip=True)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    return finish(axes, shape.name, "")


def _levels(model: Model, shape: Shape) -> Plot:
    """The levels that move most rows furthest, from the one that raises the odds most."""
    labels = _labels(shape.axes[0])
    weighty = _weightiest(shape.shares * np.abs(shape.values).max(axis=0))
    shown = weighty[np.argsort(-shape.values[0, weighty], kind="stable")]
    names = shortened([labels[place] for place in shown], _LONGEST_LEVEL)
    rows = np.arange(len(shown))
    axes = new_axes("", "", height=_HEIGHT, left=max(36, room_for(names)), right=36)
    classes = _by_class(model, shape)
    for place, (values, margins, colour) in enumerate(classes):
        beside = rows + 0.6 * (place - (len(classes) - 1) / 2) / len(classes)
        if len(classes) == 1:
            axes.barh(rows, values[shown], min(0.7, 0.12 * len(rows)), color=colour, alpha=_BAND_OPACITY)
        axes.hlines(beside, (values - margins)[shown], (values + margins)[shown], colour, linewidth=1.4)
        axes.plot(values[shown], beside, "o", color=colour, ms=5 if len(classes) == 1 else 3)
    for row, share in enumerate(shape.shares[shown]):
        axes.text(1.03, row, _share(share), color=MUTED, va="center", transform=axes.get_yaxis_transform())
    low, high = _reach(shape, shown)
    axes.axvline(0, color=FAINT, linewidth=1, zorder=1)
    axes.set_xticks(*ratio_ticks(low, high, int(axes.bbox.width / _ROOM_FOR_A_RATIO), "×"))
    axes.set_yticks(rows, names, color=INK)
    axes.set(xlim=(low, high), ylim=(len(rows) - 0.4, -0.6))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    cut = f"The {len(shown)} levels that matter most, of {len(labels):,}." if len(shown) < len(labels) else ""
    return finish(axes, shape.name, cut)


def _pair(model: Model, shape: Shape) -> Plot:
    """Each cell is a level or a knot of either feature, so the map gives most room to where the rows are."""
    strength = shape.shares * np.abs(shape.values)
    strongest = int(strength.sum(axis=(1, 2)).argmax())
    values, shares, strength = shape.values[strongest], shape.shares, strength[strongest]
    up, across = shape.axes
    if across.kind == "category":  # Levels have more room down the side.
        up, across, values, shares, strength = across, up, values.T, shares.T, strength.T
    rows, columns = _cells(up, shares, strength), _cells(across, shares.T, strength.T)
    cells = np.ma.masked_where(shares <= 0, values)[np.ix_(rows, columns)]
    reach = max(float(np.abs(cells).max()), _LEAST_REACH)

    axes = new_axes(across.name, up.name, among=model.encoding.names, height=_HEIGHT)
    edges = [np.arange(count + 1) - 0.5 for count in (len(columns), len(rows))]
    axes.pcolormesh(*edges, cells, cmap=DIVERGING, vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.5)
    names = shortened([_labels(up)[place] for place in rows], _LONGEST_LEVEL)
    every = -(-len(rows) // _MOST_LEVELS)
    axes.set_yticks(range(0, len(rows), every), names[::every])
    set_margin(axes, left=16 + room_for(names))
    names = shortened([_labels(across)[place] for place in columns], _LONGEST_LEVEL)
    name_columns(axes, names, may_skip=across.kind != "category" and MISSING_LEVEL not in names)
    axes.yaxis.set_inverted(up.knots is None)  # Numbers rise, but names are read downwards.
    axes.spines[:].set_visible(False)

    remarks = []
    if model.positive is None:
        remarks.append(f"For {shape.classes[strongest]}, which it moves most.")
    if any(len(scale.labels or ()) > _MOST_LEVELS for scale in shape.axes if scale.kind == "category"):
        remarks.append("Only the levels that matter most are shown.")
    least, most = (number(float(f"{np.exp(end):.2g}")) for end in (cells.min(), cells.max()))
    legend = [(f"Down to ×{least}", BLUE), (f"Up to ×{most}", ORANGE)]
    return finish(axes, shape.name, " ".join(remarks), legend)


def _by_class(model: Model, shape: Shape) -> list[tuple[Floats, Floats, str]]:
    """Each drawn class's effects, the half widths of their bands, and its colour."""
    colours = [BLUE] if model.positive is not None else class_colours(model)[: len(PALETTE)]
    return list(zip(shape.values, _margins(shape), colours, strict=False))


def _margins(shape: Shape) -> Floats:
    if shape.errors is None or len(shape.values) > _MOST_BANDS:
        return np.zeros_like(shape.values)
    return _Z * shape.errors


def _reach(shape: Shape, shown: Ints, with_gap: bool = False) -> tuple[float, float]:
    """The log-odds that a plot covers."""
    values, margins = shape.values[: len(PALETTE), shown], _margins(shape)[: len(PALETTE), shown]
    low, high = min(values.min(), -_LEAST_REACH), max(values.max(), _LEAST_REACH)
    if with_gap:  # Its effect, but not its band, which is very wide where gaps are few.
        low, high = min(low, shape.values[:, -1].min()), max(high, shape.values[:, -1].max())
    slack = _BAND_REACH * (high - low)
    low = np.clip((values - margins).min(), low - slack, low)
    high = np.clip((values + margins).max(), high, high + slack)
    edge = 0.05 * (high - low)
    return float(low - edge), float(high + edge)


def _rule_ratios(axes: Axes, shape: Shape, shown: Ints, with_gap: bool = False) -> None:
    """The ratios go up the side, and leave the foot of the plot to the spread of the rows."""
    low, high = _reach(shape, shown, with_gap)
    axes.axhline(0, color=FAINT, linewidth=1, zorder=1)
    axes.set_yticks(*ratio_ticks(low, high, sign="×"))
    axes.set_ylim(high - (high - low) / (1 - _SPREAD_HEIGHT), high)
    axes.grid(axis="y")


def _draw_band(axes: Axes, x: Floats, values: Floats, margins: Floats, colour: str, marker: str = "") -> None:
    axes.fill_between(x, values - margins, values + margins, color=colour, alpha=_BAND_OPACITY, linewidth=0)
    axes.plot(x, values, color=colour, linewidth=1.8, marker=marker, ms=3.5)


def _draw_spread(axes: Axes, edges: Floats, shares: Floats) -> None:
    heights = _SPREAD_HEIGHT * shares / shares.max()
    axes.stairs(heights, edges, fill=True, color=_SPREAD_COLOUR, transform=axes.get_xaxis_transform())


def _histogram(knots: Floats, shares: Floats, shown: Ints) -> tuple[Floats, Floats]:
    """Edges and heights. A knot's rows are taken to lie evenly on its side of the half-way points to its neighbours."""
    borders = np.concatenate([knots[:1], (knots[1:] + knots[:-1]) / 2, knots[-1:]])
    if np.ptp(np.diff(knots[shown])) == 0:  # Counts or years: each knot is a value, and gets a bar.
        return borders, shares
    edges = np.linspace(knots[shown[0]], knots[shown[-1]], _SPREAD_BINS + 1)
    return edges, np.diff(np.interp(edges, borders, np.cumsum([0, *shares])))


def _share(share: float) -> str:
    return "<1%" if share < 0.01 else f"{share:.0%}"


def _central(shares: Floats) -> Ints:
    """The knots but for those at either end that hold hardly any rows."""
    below, above = np.cumsum(shares), np.cumsum(shares[::-1])[::-1]
    central = np.flatnonzero(np.minimum(below, above) > _TAIL * shares.sum())
    return central if len(central) > 2 else np.arange(len(shares))


def _weightiest(weights: Floats) -> Ints:
    return np.sort(np.argsort(-weights, kind="stable")[:_MOST_LEVELS])


def _cells(scale: Scale, shares: Floats, strength: Floats) -> Ints:
    """The positions that a map shows along the first axis of these tables."""
    if scale.kind == "category":
        return _weightiest(strength.sum(axis=1))
    return np.flatnonzero(shares.sum(axis=1) > _FEWEST_ROWS)


def _rounded(knots: list[float]) -> list[str]:
    """To the fewest digits that tell them apart. Years keep all four."""
    for digits in range(2, 17):
        rounded = [float(round(knot)) if abs(knot) >= 10**digits else float(f"{knot:.{digits}g}") for knot in knots]
        if len(set(rounded)) == len(knots):
            break
    return [exact(knot) if abs(knot) < GROUPED_FROM else number(knot) for knot in rounded]


def _labels(scale: Scale) -> list[str]:
    """A name for each position."""
    if scale.knots is None:
        labels = list(scale.labels or ())
    else:
        labels = date_labels(scale.knots) if scale.kind == "date" else _rounded(scale.knots)
    return [*labels, MISSING_LEVEL] if scale.gap else labels
