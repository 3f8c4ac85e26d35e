"""A model as plain data: built-in values and numeric arrays. The stored file and the export both hold this."""

import contextlib
import dataclasses
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.account.account import Account
from models.account.notes import Note
from models.account.profile import Profile
from models.account.summary import Summary
from models.arrays import Json
from models.checked import Checked
from models.classifiers import find_algorithm
from models.classifiers.base import Algorithm, Size
from models.classifiers.gam.tables import can_look_up
from models.errors import InvalidInputError, listing, over_limit, quote, size_text
from models.evaluation.bins import EDGES, LINE_WIDTH, OWN_BINS, Baseline
from models.evaluation.ranking import Ranking
from models.features.feature import MISSING_LEVEL, Feature
from models.model import Model
from models.spec import Limits, Share
from models.storage.kinds import StoredFactor
from models.storage.upgrade import FORMAT, upgrade
from models.tables.cells import Label, spelling
from models.tables.table import clean_names
from models.terms.encoding import Encoding
from models.terms.groups import Group

Array = Annotated[Any, Field(json_schema_extra={"type": ["array", "number"], "items": {}})]
_RANKING_SHAPES = dict.fromkeys(("scores", "positives", "negatives"), ("scores",))


class FeatureState(Feature):
    """A feature, and what training learnt of it."""

    fill: int | float | None
    """The median, or the position of the most frequent level."""
    imputed: bool
    """Whether it had gaps in training."""
    bound: float = Field(gt=0)
    """The size beyond which a number is drawn back before it is scored."""

    def as_feature(self, name: str) -> Feature:
        return Feature.parse(self.model_dump(include=set(Feature.model_fields)) | {"name": name})


class State(Checked):
    """An exported model."""

    format: Literal[2]
    """The version of this layout."""
    algorithm: str
    """The algorithm's name."""
    classes: list[Label] = Field(min_length=2)
    """The classes, in order."""
    positive: Literal[0, 1] | None
    """With two classes, the position of the positive one."""
    threshold: Share | None
    """With two classes, the probability from which a row is positive."""
    features: list[FeatureState]
    """The features, in order."""
    groups: list[Annotated[list[StoredFactor], Field(min_length=1, max_length=10)]]
    """Each group of terms as its factors."""
    centre: Array
    """Subtracted from each term."""
    scale: Array
    """What each centred term is divided by."""
    classifier: dict[str, Array]
    """The algorithm's arrays."""
    about: Account
    """The account of training, as the model's own page gives it."""
    profile: Profile | None
    """Summaries of the training rows, for plots."""
    ranking: dict[str, Array] | None
    """With two classes, the distinct validation scores and their counts."""
    baseline: dict[str, Array] | None = None
    """How the training rows were spread, to measure drift against."""
    checksum: str | None = None
    """In an export, of all the other values. An import that does not match it loses its summary and validation."""

    @model_validator(mode="after")
    def _account_is_of_this_model(self) -> Self:
        validation, profile = self.about.validation, self.profile
        if validation and validation.classes != self.classes:
            raise ValueError("Its validation is of other classes.")
        numbers = {feature.name for feature in self.features if feature.levels is None}
        if profile and (not numbers.issuperset(profile.numbers) or len(profile.class_means) > len(self.classes)):
            raise ValueError("Its profile is of other features.")
        return self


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
    state = State.parse(upgrade(fields), "model") if limits else _stored_state(upgrade(fields))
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
    classifier = kind(**_checked_arrays(state.classifier, kind.SHAPES, sizes))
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


def _stored_state(fields: Json) -> State:
    """A stored model must go on scoring whatever its account holds, so parts of that which cannot be read are left."""
    with contextlib.suppress(InvalidInputError):
        return State.parse(fields, "model")
    given = fields["about"] if isinstance(fields.get("about"), dict) else {}
    about, left = Account.untrained(None, Summary()).plain(), []
    for name in sorted(given.keys() & Account.model_fields.keys()):
        try:
            State.parse(fields | {"about": about | {name: given[name]}, "profile": None})
            about[name] = given[name]
        except InvalidInputError:
            left.append(name)
    try:
        state = State.parse(fields | {"about": about})
    except InvalidInputError:
        state = State.parse(fields | {"about": about, "profile": None}, "model")
        left.append("profile")
    if left:
        message = f"The stored {listing(left)} could not be read, and is not shown. Scoring is not affected."
        state.about.notes.append(Note(code="account_unreadable", message=message))
    return state


def _ranking(arrays: Json, classes: int) -> Ranking:
    ranking = Ranking(**_checked_arrays(arrays, _RANKING_SHAPES, {}))
    counts = np.array([ranking.positives, ranking.negatives])
    has_rows = counts.size and counts.min() >= 0 and counts.sum(axis=0).min() > 0 and counts.sum() < 2**62
    has_probabilities = has_rows and 0 <= ranking.scores.min() <= ranking.scores.max() <= 1
    require(has_probabilities and classes == 2, "its ranking is not one")
    return ranking


def _baseline(arrays: Json, encoding: Encoding, classes: int) -> Baseline:
    sizes = {"numbers": len(encoding.numbers), "categories": len(encoding.categories)}
    sizes |= {"lines": len(encoding.features) + 1, "edges": EDGES, "own bins": OWN_BINS, "line width": LINE_WIDTH}
    baseline = Baseline(**_checked_arrays(arrays, Baseline.SHAPES, sizes))
    levels = np.array([len(encoding.features[index].levels or ()) for index in encoding.categories])
    codes = np.append(baseline.levels, baseline.classes)
    has_codes = codes.min() >= -1 and baseline.classes.max() < classes and (levels > baseline.levels.T).all()
    require(has_codes and baseline.counts.min() >= 0, "its baseline is not one")
    return baseline


def check_size(classes: int, terms: int, limits: Limits) -> None:
    if classes > limits.max_classes:
        raise over_limit(f"The model has {classes:,} classes", limits.max_classes, "max_classes", "Use fewer.")
    if terms > limits.max_terms:
        raise over_limit(f"The model has {terms:,} terms", limits.max_terms, "max_terms", "Use fewer.")


def _check_powers(encoding: Encoding, limits: Limits) -> None:
    for group in encoding.groups:
        for factor in group.factors:
            check_power(encoding.names[factor.feature], factor.order, limits)


def check_power(name: str, power: int, limits: Limits) -> None:
    if power > limits.max_degree:
        raise over_limit(f"{quote(name)} has the power {power}", limits.max_degree, "max_degree", "Lower it.")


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
        levels, fill = feature.levels, feature.fill
        sound = not feature.imputed or (fill is not None if levels is None else levels[-1] == MISSING_LEVEL)
        if levels is not None:
            sound = sound and are_labels(levels) and (fill is None or fill in range(len(levels)))
            codes = len(levels) + (state.algorithm == "gam")  # A gam has a code for unseen levels, past the last.
            sound = sound and (feature.unseen or 0) < codes
        require(sound and abs(fill or 0) <= 1e300, f"the levels or fill value of {quote(feature.name)} are wrong")
    for factor in (factor for group in groups for factor in group.factors):
        require(factor.feature < len(names), "a term names a feature that it does not have")
        require(factor.suits(state.features[factor.feature]), "a term has no such level or power")
    given = {"centre": state.centre, "scale": state.scale}
    arrays = _checked_arrays(given, dict.fromkeys(given, ("terms",)), sizes)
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


def _arrays_of(holder: Any) -> Json:
    arrays = {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder)}
    return {name: np.ascontiguousarray(array) if array.ndim else array.item() for name, array in arrays.items()}


def _checked_arrays(given: Json, shapes: dict[str, Any], sizes: dict[str, int]) -> Json:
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


def are_labels(labels: list[Label]) -> bool:
    """Whether each can be told from the others, and from a gap."""
    return len(set(map(spelling, labels)) - {""}) == len(labels)


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InvalidInputError("invalid_model", f"The model cannot be used: {fault}. Send an export unchanged.")
