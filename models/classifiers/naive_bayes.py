"""Naive Bayes, as e1071::naiveBayes: normal numbers and tables of levels, computed in logs."""

import functools
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from models.account.summary import LevelTable, Summary
from models.arrays import Floats, Ints
from models.blocks.design import Design
from models.classifiers.base import Algorithm, Fitted
from models.classifiers.lookups import LinearInLevels
from models.classifiers.moments import class_moments
from models.classifiers.priors import PriorParams, class_priors
from models.classifiers.rowwise import row_products, row_sums
from models.classifiers.spreads import borrow_variances, borrowing_note, names_of, rare_flags
from models.tables.cells import Label
from models.terms.encoding import Encoding

_SPREAD_FLOOR = 1e-3  # For a term that varies within no class, as a share of its spread over all rows.
_ROUNDING = 1e-12  # A level with less of its class than this has no rows.
_ZERO_SHARE = 1e-3  # e1071's `threshold`: in place of a zero in a table, which needs `laplace: 0`.


class NaiveBayesParams(PriorParams):
    """Parameters of naive Bayes."""

    laplace: float = Field(1, ge=0, le=1e12)
    """The count added to every cell of a table of levels."""


@dataclass(frozen=True)
class NaiveBayes(LinearInLevels):
    """Each term adds constant + slope x − (precision (x − mean))² / 2 to a class's log prior.

    A number has no slope, and an indicator no precision.
    """

    SHAPES: ClassVar = {"log_priors": ("classes",)} | dict.fromkeys(
        ("constants", "slopes", "means", "precisions"), ("classes", "terms")
    )

    log_priors: Floats
    constants: Floats
    slopes: Floats
    means: Floats
    precisions: Floats

    def scores(self, x: Floats) -> Floats:
        z = np.subtract(x, self.means[:, :, None], order="C")
        z *= self.precisions[:, :, None]
        scores = self._baselines - 0.5 * row_sums(np.square(z, out=z))
        if self._has_slopes:
            scores += row_products(self.slopes, x)
        return scores

    def with_only(self, terms: Ints) -> Self:
        log_priors = self.log_priors + np.delete(self.constants, terms, axis=1).sum(axis=1)
        by_term = (self.constants, self.slopes, self.means, self.precisions)
        return type(self)(log_priors, *(array.take(terms, axis=1) for array in by_term))

    @functools.cached_property
    def _baselines(self) -> Floats:
        return np.asarray(self.log_priors + self.constants.sum(axis=1))[:, None]

    @functools.cached_property
    def _has_slopes(self) -> bool:
        return bool(self.slopes.any())

    @property
    def row_cost(self) -> int:
        return 8 * self.means.size

    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        z = (x.T - self.means[label]) * self.precisions[label]
        return float(self.log_priors[label]), (self.constants[label] + self.slopes[label] * x.T - z * z / 2).T


def fit(design: Design, params: NaiveBayesParams, final: bool, known_flags: frozenset[str] | None = None) -> Fitted:
    encoding = design.encoding
    priors = class_priors(design, params, final)
    moments = class_moments(design.for_one_pass(), "diagonal")
    counts = moments.counts[:, None]
    is_number = ~encoding.is_indicator

    overall = moments.spread(design)
    variances = np.maximum(moments.scatter, 0) / np.maximum(counts - 1, 1)
    informative = is_number & (overall > 0)
    is_rare = rare_flags(design, moments, known_flags) & informative
    borrowing = borrow_variances(variances, overall**2, moments.counts, is_rare)
    spreads = np.where(borrowing.variances > 0, np.sqrt(borrowing.variances), _SPREAD_FLOOR * overall)
    spreads = np.where(informative, spreads, 1.0)
    constants, slopes = -np.log(spreads), np.zeros_like(spreads)

    tables = []
    for name, levels, terms in _tables(encoding):
        tallies = moments.means[:, terms] * counts
        tallies = np.column_stack([counts[:, 0] - tallies.sum(axis=1), tallies])
        tallies[tallies < _ROUNDING * counts] = 0
        shares = (tallies + params.laplace) / (counts + params.laplace * len(levels))
        logs = np.log(np.where(shares > 0, shares, _ZERO_SHARE))
        constants[:, terms[0]], slopes[:, terms] = logs[:, 0], logs[:, 1:] - logs[:, :1]
        tables.append(LevelTable(feature=name, levels=levels, probabilities=shares.tolist()))

    def summary(positive: int | None) -> Summary:
        return Summary(
            priors=priors.tolist(),
            terms=encoding.term_names,
            means=encoding.in_units(moments.means).tolist(),
            standard_deviations=(np.sqrt(variances) * encoding.scale).tolist(),
            tables=tables,
        )

    borrowed = names_of(design, borrowing.is_borrowed.any(axis=0) & informative)
    classifier = NaiveBayes(np.log(priors), constants, slopes, moments.means, informative / spreads)
    refit = functools.partial(fit, params=params, final=False, known_flags=frozenset(names_of(design, is_rare)))
    return Fitted(classifier, summary, [borrowing_note(borrowed)] if borrowed else [], refit=refit)


def _tables(encoding: Encoding) -> list[tuple[str, list[Label], list[int]]]:
    """Each table's name, levels and terms. An indicator that is not a category's is a table of its own."""
    tables: list[tuple[str, list[Label], list[int]]] = []
    for group, span in zip(encoding.groups, encoding.spans, strict=True):
        terms = list(range(span.start, span.stop))
        if group.levels:
            feature, unseen = encoding.features[group.levels.feature], encoding.unseen.get(group.levels.feature, ())
            levels = [level for code, level in enumerate(feature.levels or ()) if code not in unseen]
            tables.append((feature.name, levels, terms))
        elif group.is_indicator:
            tables += [(encoding.term_names[term], [False, True], [term]) for term in terms]
    return tables


ALGORITHM = Algorithm(
    "naive_bayes",
    NaiveBayesParams,
    NaiveBayes,
    fit,
    cost=lambda size: 40 * size.rows * size.cells * size.classes,
    memory=lambda size: 8 * 20 * size.classes * size.terms,
)
