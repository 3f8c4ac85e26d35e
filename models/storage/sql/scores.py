"""Each class's score in SQL: the log of its probability, up to a number that the classes share."""

import functools

import numpy as np

from models.arrays import Floats
from models.classifiers.base import Classifier
from models.classifiers.gam.classifier import Gam
from models.classifiers.linear import Linear
from models.classifiers.naive_bayes import NaiveBayes
from models.classifiers.null import Null
from models.classifiers.qda import Quadratic
from models.errors import InvalidInputError
from models.storage.sql.arithmetic import Operand, Sql, difference, power, product, quotient, total
from models.storage.sql.entries import Source, group_entries
from models.storage.sql.steps import Steps
from models.terms.encoding import Encoding


class Terms:
    """An encoding's terms, centred and scaled as its classifier sees them."""

    def __init__(self, encoding: Encoding, values: list[Sql], steps: Steps) -> None:
        fills = encoding.fills or [0.0] * len(values)
        sources = [Source(value, fill, steps) for value, fill in zip(values, fills, strict=True)]
        self.steps, self._encoding = steps, encoding
        self._entries = [group_entries(group, sources) for group in encoding.groups]
        self._columns: dict[int, Sql] = {}

    def dot(self, slopes: Floats) -> list[Operand]:
        """The parts of slopes · terms. A category is one look-up, however many its levels."""
        encoding = self._encoding
        parts: list[Operand] = []
        for entries, span in zip(self._entries, encoding.spans, strict=True):
            table, centres = slopes[span] / encoding.scale[span], encoding.centre[span]
            if not table.any():
                continue
            if all(isinstance(entry.position, int) for entry in entries):
                for entry in entries:
                    centred = difference(entry.value, entry.look_up(centres.tolist()))
                    parts.append(product(entry.look_up(table.tolist()), centred))
            else:
                parts += [product(entry.look_up(table.tolist()), entry.value) for entry in entries]
                parts += filter(None, [-float(table @ centres)])
        return parts

    def column(self, term: int) -> Sql:
        if term not in self._columns:
            only = np.zeros(self._encoding.terms)
            only[term] = 1.0
            self._columns[term] = self.steps.let("term", total(self.dot(only)))
        return self._columns[term]


@functools.singledispatch
def class_scores(classifier: Classifier, terms: Terms) -> list[Sql]:
    detail = "A nearest-neighbour model is its training rows, and has no formula to write as SQL. Export it as JSON."
    raise InvalidInputError("no_sql", detail)


@class_scores.register
def _linear(classifier: Linear, terms: Terms) -> list[Sql]:
    return _against_the_first(classifier.intercepts, classifier.slopes, terms)


@class_scores.register
def _additive(classifier: Gam, terms: Terms) -> list[Sql]:
    return _against_the_first(classifier.intercepts, classifier.values, terms)


@class_scores.register
def _null(classifier: Null, terms: Terms) -> list[Sql]:
    return [total([score]) for score in np.log(classifier.shares).tolist()]


@class_scores.register
def _quadratic(classifier: Quadratic, terms: Terms) -> list[Sql]:
    scores = []
    for constant, means, root in zip(classifier.constants.tolist(), classifier.means, classifier.roots, strict=True):
        deviations = {term: difference(terms.column(term), means[term].item()) for term in _nonzero(root.any(axis=0))}
        whitened = [total([product(row[term].item(), deviations[term]) for term in _nonzero(row)]) for row in root]
        scores.append(difference(constant, _half_of_squares(whitened)))
    return scores


@class_scores.register
def _naive_bayes(classifier: NaiveBayes, terms: Terms) -> list[Sql]:
    constants = classifier.log_priors + classifier.constants.sum(axis=1)
    scores = []
    for label, precisions in enumerate(classifier.precisions):
        standardised = [
            product(precisions[term].item(), difference(terms.column(term), classifier.means[label, term].item()))
            for term in _nonzero(precisions)
        ]
        tables = total([constants[label].item(), *terms.dot(classifier.slopes[label])])
        scores.append(difference(tables, _half_of_squares(standardised)))
    return scores


def _against_the_first(intercepts: Floats, slopes: Floats, terms: Terms) -> list[Sql]:
    """Log-odds against the first class, whose own are then just 0."""
    by_class = zip((intercepts - intercepts[0]).tolist(), slopes - slopes[0], strict=True)
    return [total([intercept, *terms.dot(own)]) for intercept, own in by_class]


def _half_of_squares(values: list[Sql]) -> Sql:
    return quotient(total([power(value, 2) for value in values]), 2.0)


def _nonzero(values: np.ndarray) -> list[int]:
    positions: list[int] = np.flatnonzero(values).tolist()
    return positions
