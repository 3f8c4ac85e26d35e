"""A trained model: an encoding, a classifier, its classes and threshold, and the account of its training."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from models.account.account import Account, Description
from models.account.features import FeatureAnswer
from models.account.notes import Note
from models.account.profile import Profile
from models.arrays import Floats
from models.classifiers.base import Classifier, of_terms
from models.classifiers.linear import Linear
from models.classifiers.priors import PriorParams
from models.errors import InvalidInputError
from models.evaluation.bins import Baseline, Bins
from models.evaluation.metrics import loss_to_beat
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
    baseline: Baseline | None = None
    """How the training rows were spread, to measure drift against."""

    @property
    def positive_class(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def null_loss(self) -> float | None:
        """The validated log loss that it must be under to beat the null classifier."""
        if self.account.validation is None:
            return None
        try:
            priors = PriorParams.parse({"priors": self.account.params.get("priors")}).priors
        except InvalidInputError:  # An imported account's parameters may be anything.
            priors = None
        return loss_to_beat(self.account.validation, priors or None)

    @functools.cached_property
    def bins(self) -> Bins | None:
        if self.baseline is None:
            return None
        return Bins(self.baseline, self.encoding, len(self.classes), self.positive)

    @functools.cached_property
    def row_cells(self) -> int:
        """The numbers that a row and its probabilities take."""
        return len(self.encoding.features) + len(self.classes)

    @functools.cached_property
    def reader(self) -> Reader:
        return Reader(self.encoding)

    @functools.cached_property
    def row_cost(self) -> int:
        """Roughly the multiplications that scoring one row takes."""
        expansion = self.encoding.row_cost if self.algorithm != "gam" else 0  # A gam looks its terms up.
        return self.classifier.row_cost + expansion + 8 * len(self.classes)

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

    def with_account(self, **fields: Any) -> Self:
        return replace(self, account=self.account.model_copy(update=fields))

    def with_notes(self, notes: list[Note]) -> Self:
        """With these notes first, in place of any of the same codes."""
        codes = {note.code for note in notes}
        return self.with_account(notes=notes + [note for note in self.account.notes if note.code not in codes])

    @functools.cached_property
    def description(self) -> Description:
        """The model as the API shows it, but for its name and version."""
        return Description(
            algorithm=self.algorithm,
            classes=self.classes,
            positive=self.positive_class,
            threshold=self.threshold,
            features=[FeatureAnswer.model_validate(feature.describe()) for feature in self.encoding.features],
            **dict(self.account),
        )
