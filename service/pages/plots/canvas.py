"""The look that all plots share, and a figure as inline SVG that a strict content security policy allows."""

import io
import re
import warnings
from dataclasses import dataclass, field
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from models.model import Model
from models.tables.cells import Label, spelling

INK, MUTED, FAINT = "#1c2530", "#5b6773", "#aab3bc"
PALETTE = ("#2166a5", "#d9731a", "#1b9272", "#b0508f", "#6f5bc0", "#b59a12", "#48a9d6", "#8a5a3c")
BLUE, ORANGE = PALETTE[:2]
HOOK = "hook-"
"""An artist whose gid starts with this keeps it as a class, by which the script finds it."""

_CHARACTER_POINTS = 5.4
_KEPT_STYLES = re.compile(r"(fill|stroke)(-\w+)?|opacity|text-anchor")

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


def new_axes(x: str, y: str, *, width: float = 280, height: float = 240, left: float = 46, right: float = 14) -> Axes:
    """Labelled axes with fixed margins, in points: automatic layout would double the time to draw."""
    bottom, top = 38, 8
    figure = Figure((width / 72, height / 72), dpi=72)
    inner_width, inner_height = width - left - right, height - bottom - top
    axes = figure.add_axes((left / width, bottom / height, inner_width / width, inner_height / height))
    axes.set_xlabel(short(x, 48))
    axes.set_ylabel(short(y, 36))
    axes.xaxis.set_label_coords(0.5, -23 / inner_height)
    axes.yaxis.set_label_coords((13 - left) / inner_width, 0.5)
    return axes


def short(label: Label, most: int = 24) -> str:
    """Users' text as one short line that XML can hold."""
    text = "".join(each if each.isprintable() else " " for each in spelling(label)[: most + 1])
    return text if len(text) <= most else f"{text[: most - 1]}…"


def room_for(labels: list[str]) -> float:
    """The margin that these tick labels need."""
    return 12 + _CHARACTER_POINTS * max(map(len, labels), default=0)


def class_colours(model: Model) -> list[str]:
    """Of two classes the positive is orange. Classes beyond the palette are grey."""
    if model.positive is not None:
        return [ORANGE if index == model.positive else BLUE for index in range(2)]
    return [*PALETTE, *[FAINT] * len(model.classes)][: len(model.classes)]


def class_legend(model: Model) -> Legend:
    named = [(spelling(label), colour) for label, colour in zip(model.classes, class_colours(model), strict=True)]
    return named[: len(PALETTE)] + [("Other classes", FAINT)] * (len(named) > len(PALETTE))


def finish(axes: Axes, title: str, caption: str, legend: Legend | None = None) -> Plot:
    figure, text = axes.get_figure(), io.StringIO()
    assert isinstance(figure, Figure)
    # The salt keeps apart the ids of the plots on a page. The browser, not matplotlib, has to find the glyphs.
    with matplotlib.rc_context({"svg.hashsalt": title}), warnings.catch_warnings(action="ignore"):
        FigureCanvasSVG(figure).print_svg(text)  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(text.getvalue())
    for element in list(root.iter()):
        _make_inline(element)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": f"{title}. {caption}"}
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
