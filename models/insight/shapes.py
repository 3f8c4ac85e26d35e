"""What a gam learnt, as curves, level effects and grids to be drawn. All are on the scale of log-odds."""

from dataclasses import dataclass
from typing import Literal

from models.arrays import Floats
from models.classifiers.gam.classifier import Gam
from models.features.feature import Feature
from models.model import Model
from models.tables.cells import Label, spelling
from models.terms.curves import PART_LABELS, Curve, Cycle
from models.terms.factors import Factor, LevelIndicators


@dataclass(frozen=True)
class Scale:
    """The positions along one axis of a shape."""

    feature: str
    kind: Literal["number", "date", "category", "month", "weekday", "hour"]
    knots: list[float] | None = None
    """Of a number, or of a date in days. The shape is straight between them, and flat beyond."""
    labels: list[str] | None = None
    """Of levels, or of a date's months, weekdays or hours."""
    gap: bool = False
    """Whether a last position, after the knots, is for gaps."""

    @property
    def name(self) -> str:
        return f"{self.feature} ({self.kind})" if self.kind in PART_LABELS else self.feature


@dataclass(frozen=True)
class Shape:
    """One table of the model: of a feature, of a part of a date, or of a pair."""

    axes: list[Scale]
    classes: list[Label]
    """Of two, the positive one, against the other. Of more, each against their mean."""
    values: Floats
    """Classes × the first axis's positions, and for a pair × the second's."""
    errors: Floats | None
    """The standard errors of a main effect's values, with the other effects taken as known."""
    shares: Floats
    """The share of the training rows at, or nearest to, each position."""
    edf: float

    @property
    def name(self) -> str:
        return " × ".join(axis.name for axis in self.axes)

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(axis.feature for axis in self.axes))

    @property
    def importance(self) -> float:
        """Its mean absolute value. This takes each row at its nearest knot, so the summary's differs a little."""
        return float((abs(self.values) * self.shares).sum() / len(self.classes))


def shapes(model: Model) -> list[Shape]:
    """Most important first; none unless the model is a gam."""
    gam = model.classifier
    if not isinstance(gam, Gam):
        return []
    found = [_shape(model, gam, group) for group in range(len(model.encoding.groups))]
    return sorted(found, key=lambda shape: -shape.importance)


def _shape(model: Model, gam: Gam, group: int) -> Shape:
    factors, span = model.encoding.groups[group].factors, model.encoding.spans[group]
    values, errors, classes = gam.values[:, span], gam.errors[:, span], model.classes
    if model.positive is not None:
        values, errors, classes = values[1:] * (1 if model.positive else -1), errors[1:], [classes[model.positive]]
    axes = [_scale(model, factor) for factor in factors]
    shown = [slice(len(axis.knots) + axis.gap if axis.knots else None) for axis in axes]

    def laid_out(terms: Floats) -> Floats:
        """In the last axis the first factor varies fastest, so that order is Fortran's."""
        return terms.reshape((-1, *(factor.width for factor in factors)), order="F")[:, *shown]

    shares = laid_out(gam.shares[None, span])[0]
    return Shape(
        axes, classes, laid_out(values), laid_out(errors) if len(axes) == 1 else None, shares, float(gam.edf[group])
    )


def _scale(model: Model, factor: Factor) -> Scale:
    feature: Feature = model.encoding.features[factor.feature]
    if isinstance(factor, Curve):
        return Scale(feature.name, feature.type, knots=factor.knots, gap=model.encoding.imputed[factor.feature])
    if isinstance(factor, Cycle):
        return Scale(feature.name, factor.part, labels=PART_LABELS[factor.part])
    assert isinstance(factor, LevelIndicators) and feature.levels
    return Scale(feature.name, "category", labels=[spelling(feature.levels[code]) for code in factor.codes])
