"""Numbers and names as the pages write them. What is undefined is a dash."""

import json
from collections.abc import Callable
from typing import Any

from models.arrays import Json
from models.tables.cells import spelling

_DASH = "–"
_TITLES = {
    "logistic": "Logistic regression",
    "lda": "Linear discriminant analysis",
    "qda": "Quadratic discriminant analysis",
    "naive_bayes": "Naive Bayes",
    "knn": "Nearest neighbours",
    "null": "Null classifier",
    "auto": "Try them all and keep the best",
    "maximum_likelihood": "Maximum likelihood",
    "firth": "Firth's bias-reduced estimate",
    "imported": "An equation fitted elsewhere",
}


def title(name: str) -> str:
    """An algorithm's or estimator's name in words."""
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def number(value: Any) -> str:
    """Four significant digits, or a large number whole."""
    large = isinstance(value, int | float) and 1_000 <= abs(value) < 1e9
    return _formatted(value, ",.0f" if large else ".4g")


def ratio(value: Any) -> str:
    """With enough digits to tell it from 1."""
    return fixed(value, 6) if isinstance(value, float) and 0 < abs(value - 1) < 0.001 else number(value)


def fixed(value: Any, places: int = 3) -> str:
    return _formatted(value, f".{places}f")


def percent(value: Any) -> str:
    return _formatted(value, ".1%")


def whole(value: Any) -> str:
    return _formatted(value, ",.0f")


def p_value(value: Any) -> str:
    return "< 0.001" if isinstance(value, float) and value < 0.001 else fixed(value)


def settings(params: Json) -> str:
    """Parameters on one line, as in `penalty ridge, strength 0.01`."""
    return ", ".join(f"{name} {_setting(value)}" for name, value in params.items() if value is not None)


def moment(created: str) -> str:
    return f"{created[:10]} {created[11:16]} UTC"


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return number(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _formatted(value: Any, form: str) -> str:
    if not isinstance(value, int | float):
        return _DASH
    text = format(value, form)
    return f"−{text[1:]}" if text.startswith("-") else text


FILTERS: dict[str, Callable[..., str]] = {
    "in_words": title,
    "label": spelling,
    **{each.__name__: each for each in (number, ratio, fixed, percent, whole, p_value, settings, moment)},
}
