"""A trained model: an encoding, a classifier, its classes and threshold, and the account of its training."""

import functools
from dataclasses import dataclass

import numpy as np

from models.account.account import Account
from models.account.profile import Profile
from models.arrays import Floats, Json
from models.classifiers.base import Classifier, of_terms
from models.classifiers.linear import Linear
from models.errors import InvalidInputError
from models.evaluation.ranking import Ranking
from models.features.feature import Frame
from models.reading import Reader
from models.tables.cells import Label
from models.terms.encoding import Encoding


@dataclass(frozen=True)
class Model:
    algorithm: str
    encoding: Encoding
    classifier: Classifier
    classes: list[Label]
    positive: int | None
    """With two classes, the position of the positive one."""
    threshold: float | None
    account: Account
    profile: Profile | None = None
    """Summaries of the training rows, for plots."""
    ranking: Ranking | None = None
    """With two classes, the validation scores."""

    @functools.cached_property
    def reader(self) -> Reader:
        return Reader(self.encoding)

    @functools.cached_property
    def row_cost(self) -> int:
        """Roughly the multiplications that scoring one row takes."""
        return self.classifier.row_cost + 8 * (self.encoding.terms + len(self.classes))

    def probabilities(self, frame: Frame) -> Floats:
        """Classes × rows."""
        if not frame.rows:
            return np.empty((len(self.classes), 0))
        return self.classifier.score(self.encoding, frame)

    def intervals(self, frame: Frame, level: float) -> Floats:
        """2 × rows: the limits of the positive class's probability."""
        classifier = self.classifier
        if not isinstance(classifier, Linear) or not len(classifier.error_root) or self.positive is None:
            detail = "'interval' needs a two-class logistic model with standard errors. Leave it out."
            raise InvalidInputError("no_inference", detail)
        if not frame.rows:
            return np.empty((2, 0))
        limits = functools.partial(classifier.interval, positive=self.positive, level=level)
        return of_terms(limits, self.encoding, frame, self.row_cost)

    def describe(self) -> Json:
        """The model as the API shows it, but for its name and version."""
        return {
            "algorithm": self.algorithm,
            "classes": self.classes,
            "positive": None if self.positive is None else self.classes[self.positive],
            "threshold": self.threshold,
            "features": [feature.describe() for feature in self.encoding.features],
            **self.account.plain(),
        }
