"""The look that all plots share, and a figure as inline SVG that a strict content security policy allows."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from models.model import Model
from models.tables.cells import spelling
from service.pages.names import short

INK, MUTED, FAINT = "#1c2530", "#5b6773", "#aab3bc"
PALETTE = ("#2166a5", "#d9731a", "#1b9272", "#b0508f", "#6f5bc0", "#b59a12", "#48a9d6", "#8a5a3c", "#c8414b", "#3d4852")
BLUE, ORANGE = PALETTE[:2]
PALE = "#e3e8ec"
DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#f7f7f5", ORANGE])
DASHED = (0, (3, 2))
HOOK = "hook-"
"""An artist whose gid starts with this keeps it as a class, by which the script finds it."""

_CHARACTER, _WIDE_CHARACTER = 5.3, 8.0  # Points.
_KEPT_STYLES = re.compile(r"(fill|stroke)(-\w+)?|opacity|text-anchor|font-weight")

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "text.parse_math": False,
        "font.size": 9,
        "text.color": INK,
        "figure.facecolor": "none",
        "axes.facecolor": "none",
        "axes.edgecolor": FAINT,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titley": 1.0,  # A fixed place spares measuring every label.
        "axes.formatter.useoffset": False,
        "axes.axisbelow": True,
        "grid.color": "#e8ecef",
        "lines.linewidth": 1.6,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "xtick.major.pad": 5,
        "ytick.major.pad": 5,
    }
)

Legend = list[tuple[str, str]]
"""Names with their colours. The page sets them, where they can wrap."""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: Markup
    legend: Legend = field(default_factory=list)


def new_axes(
    x: str,
    y: str,
    *,
    among: Sequence[str] = (),
    width: float = 280,
    height: float = 240,
    left: float = 46,
    right: float = 14,
) -> Axes:
    """Labelled axes with fixed margins, in points: automatic layout would double the time to draw.

    A label that must be cut keeps what tells it from the names that it is `among`.
    """
    bottom, top = 38 if x else 20, 8
    figure = Figure((width / 72, height / 72), dpi=72)
    axes = figure.add_axes(Bbox.from_extents(left / width, bottom / height, 1 - right / width, 1 - top / height).bounds)
    axes.set_xlabel(short(x, int(width * 0.8 / _CHARACTER), among))
    axes.set_ylabel(short(y, int(axes.bbox.height / _CHARACTER), among))
    _place_labels(axes)
    return axes


def set_margin(axes: Axes, *, left: float | None = None, bottom: float | None = None) -> None:
    """Make room for tick labels, in points. The plot narrows for the left ones; the figure grows for those below."""
    figure, box = axes.get_figure(), axes.bbox.frozen()
    assert isinstance(figure, Figure)
    growth = 0 if bottom is None else bottom - box.y0
    width, height = figure.bbox.width, figure.bbox.height + growth
    figure.set_size_inches(width / 72, height / 72)
    corners = np.array([[box.x0 if left is None else left, box.y0 + growth], [box.x1, box.y1 + growth]])
    axes.set_position(Bbox(corners / [width, height]))
    _place_labels(axes)


def _place_labels(axes: Axes) -> None:
    """The axes' names go at the figure's edges."""
    box = axes.bbox
    axes.xaxis.set_label_coords(0.5, (15 - box.y0) / box.height)
    axes.yaxis.set_label_coords((13 - box.x0) / box.width, 0.5)


def room_for(labels: Iterable[str]) -> float:
    """The margin that these tick labels need."""
    return 12 + max(map(width_of, labels), default=0)


def width_of(text: str) -> float:
    """Roughly, in points: the browser chooses the font."""
    is_wide = (each.isupper() or unicodedata.east_asian_width(each) in "WF" for each in text)
    return sum(_WIDE_CHARACTER if wide else _CHARACTER for wide in is_wide)


def class_colours(model: Model) -> list[str]:
    """Of two classes the positive is orange. Classes beyond the palette are grey."""
    if model.positive is not None:
        return [ORANGE if index == model.positive else BLUE for index in range(2)]
    return [*PALETTE, *[FAINT] * len(model.classes)][: len(model.classes)]


def class_legend(model: Model) -> Legend:
    named = [(spelling(label), colour) for label, colour in zip(model.classes, class_colours(model), strict=True)]
    if len(named) <= len(PALETTE):
        return named
    return [*named[: len(PALETTE)], (f"The other {len(named) - len(PALETTE):,}", FAINT)]


def finish(axes: Axes, title: str, caption: str, legend: Legend | None = None) -> Plot:
    figure, text = axes.get_figure(), io.StringIO()
    assert isinstance(figure, Figure)
    # The salt keeps apart the ids of the plots on a page. The browser, not matplotlib, has to find the glyphs.
    with matplotlib.rc_context({"svg.hashsalt": title}), warnings.catch_warnings(action="ignore"):
        FigureCanvasSVG(figure).print_svg(text)  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(text.getvalue())
    for element in list(root.iter()):
        _make_inline(element)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": f"{title}. {caption}".strip()}
    return Plot(title, caption, Markup(ElementTree.tostring(root, encoding="unicode")), legend or [])


def _make_inline(element: ElementTree.Element) -> None:
    """Drop namespaces, and turn styles, which the policy forbids, into attributes."""
    element[:] = [child for child in element if not child.tag.endswith(("}style", "}metadata"))]
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    for declaration in element.attrib.pop("style", "").split(";"):
        name, _, value = (part.strip() for part in declaration.partition(":"))
        if _KEPT_STYLES.fullmatch(name):
            element.set(name, value)
    if element.tag in ("g", "image") and (gid := element.attrib.pop("id", "")).startswith(HOOK):
        element.set("class", gid)
