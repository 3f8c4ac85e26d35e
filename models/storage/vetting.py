"""A trial of an imported model at its extremes."""

import numpy as np

from models.features.feature import Frame
from models.insight.explanation import explain
from models.model import Model

_TRIAL_ROWS = 16


def stays_finite(model: Model) -> bool:
    """Whether rows as far out as the model accepts, in several directions, get finite scores and explanations."""
    encoding, random = model.encoding, np.random.default_rng(0)
    signs = random.choice([-1.0, 1.0], (len(encoding.numbers), _TRIAL_ROWS))
    signs[:, :4] = 0, 1, -1, np.nan if encoding.fills else 0
    numbers = signs * np.array([encoding.bounds[index] for index in encoding.numbers])[:, None]
    levels = [len(feature.levels) for feature in encoding.features if feature.levels]
    frame = Frame(numbers, [np.arange(_TRIAL_ROWS) % count for count in levels], _TRIAL_ROWS, bool(encoding.fills))
    try:
        with np.errstate(all="ignore"):
            probabilities, explanations = model.probabilities(frame), explain(model, frame)
    except (ArithmeticError, LookupError, ValueError):  # How a search for neighbours meets an infinite distance.
        return False
    sums = [each["log_odds"] or 0 for each in explanations]
    sums += [neighbor["distance"] for each in explanations for neighbor in each.get("neighbors", ())]
    return bool(np.isfinite(probabilities).all() and np.isfinite(sums).all())
