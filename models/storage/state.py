"""A model as plain data: built-in values and numeric arrays. The stored file and the export both hold this."""

import dataclasses
from typing import Any

import numpy as np

from models.arrays import Json
from models.classifiers import find_algorithm
from models.classifiers.base import Algorithm, Size
from models.classifiers.gam.tables import can_look_up
from models.errors import over_limit, quote, size_text
from models.evaluation.bins import EDGES, LINE_WIDTH, OWN_BINS, Baseline
from models.evaluation.ranking import Ranking
from models.features.feature import MISSING_LEVEL
from models.model import Model
from models.spec import Limits
from models.storage.checks import are_labels, check_power, check_size, checked_arrays, require
from models.storage.layout import FeatureState, State, parse_stored
from models.storage.upgrade import FORMAT, upgrade
from models.tables.table import clean_names
from models.terms.encoding import Encoding
from models.terms.groups import Group

_LARGEST_FILL = 1e300  # Leaves room to centre it without overflow.
_RANKING_SHAPES = dict.fromkeys(("scores", "positives", "negatives"), ("scores",))


def to_state(model: Model) -> Json:
    encoding = model.encoding
    features = [
        {
            **feature.model_dump(),
            "fill": encoding.fills[index] if encoding.fills else None,
            "imputed": encoding.imputed[index],
            "bound": encoding.bounds[index],
        }
        for index, feature in enumerate(encoding.features)
    ]
    return {
        "format": FORMAT,
        "algorithm": model.algorithm,
        "classes": model.classes,
        "positive": model.positive,
        "threshold": model.threshold,
        "features": features,
        "groups": [group.stored() for group in encoding.groups],
        "centre": encoding.centre,
        "scale": encoding.scale,
        "classifier": _arrays_of(model.classifier),
        "about": model.account.plain(),
        "profile": model.profile and model.profile.plain(),
        "ranking": model.ranking and _arrays_of(model.ranking),
        "baseline": model.baseline and _arrays_of(model.baseline),
    }


def from_state(fields: Any, limits: Limits | None = None) -> Model:
    """Rebuild a model, checking everything that scoring relies on. `limits` apply to an import."""
    state = State.parse(upgrade(fields), "model") if limits else parse_stored(upgrade(fields))
    groups = [Group(tuple(factors)) for factors in state.groups]
    terms = sum(group.width for group in groups)
    if limits:
        counted_terms = 0 if state.algorithm == "gam" else terms  # A gam's terms are only cells of tables.
        check_size(len(state.classes), max(counted_terms, len(state.features)), limits)
    algorithm = find_algorithm(state.algorithm)
    kind = algorithm.classifier
    two = len(state.classes) == 2
    require(are_labels(state.classes), "its classes repeat, or one is blank")
    require(
        (state.positive is not None) == two == (state.threshold is not None),
        "only two classes have, and need, a positive class and threshold",
    )
    sizes = {"classes": len(state.classes), "terms": terms, "1 + terms": 1 + terms, "groups": len(groups)}
    require(state.algorithm != "gam" or can_look_up(groups), "its terms are not those of a gam")
    classifier = kind(**checked_arrays(state.classifier, kind.SHAPES, sizes))
    require(classifier.is_sound(len(state.classes)), f"its arrays are not a fitted {state.algorithm}")
    encoding = _encoding(state, groups, sizes)
    if limits:
        _check_powers(encoding, limits)
        _check_memory(algorithm, sizes, limits)
    return Model(
        algorithm=state.algorithm,
        encoding=encoding,
        classifier=classifier,
        classes=state.classes,
        positive=None if state.positive is None else int(state.positive),
        threshold=state.threshold,
        account=state.about,
        profile=state.profile,
        ranking=None if state.ranking is None else _ranking(state.ranking, len(state.classes)),
        baseline=None if state.baseline is None else _baseline(state.baseline, encoding, len(state.classes)),
    )


def _ranking(arrays: Json, classes: int) -> Ranking:
    ranking = Ranking(**checked_arrays(arrays, _RANKING_SHAPES, {}))
    counts = np.array([ranking.positives, ranking.negatives])
    has_rows = counts.size and counts.min() >= 0 and counts.sum(axis=0).min() > 0 and counts.sum() < 2**62
    has_probabilities = has_rows and 0 <= ranking.scores.min() <= ranking.scores.max() <= 1
    require(has_probabilities and classes == 2, "its ranking is not one")
    return ranking


def _baseline(arrays: Json, encoding: Encoding, classes: int) -> Baseline:
    sizes = {"numbers": len(encoding.numbers), "categories": len(encoding.categories)}
    sizes |= {"lines": len(encoding.features) + 1, "edges": EDGES, "own bins": OWN_BINS, "line width": LINE_WIDTH}
    baseline = Baseline(**checked_arrays(arrays, Baseline.SHAPES, sizes))
    levels = np.array([len(encoding.features[index].levels or ()) for index in encoding.categories])
    codes = np.append(baseline.levels, baseline.classes)
    has_codes = codes.min() >= -1 and baseline.classes.max() < classes and (levels > baseline.levels.T).all()
    require(has_codes and baseline.counts.min() >= 0, "its baseline is not one")
    return baseline


def _check_powers(encoding: Encoding, limits: Limits) -> None:
    for group in encoding.groups:
        for factor in group.factors:
            check_power(encoding.names[factor.feature], factor.order, limits)


def _check_memory(algorithm: Algorithm, sizes: dict[str, int], limits: Limits) -> None:
    """A model that holds its rows takes as much to load as to fit, which is far more than its export's size."""
    if "rows" not in sizes:
        return
    if (needed := algorithm.memory(Size(sizes["rows"], sizes["terms"], sizes["classes"]))) > limits.fit_memory:
        what = f"The model needs about {size_text(needed)} of memory"
        raise over_limit(what, size_text(limits.fit_memory), "fit_memory", "Train it on fewer rows.")


def _encoding(state: State, groups: list[Group], sizes: dict[str, int]) -> Encoding:
    names = clean_names([feature.name for feature in state.features])
    fills = [feature.fill for feature in state.features if feature.fill is not None]
    require(len(fills) in (0, len(names)), "only some of its features have a fill value")
    for feature in state.features:
        is_sound = _is_sound_number(feature) if feature.levels is None else _is_sound_category(feature, state.algorithm)
        require(is_sound, f"the levels or fill value of {quote(feature.name)} are wrong")
    for factor in (factor for group in groups for factor in group.factors):
        require(factor.feature < len(names), "a term names a feature that it does not have")
        require(factor.suits(state.features[factor.feature]), "a term has no such level or power")
    given = {"centre": state.centre, "scale": state.scale}
    arrays = checked_arrays(given, dict.fromkeys(given, ("terms",)), sizes)
    require((arrays["scale"] > 0).all(), "a scale is not positive")
    encoding = Encoding(
        [feature.as_feature(name) for name, feature in zip(names, state.features, strict=True)],
        groups,
        fills,
        [feature.imputed for feature in state.features],
        [feature.bound for feature in state.features],
        arrays["centre"],
        arrays["scale"],
    )
    indicators = encoding.is_indicator
    require(not encoding.centre[indicators].any() and (encoding.scale[indicators] == 1).all(), "an indicator is scaled")
    return encoding


def _is_sound_number(feature: FeatureState) -> bool:
    return not feature.imputed if feature.fill is None else abs(feature.fill) <= _LARGEST_FILL


def _is_sound_category(feature: FeatureState, algorithm: str) -> bool:
    levels = feature.levels or []
    codes = len(levels) + (algorithm == "gam")  # A gam has a code for unseen levels, past the last.
    return (
        are_labels(levels)
        and (not feature.imputed or levels[-1] == MISSING_LEVEL)
        and (feature.fill is None or feature.fill in range(len(levels)))
        and (feature.unseen is None or feature.unseen < codes)
    )


def _arrays_of(holder: Any) -> Json:
    arrays = {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder)}
    return {name: np.ascontiguousarray(array) if array.ndim else array.item() for name, array in arrays.items()}
