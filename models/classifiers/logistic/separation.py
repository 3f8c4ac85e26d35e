"""The exact test for separation, whole or in part, with any number of classes (Konis 2007).

Classes are separated if some coefficients put no row's own class behind another, and some row's ahead.
"""

import functools
import operator
from typing import NamedTuple

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.blocks.coded import CodedMatrix, coded_groups
from models.blocks.design import Block
from models.classifiers.logistic.descent import not_converged
from models.classifiers.logistic.problem import Problem
from models.errors import listing, quote

_SINGLE_TERMS_AT_STEP = 5
_PROGRAM_AT_STEP = 12
_LARGE_FROM_COEFFICIENTS = 100  # From here the program costs more than many of Newton's steps,
_LARGE_PROGRAM_AT_STEP = 28  # so it waits until they have had their chance to converge, or to show the direction.
_LISTED_CAUSES = 8
_NEGLIGIBLE = 1e-7  # A term's part in a separating combination, beside the largest.
_SLACK = 1e-9  # On standardised terms, with coefficients whose sizes sum to 1.
_LEAST_SIZE = 0.5  # A direction that separates gains by growing to the size of 1. A smaller one only uses up the slack.
_ROWS_ADDED = 200


class SeparationTest:
    """Watches Newton's steps, and runs the dearer tests only once they look suspect."""

    def __init__(self, problem: Problem, final: bool) -> None:
        self._problem, self._final = problem, final
        self._is_large = problem.coefficients >= _LARGE_FROM_COEFFICIENTS
        program_step = _LARGE_PROGRAM_AT_STEP if self._is_large else _PROGRAM_AT_STEP
        self._tests = [(_SINGLE_TERMS_AT_STEP, single_term_causes), (program_step, joint_causes)]
        self.causes: list[str] = []

    def is_plain(self) -> bool:
        """Before any step: whether a single term shows it, where large categories make that likely and cheap."""
        return bool(coded_groups(self._problem.original.encoding)) and self._run_until(_SINGLE_TERMS_AT_STEP)

    def is_shown(self, iteration: int, loss: float, step: Floats) -> bool:
        if loss < np.log(2) * self._least_weight:  # Then every row is more likely right than wrong.
            if self._final:  # For the names of the causes.
                self._run_until(_PROGRAM_AT_STEP)
            return True
        if self._is_large and iteration >= _PROGRAM_AT_STEP and self._tests:
            self.causes = causes_along(self._problem, step)
        return self._run_until(iteration)

    def holds(self) -> bool:
        return self._run_until(_LARGE_PROGRAM_AT_STEP)

    def _run_until(self, iteration: int) -> bool:
        while self._tests and not self.causes and iteration >= self._tests[0][0]:
            self.causes = self._tests.pop(0)[1](self._problem)
        return bool(self.causes)

    @functools.cached_property
    def _least_weight(self) -> float:
        weights = self._problem.original.rows.used_weights
        return 1.0 if weights is None else float(weights.min())

    def describe(self) -> str:
        more = f"; and {len(self.causes) - _LISTED_CAUSES} more" if len(self.causes) > _LISTED_CAUSES else ""
        causes = "; ".join(self.causes[:_LISTED_CAUSES]) or "the terms together tell them apart"
        return f"The classes are separated, so maximum likelihood has no finite answer: {causes}{more}."


def single_term_causes(problem: Problem) -> list[str]:
    """Levels that lack a class, and terms that by themselves set a class apart."""
    design, basis = problem.original, problem.basis
    encoding, classes = design.encoding, design.rows.classes
    spans = {
        group.levels.feature: span for group, span in zip(encoding.groups, encoding.spans, strict=True) if group.levels
    }
    low, high = design.sum(functools.partial(_ranges, len(classes), list(spans.values())), _merge_ranges)

    first_levels = [f"{encoding.names[index]}[{(encoding.features[index].levels or [''])[0]}]" for index in spans]
    names = encoding.term_names + first_levels
    # A level that other terms determine is still within the model's reach.
    levels = (term for span in spans.values() for term in range(span.start, span.stop))
    kept = {*basis.kept.tolist(), *levels, *range(design.terms, len(names))}
    others_low, others_high = _least_of_others(low), -_least_of_others(-high)
    below, above = high <= others_low, low >= others_high
    causes = []
    for column in np.flatnonzero((below | above).any(axis=0) & (low.min(axis=0) < high.max(axis=0))).tolist():
        if column not in kept:
            continue
        if (column >= design.terms or encoding.is_indicator[column]) and not high[:, column].all():
            absent = [classes[k] for k in np.flatnonzero(high[:, column] == 0)]
            causes.append(f"no row with {quote(names[column])} is of class {listing(absent, 4)}")
        else:
            apart = classes[int(np.flatnonzero((below | above)[:, column])[-1])]
            causes.append(f"{quote(names[column])} alone sets class {quote(apart)} apart")
    return causes


def joint_causes(problem: Problem) -> list[str]:
    """A linear program on a working set of rows, which grows by those that its answer violates."""
    design, basis, classes = problem.design, problem.basis, problem.design.classes
    scale = np.append(1, basis.spread)
    sums = design.sum(functools.partial(_class_sums, classes))[0] / scale
    gain = (classes * sums - sums.sum(axis=0))[1:].ravel() / design.rows.count
    constraints = scipy.sparse.csr_array((0, gain.size))
    working_set: set[tuple[int, int, bytes]] = set()
    while True:
        # Splitting each coefficient in two bounds the sum of their sizes, which favours few terms.
        limits = scipy.sparse.vstack([scipy.sparse.hstack([-constraints, constraints]), np.ones((1, 2 * gain.size))])
        answer = scipy.optimize.linprog(
            np.concatenate([-gain, gain]),
            A_ub=limits,
            b_ub=np.append(np.zeros(constraints.shape[0]), 1),
            options={"primal_feasibility_tolerance": _SLACK / 10, "dual_feasibility_tolerance": _SLACK / 10},
        )
        if not answer.success:
            raise not_converged()
        direction = (answer.x[: gain.size] - answer.x[gain.size :]).reshape(classes - 1, -1)
        if -answer.fun < _SLACK or np.abs(direction).sum() < _LEAST_SIZE:
            return []
        violated = design.sum(functools.partial(_violations, direction / scale), operator.iadd)
        # A row of the working set is met as closely as the solver can, and adding it again would never end.
        violated = [violation for violation in violated if violation.key not in working_set]
        if not violated:
            return [_combination(problem, direction / scale)]
        worst = sorted(violated, key=lambda violation: violation.margin)[: max(_ROWS_ADDED, gain.size)]
        working_set.update(violation.key for violation in worst)
        rows = np.zeros((len(worst), classes, direction.shape[1]))
        for row, (_, own, other, x) in zip(rows, worst, strict=True):
            row[own], row[other] = x / scale, -x / scale
        constraints = scipy.sparse.vstack([constraints, scipy.sparse.csr_array(rows[:, 1:].reshape(len(rows), -1))])


def causes_along(problem: Problem, step: Floats) -> list[str]:
    """Once the rest of a fit has converged, Newton's step is itself a direction that separates."""
    direction = step / np.abs(step * np.append(1, problem.basis.spread)).sum()
    is_separating = not problem.design.sum(functools.partial(_violations, direction), operator.iadd)
    return [_combination(problem, direction)] if is_separating else []


def _combination(problem: Problem, direction: Floats) -> str:
    design = problem.original
    sizes = np.abs(problem.basis.restore(direction)[:, 1:]).max(axis=0) * design.reach
    order = np.argsort(-sizes)[: np.count_nonzero(sizes > _NEGLIGIBLE * sizes.max())]
    return f"a combination of {listing(design.encoding.term_names[term] for term in order)} tells them apart"


def _ranges(classes: int, categories: list[slice], block: Block) -> tuple[Floats, Floats]:
    """Each class's least and greatest value of each term, and then of each category's first level."""
    members = block.labels == np.arange(classes)[:, None]
    x = block.x
    counts = x.rmatvec(members.astype(np.float64))
    in_class = counts[:, :1]
    counts = np.column_stack([counts, *(in_class[:, 0] - counts[:, 1:][:, span].sum(axis=1) for span in categories)])
    # An indicator's range follows from its count. The numbers are then measured.
    low = np.where(in_class == 0, np.inf, counts == in_class)
    high = np.where(in_class == 0, -np.inf, counts > 0)
    numbers, columns = (x.numbers, x.number_columns) if isinstance(x, CodedMatrix) else (x, np.arange(x.width))
    for label, rows in enumerate(map(np.flatnonzero, members)):
        own = numbers.take(rows).dense()
        low[label, columns], high[label, columns] = own.min(axis=1, initial=np.inf), own.max(axis=1, initial=-np.inf)
    return low[:, 1:], high[:, 1:]


def _merge_ranges(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _least_of_others(values: Floats) -> Floats:
    """For each class (row), the least value among the other classes."""
    least, second = np.sort(values, axis=0)[:2]
    return np.asarray(np.where(values == least, second, least))


def _class_sums(classes: int, block: Block) -> tuple[Floats]:
    return (block.x.rmatvec(np.asarray(block.labels == np.arange(classes)[:, None], np.float64)),)


class _Violation(NamedTuple):
    """A row for which a direction puts another class ahead of its own."""

    margin: float
    own: int
    other: int
    terms: Floats

    @property
    def key(self) -> tuple[int, int, bytes]:
        return self.own, self.other, self.terms.tobytes()


def _violations(direction: Floats, block: Block) -> list[_Violation]:
    """The rows that `direction` gets most wrong."""
    scores = np.vstack([np.zeros(block.x.rows), block.x.matvec(direction)])
    margins = scores[block.labels, np.arange(scores.shape[1])] - scores.max(axis=0)
    wrong: Ints = np.flatnonzero(margins < -_SLACK)
    worst = wrong[np.unique(margins[wrong], return_index=True)[1][:_ROWS_ADDED]]
    terms = block.x.take(worst).dense().T
    return list(map(_Violation, margins[worst], block.labels[worst], scores[:, worst].argmax(axis=0), terms))
