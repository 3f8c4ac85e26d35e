"""What a request may ask of `gam`: its parameters, and what its formula means where shapes are learnt."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.account.notes import Note
from models.arrays import Floats
from models.classifiers.priors import PriorParams
from models.features.feature import Feature
from models.terms.encoding import Encoding
from models.terms.factors import Factor, Indicators, Placement, Power, TrainingColumns
from models.terms.formula import Formula
from models.terms.groups import Group
from models.terms.values import FeatureValues

AUTO_PAIRS = 30  # More made public tables no more accurate, and a model harder to read.
MOST_PAIRS = 200


class GamParams(PriorParams):
    """Parameters of the generalised additive model."""

    pairs: Literal["auto"] | Annotated[int, Field(ge=0, le=MOST_PAIRS)] = "auto"
    """The most pairs of features to keep, besides those that the request names. `auto` is 30."""

    @property
    def most_pairs(self) -> int:
        return AUTO_PAIRS if self.pairs == "auto" else self.pairs


class Wanted(Factor):
    """A feature that the request names. It has no terms, as the fit will choose them."""

    shaped: bool
    """Whether the request also gave it a shape, such as a power or a logarithm."""

    @property
    def width(self) -> int:
        return 0

    def expand(self, values: FeatureValues) -> Floats:
        return np.empty((0, values.frame.rows))

    def names(self, feature: Feature) -> list[str]:
        return []

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        return []


def without_shapes(asked: Formula) -> Formula:
    """The same features and interactions, with their shapes left to the fit."""
    return Formula([Group(tuple(map(_wanted, group.factors))) for group in asked.groups])


def wanted_features(asked: Encoding) -> list[int]:
    return sorted({feature for group in asked.groups for feature in group.features})


def wanted_pairs(asked: Encoding) -> set[tuple[int, int]]:
    """Every two features that share an interaction, the earlier first."""
    return {pair for group in asked.groups for pair in itertools.combinations(sorted(set(group.features)), 2)}


def request_notes(asked: Encoding) -> list[Note]:
    """What was asked for and cannot be given as such."""
    factors = [factor for group in asked.groups for factor in group.factors]
    notes = []
    if any(isinstance(factor, Wanted) and factor.shaped for factor in factors):
        message = "gam learns the shape of each number itself, so powers and functions were not used."
        notes.append(Note(code="shapes_learnt", message=message))
    if any(len(set(group.features)) > 2 for group in asked.groups):
        message = "gam has no interactions of over two features, so each was fitted as its pairs."
        notes.append(Note(code="pairs_only", message=message))
    return notes


def _wanted(factor: Factor) -> Wanted:
    plain = isinstance(factor, Indicators) or (isinstance(factor, Power) and factor.degree == 1)
    return Wanted(feature=factor.feature, shaped=not plain)
