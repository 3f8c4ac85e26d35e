"""Class priors: the training shares, or those that a request gives."""

from typing import Annotated

import numpy as np
from pydantic import Field

from models.arrays import Floats
from models.blocks.design import Design
from models.checked import Checked
from models.errors import InvalidInputError, listing
from models.features.target import find_class
from models.tables.cells import Matcher


class PriorParams(Checked):
    priors: dict[str, Annotated[float, Field(gt=0, le=1)]] | None = None
    """Each class's share, summing to 1. By default the shares in the data."""


def class_priors(design: Design, params: PriorParams, final: bool) -> Floats:
    """A fold may lack a class, so only the `final` fit insists that every name is one."""
    classes = design.rows.classes
    if params.priors is None:
        return design.rows.class_weights / design.total
    priors, matcher = np.zeros(len(classes)), Matcher(classes)
    for name, share in params.priors.items():
        if final or matcher.find(name) is not None:
            priors[find_class(classes, name, "params.priors")] = share
    total = sum(params.priors.values())
    if not priors.all() or abs(total - 1) > 0.011:
        detail = (
            f"'params.priors' must give a share to each of {listing(classes)}, summing to 1;"
            f" it gives {len(params.priors)} that sum to {total:g}."
        )
        raise InvalidInputError("invalid_priors", detail)
    return np.asarray(priors / priors.sum())


def prior_shift(design: Design, params: PriorParams, final: bool) -> Floats:
    """What to add to each class's log-odds against the first, where the rows were sampled by their class.

    Such sampling multiplies each class's probability by a constant, so it moves only the intercepts.
    """
    if params.priors is None:
        return np.zeros(design.classes)
    shift = np.log(class_priors(design, params, final) / design.rows.class_weights)
    return np.asarray(shift - shift[0])
