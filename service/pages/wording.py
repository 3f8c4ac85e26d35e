"""Numbers and names as the pages write them. What is undefined is a dash."""

import json
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from models.arrays import Json
from models.model import Model
from models.tables.cells import spelling
from service.pages.names import shortened

GROUPED_FROM = 10_000  # Smaller numbers may be years, which take no separator.

_TOO_LONG_TO_WRITE = 1e13
_HUGE_RATIO = 1e6
_LARGEST_EXPONENT = 709  # Beyond it a float overflows.
_DASH = "–"
_TITLES = {
    "logistic": "Logistic regression",
    "gam": "Additive model",
    "lda": "Linear discriminant analysis",
    "qda": "Quadratic discriminant analysis",
    "naive_bayes": "Naive Bayes",
    "knn": "Nearest neighbours",
    "null": "Null classifier",
    "auto": "Try all, keep the best",
    "maximum_likelihood": "Maximum likelihood",
    "firth": "Firth's bias-reduced estimate",
    "imported": "An equation fitted elsewhere",
}


def title(name: str) -> str:
    """An algorithm's or estimator's name in words."""
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def event_of(model: Model) -> str | None:
    """With two classes, what the probability is of, as in `default = Yes`."""
    if model.positive is None:
        return None
    label = spelling(model.classes[model.positive])
    return f"{model.account.target} = {label}" if model.account.target else label


def number(value: Any) -> str:
    """Four significant digits, or a large number whole."""
    size = abs(value) if isinstance(value, int | float) else 0
    if 1_000 <= size < _TOO_LONG_TO_WRITE:
        return _formatted(value, ",.0f" if size >= GROUPED_FROM else ".0f")
    return _formatted(value, ".4g")


def exact(value: float) -> str:
    """Every digit, and no exponent."""
    return format(Decimal(repr(value)).normalize(), "f")


def exp(value: Any) -> float | None:
    """An odds ratio from its logarithm."""
    if not isinstance(value, int | float):
        return None
    return math.exp(value) if value < _LARGEST_EXPONENT else math.inf


def ratio(value: Any) -> str:
    """With enough digits to tell it from 1, and no more than four where it is huge."""
    if isinstance(value, float) and value >= _HUGE_RATIO:
        return _formatted(value, ".4g")
    return fixed(value, 6) if isinstance(value, float) and 0 < abs(value - 1) < 0.001 else number(value)


def fixed(value: Any, places: int = 3) -> str:
    return _formatted(value, f".{places}f")


def percent(value: Any) -> str:
    return _formatted(value, ".1%")


def whole(value: Any) -> str:
    return _formatted(value, ",.0f")


def counted(count: int, noun: str) -> str:
    return f"{whole(count)} {noun}{'' if count == 1 else 's'}"


def in_parts(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """The fewest runs of at most so many items, as even as they can be."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]


def p_value(value: Any) -> str:
    return "< 0.001" if isinstance(value, float) and value < 0.001 else fixed(value)


def settings(params: Json) -> str:
    """Parameters on one line, as in `penalty ridge, strength 0.01`."""
    return ", ".join(f"{name} {_setting(value)}" for name, value in params.items() if value is not None)


def moment(time: str | None) -> str:
    return f"{time[:10]} {time[11:16]} UTC" if time else _DASH


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return number(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _formatted(value: Any, form: str) -> str:
    if not isinstance(value, int | float):
        return _DASH
    text = format(value, form)
    return text.replace("-", "−").replace("inf", "∞")


FILTERS: dict[str, Callable[..., Any]] = {
    "in_words": title,
    "label": spelling,
    "shortened": shortened,
    **{each.__name__: each for each in (number, exact, exp, ratio, fixed, percent, whole, p_value)},
    **{each.__name__: each for each in (counted, in_parts, settings, moment)},
}
