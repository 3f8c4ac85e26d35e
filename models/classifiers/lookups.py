"""Scoring a category by looking its level up, so that a row's cost does not grow with the levels."""

from abc import abstractmethod
from typing import Self

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.coded import coded_groups
from models.classifiers.base import Additive, in_blocks
from models.classifiers.rowwise import row_sums, softmax
from models.features.feature import Frame, slots
from models.terms.encoding import Encoding
from models.terms.factors import LevelIndicators


class LinearInLevels(Additive):
    """A classifier in which an indicator adds its slope to each class's score, and does nothing else."""

    slopes: Floats
    """Classes × terms."""

    @abstractmethod
    def scores(self, x: Floats) -> Floats:
        """Classes × rows: the logs of the probabilities, but for a constant in each row."""

    @abstractmethod
    def with_only(self, terms: Ints) -> Self:
        """The classifier that scores these terms as this one would if all the other indicators were 0."""

    @property
    def nbytes(self) -> int:
        return 2 * super().nbytes  # The scorer rearranges a copy.

    def probabilities(self, x: Floats) -> Floats:
        return softmax(self.scores(x))

    def score(self, encoding: Encoding, frame: Frame) -> Floats:
        scorer: _Scorer | None = vars(self).get("_scorer")
        if scorer is None or scorer.encoding is not encoding:
            scorer = vars(self)["_scorer"] = _Scorer(self, encoding)  # A cache, as `cached_property` keeps one.
        return in_blocks(scorer.probabilities, frame, scorer.row_cost)


class _Scorer:
    """A classifier split into tables for its large categories, and a classifier of the other terms."""

    def __init__(self, classifier: LinearInLevels, encoding: Encoding) -> None:
        levels = {index: factor for index in coded_groups(encoding) if (factor := encoding.groups[index].levels)}
        self.encoding = encoding
        self._other_encoding, terms = encoding.without(list(levels))
        self._other = classifier.with_only(terms)
        self.row_cost = self._other.row_cost + len(terms) + len(levels) * len(classifier.slopes)
        tables = [
            _table(encoding, factor, classifier.slopes[:, encoding.spans[index]]) for index, factor in levels.items()
        ]
        self._slots = np.array(slots(encoding.features), np.intp)[[factor.feature for factor in levels.values()]]
        self._starts = np.cumsum([0, *(table.shape[1] for table in tables)])[:-1, None]
        self._table = np.hstack(tables) if tables else None

    def probabilities(self, frame: Frame) -> Floats:
        scores = self._other.scores(self._other_encoding.expand(frame))
        if self._table is not None:
            cells = np.asarray(frame.codes).take(self._slots, axis=0) + self._starts
            scores += row_sums(self._table.take(cells, axis=1))
        return softmax(scores)


def _table(encoding: Encoding, factor: LevelIndicators, slopes: Floats) -> Floats:
    """Classes × levels: what each level adds."""
    table = np.zeros((len(slopes), len(encoding.features[factor.feature].levels or ())))
    table[:, factor.codes] = slopes
    if unseen := encoding.unseen.get(factor.feature):
        table[:, unseen] = table[:, [int(encoding.fills[factor.feature])]]
    return table
