"""The inputs of the form that scores one row, each starting at its feature's typical value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Literal

from models.features.feature import Feature
from models.model import Model
from models.tables.cells import spelling
from models.tables.dates import iso_date


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["number", "category", "date", "datetime-local"]
    typical: str
    """Empty where it is not known, as in an imported equation."""
    levels: Sequence[str] = ()
    mark: str = "."
    """A number's decimal mark in training."""


def fields_of(model: Model) -> list[Field]:
    by_type = {"category": _category, "date": _date, "number": _number}
    fills = zip_longest(model.encoding.features, model.encoding.fills)
    return [by_type[feature.type](feature, fill) for feature, fill in fills]


def _category(feature: Feature, fill: float | None) -> Field:
    levels = [spelling(level) for level in feature.levels or ()]
    return Field(feature.name, "category", "" if fill is None else levels[int(fill)], levels)


def _date(feature: Feature, fill: float | None) -> Field:
    if any(days % 1 for days in (feature.low, feature.high) if days is not None):
        moment = "" if fill is None else datetime.fromisoformat(iso_date(fill)).isoformat(timespec="minutes")
        return Field(feature.name, "datetime-local", moment)
    return Field(feature.name, "date", "" if fill is None else iso_date(math.floor(fill)))


def _number(feature: Feature, fill: float | None) -> Field:
    """Written as in training, so that whoever types over it has the example."""
    mark, sign = feature.notation.mark, feature.notation.sign
    typical = "" if fill is None else f"{100 * fill:.10g}%" if sign == "%" else f"{fill:.12g}"
    return Field(feature.name, "number", typical.replace(".", mark), mark=mark)
