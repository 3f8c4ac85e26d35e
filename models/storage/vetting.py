"""What an imported model must pass beyond its own layout: an account that fits it, and a trial at its extremes."""

from typing import Any

import numpy as np

from models.account.profile import Profile
from models.features.feature import Frame
from models.insight.explanation import explain
from models.model import Model
from models.storage.state import require

_MOST_DEPTH = 20
_TRIAL_ROWS = 16


def vet(model: Model) -> None:
    _check_account(model)
    if model.profile is not None:
        _check_profile(model.profile, model)
    require(_stays_finite(model), "its numbers overflow")


def _check_account(model: Model) -> None:
    require(
        _is_shallow(
            [model.account.params, model.account.request, *(each.params for each in model.account.leaderboard or ())],
            _MOST_DEPTH,
        ),
        "its account is nested too deeply",
    )
    validation, count = model.account.validation, len(model.classes)
    if validation is not None:
        fits = validation.classes == [each.label for each in validation.per_class] == model.classes
        require(fits and _has_shape(validation.confusion_matrix, count, count), "its validation is of other classes")


def _check_profile(profile: Profile, model: Model) -> None:
    count, classes = len(profile.numbers), len(profile.class_means)
    numbers = {model.encoding.names[index] for index in model.encoding.numbers}
    fits = (
        numbers.issuperset(profile.numbers)
        and classes <= len(model.classes)
        and _has_shape(profile.ranges, count, 2)
        and _has_shape(profile.correlations, count, count)
        and _has_shape(profile.class_means, classes, count)
        and _has_shape(profile.class_deviations, classes, count)
    )
    require(fits, "its profile is of other features")


def _stays_finite(model: Model) -> bool:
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


def _has_shape(rows: list[list[Any]], height: int, width: int) -> bool:
    return len(rows) == height and all(len(row) == width for row in rows)


def _is_shallow(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)
