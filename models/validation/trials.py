"""Fitting a candidate on all rows, and then without each fold to score that fold."""

import functools
import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats
from models.blocks.design import Design
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Fold, Rows
from models.blocks.sources import Pass
from models.classifiers.base import Classifier, Fitted
from models.evaluation.scored import Scored
from models.features.feature import Frame
from models.terms.encoding import Encoding
from models.terms.learning import adapt_encoding, learn_encoding
from models.validation.candidates import Candidate
from models.validation.plan import Plan

_BLOCK_ROWS = 8_192


@dataclass(frozen=True)
class Fit:
    """A candidate, fitted on all rows."""

    candidate: Candidate
    given: Encoding
    """The encoding that the algorithm was given."""
    reach: Floats
    """A bound on the size of each of its terms."""
    fitted: Fitted

    @property
    def encoding(self) -> Encoding:
        return self.fitted.encoding or self.given


def fit_all_rows(candidate: Candidate) -> Fit:
    encoding, reach = learn_encoding(candidate.rows, candidate.own_formula)
    fitted = candidate.algorithm.fit(Design(candidate.rows, encoding, reach), candidate.params, True)
    return Fit(candidate, encoding, reach, fitted)


@dataclass(frozen=True)
class HeldOut:
    """The rows that folds hold out, laid end to end. Every candidate is scored on the same ones.

    The winner for each part is chosen on the other parts. A part is a fold, or a fifth of a lone holdout.
    """

    parts_by_fold: list[tuple[Fold, list[Fold]]]
    outcomes: Outcomes

    @classmethod
    def of(cls, rows: Rows, plan: Plan, folds: list[Fold], *, for_choice: bool) -> "HeldOut":
        parts_by_fold = [(fold, [fold]) for fold in folds]
        if for_choice and len(folds) == 1:
            parts_by_fold = [(folds[0], plan.subdivide(rows.only(folds[0]).outcomes) or folds)]
        parts = [part for _, its_parts in parts_by_fold for part in its_parts]
        everyone = replace(rows.outcomes, clusters=plan.clusters(rows.outcomes))
        outcomes = everyone.take(np.concatenate([part.rows for part in parts]))
        if split_counts := [part.counts for part in parts if part.counts is not None]:
            outcomes = replace(outcomes, weights=np.concatenate(split_counts))
        if outcomes.sampled and outcomes.weights is not None:
            outcomes = replace(outcomes, weights=outcomes.weights / outcomes.weights.mean())  # So they sum to the rows.
        return cls(parts_by_fold, outcomes)

    @property
    def folds(self) -> tuple[slice, ...]:
        return _runs([sum(len(part.rows) for part in parts) for _, parts in self.parts_by_fold])

    @property
    def parts(self) -> tuple[slice, ...]:
        return _runs([len(part.rows) for _, parts in self.parts_by_fold for part in parts])

    def score(self, fit: Fit, after_each_fold: Callable[[], None]) -> Scored:
        """Each row's probabilities from a fit of the same kind, with all else learnt afresh without its fold."""
        probabilities = []
        for fold, parts in self.parts_by_fold:
            probabilities += _score_parts(fit, fold, parts)
            after_each_fold()
        return Scored(fit.candidate.rows.classes, self.outcomes, np.concatenate(probabilities, axis=1), self.folds)


def _score_parts(fit: Fit, fold: Fold, parts: list[Fold]) -> list[Floats]:
    """Classes × rows for each part. A class that only the fold holds gets no probability."""
    candidate, rows = fit.candidate, fit.candidate.rows
    training, present = rows.without(fold).with_present_classes()
    probabilities = [np.zeros((len(rows.classes), len(part.rows))) for part in parts]
    if len(present) == 1:
        for each in probabilities:
            each[present] = 1
        return probabilities
    design = _design(fit, training)
    refit = fit.fitted.refit
    fitted = refit(design) if refit else candidate.algorithm.fit(design, candidate.params, False)
    score = functools.partial(_score_block, fitted.encoding or design.encoding, fitted.classifier)
    for part, each in zip(parts, probabilities, strict=True):
        blocks = rows.source.run(Pass(score, operator.iadd, _BLOCK_ROWS), rows.only(part).outcomes)
        each[present] = np.concatenate(blocks, axis=1)
    return probabilities


def _design(fit: Fit, rows: Rows) -> Design:
    """The candidate's terms, as these rows and no others would have them."""
    formula = fit.candidate.own_formula
    share = rows.class_weights.sum() / fit.candidate.rows.class_weights.sum()
    if encoding := adapt_encoding(fit.given, rows, share, formula):
        return Design(rows, encoding, fit.reach)
    return Design(rows, *learn_encoding(rows, formula))


def _score_block(encoding: Encoding, classifier: Classifier, frame: Frame, outcomes: Outcomes) -> list[Floats]:
    return [classifier.score(encoding, replace(frame, numbers=encoding.within_bounds(frame.numbers)))]


def _runs(lengths: list[int]) -> tuple[slice, ...]:
    return tuple(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(lengths)])))
