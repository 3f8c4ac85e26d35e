"""The exact test for separation, whole or in part, with any number of classes (Konis 2007).

Classes are separated if some coefficients put no row's own class behind another, and some row's ahead.
"""

import functools
import operator

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.blocks.design import Block, Design
from models.classifiers.basis import Basis
from models.classifiers.logistic.descent import not_converged
from models.errors import listing, quote

_SINGLE_TERMS_AT_STEP = 5
_PROGRAM_AT_STEP = 12
_SLACK = 1e-9  # On standardised terms, with coefficients whose sizes sum to 1.
_ROWS_ADDED = 200


class SeparationTest:
    """Watches Newton's steps, and runs the dearer tests only once they look suspect."""

    def __init__(self, design: Design, basis: Basis, final: bool) -> None:
        self._design, self._basis, self._final = design, basis, final
        self._tests = [(_SINGLE_TERMS_AT_STEP, single_term_causes), (_PROGRAM_AT_STEP, joint_causes)]
        self.causes: list[str] = []

    def __call__(self, step: int, loss: float) -> bool:
        proven = loss < np.log(2)  # Then every row is more likely right than wrong.
        while self._tests and not self.causes and (step >= self._tests[0][0] or (proven and self._final)):
            self.causes = self._tests.pop(0)[1](self._design, self._basis)
        return proven or bool(self.causes)

    def describe(self) -> str:
        more = f"; and {len(self.causes) - 8} more" if len(self.causes) > 8 else ""
        causes = "; ".join(self.causes[:8]) or "the terms together tell them apart"
        return f"The classes are separated, so maximum likelihood has no finite answer: {causes}{more}."


def single_term_causes(design: Design, basis: Basis) -> list[str]:
    """Levels that lack a class, and terms that by themselves set a class apart."""
    encoding, classes = design.encoding, design.rows.classes
    by_feature = {
        group.levels.feature: list(range(span.start, span.stop))
        for group, span in zip(encoding.groups, encoding.spans, strict=True)
        if group.levels
    }
    groups = list(by_feature.values())
    low, high = design.sum(functools.partial(_ranges, len(classes), groups), _merge_ranges)

    names = encoding.term_names + [
        f"{encoding.names[index]}[{(encoding.features[index].levels or [''])[0]}]" for index in by_feature
    ]
    kept = {*basis.kept.tolist(), *(p for group in groups for p in group), *range(design.terms, len(names))}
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


def joint_causes(design: Design, basis: Basis) -> list[str]:
    """A linear program on a working set of rows, which grows by those that its answer violates."""
    changed, classes = design.changed(basis), design.classes
    (sums,) = changed.sum(functools.partial(_class_sums, classes))
    gain = (classes * sums - sums.sum(axis=0))[1:].ravel() / design.rows.count
    constraints = scipy.sparse.csr_array((0, gain.size))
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
        if -answer.fun < _SLACK:
            return []
        direction = (answer.x[: gain.size] - answer.x[gain.size :]).reshape(classes - 1, -1)
        violated = changed.sum(functools.partial(_violations, direction), operator.iadd)
        if not violated:
            slopes = basis.slopes(direction[:, 1:])[:, basis.kept] * basis.spread
            sizes = np.abs(slopes).max(axis=0)
            order = np.argsort(-sizes)[: np.count_nonzero(sizes > 1e-7 * sizes.max())]
            names = [design.encoding.term_names[term] for term in basis.kept[order]]
            return [f"a combination of {listing(names)} tells them apart"]
        worst = sorted(violated, key=operator.itemgetter(0))[: max(_ROWS_ADDED, gain.size)]
        rows = np.zeros((len(worst), classes, direction.shape[1]))
        for row, (_, own, other, x) in zip(rows, worst, strict=True):
            row[own], row[other] = x, -x
        constraints = scipy.sparse.vstack([constraints, scipy.sparse.csr_array(rows[:, 1:].reshape(len(rows), -1))])


def _ranges(classes: int, groups: list[list[int]], block: Block) -> tuple[Floats, Floats]:
    """Each class's least and greatest value of each term, and then of each category's first level."""
    x = np.vstack([block.x.dense()[1:], *(1 - block.x.dense()[1:][group].sum(axis=0) for group in groups)])
    parts = [x.take(np.flatnonzero(block.labels == label), axis=1) for label in range(classes)]
    return (
        np.array([part.min(axis=1, initial=np.inf) for part in parts]),
        np.array([part.max(axis=1, initial=-np.inf) for part in parts]),
    )


def _merge_ranges(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _least_of_others(values: Floats) -> Floats:
    """For each class (row), the least value among the other classes."""
    least, second = np.sort(values, axis=0)[:2]
    return np.asarray(np.where(values == least, second, least))


def _class_sums(classes: int, block: Block) -> tuple[Floats]:
    return ((block.labels == np.arange(classes)[:, None]) @ block.x.dense().T,)


def _violations(direction: Floats, block: Block) -> list[tuple[float, int, int, Floats]]:
    """The rows that `direction` gets most wrong: the margin, own class, class ahead of it, and terms."""
    scores = np.vstack([np.zeros(block.x.rows), block.x.matvec(direction)])
    margins = scores[block.labels, np.arange(scores.shape[1])] - scores.max(axis=0)
    wrong: Ints = np.flatnonzero(margins < -_SLACK)
    worst = wrong[np.unique(margins[wrong], return_index=True)[1][:_ROWS_ADDED]]
    return [(margins[i], block.labels[i], int(scores[:, i].argmax()), block.x.dense()[:, i].copy()) for i in worst]
