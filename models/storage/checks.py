"""What a model that is read in must pass, whether it is a stored state, an export or an equation."""

from typing import Any

import numpy as np

from models.arrays import Json
from models.errors import InvalidInputError, over_limit, quote
from models.spec import Limits
from models.tables.cells import Label, spelling


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InvalidInputError("invalid_model", f"The model cannot be used: {fault}. Send an export unchanged.")


def are_labels(labels: list[Label]) -> bool:
    """Whether each can be told from the others, and from a gap."""
    return len(set(map(spelling, labels)) - {""}) == len(labels)


def check_size(classes: int, terms: int, limits: Limits) -> None:
    if classes > limits.max_classes:
        raise over_limit(f"The model has {classes:,} classes", limits.max_classes, "max_classes", "Use fewer.")
    if terms > limits.max_terms:
        raise over_limit(f"The model has {terms:,} terms", limits.max_terms, "max_terms", "Use fewer.")


def check_power(name: str, power: int, limits: Limits) -> None:
    if power > limits.max_degree:
        raise over_limit(f"{quote(name)} has the power {power}", limits.max_degree, "max_degree", "Lower it.")


def checked_arrays(given: Json, shapes: dict[str, Any], sizes: dict[str, int]) -> Json:
    """Arrays of the declared shapes. An axis named `integer` is no axis, and marks whole numbers."""
    require(given.keys() == shapes.keys(), f"it needs exactly the arrays {', '.join(shapes)}")
    arrays = {}
    for name, shape in shapes.items():
        axes = [axis for axis in shape if axis != "integer"]
        try:
            array = np.asarray(given[name])
        except ValueError:
            array = np.asarray(None)
        if array.size == 0:  # JSON forgets the axes after an empty one.
            array = np.empty([*array.shape, *(sizes.get(axis, 0) for axis in axes[array.ndim :])], np.int64)
        kinds = "i" if "integer" in shape else "if"
        require(array.dtype.kind in kinds and np.isfinite(array).all(), f"{quote(name)} is not all finite numbers")
        expected = tuple(sizes.setdefault(axis, size) for axis, size in zip(axes, array.shape, strict=False))
        require(
            array.ndim == len(axes) and array.shape == expected,
            f"{quote(name)} is not {' × '.join(axes) or 'one number'}",
        )
        arrays[name] = array if "integer" in shape else array.astype(np.float64, copy=False)
    return arrays
