"""Fitting a candidate, validating it, and choosing among several. Folds only ever wrap `fit`."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.account.notes import Note
from models.arrays import Floats, Ints, Json
from models.blocks.design import Design
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import Pass
from models.checked import Checked
from models.classifiers import ALGORITHMS, AUTO, find_algorithm
from models.classifiers.base import Algorithm, Classifier, Fitted, Size
from models.errors import FitError, InvalidInputError, LimitError, over_limit, quote, size_text
from models.evaluation.metrics import Scored, evaluate
from models.features.feature import Frame
from models.spec import Limits, Spec
from models.terms.encoding import Encoding
from models.terms.formula import Formula
from models.terms.learning import learn_encoding

_AUTO_BUDGET = 4e10  # Multiplications to fit an algorithm's candidates: a second or so, which `auto` spends 30 times.


@dataclass(frozen=True)
class Candidate:
    algorithm: Algorithm
    params: Checked

    def describe(self) -> Json:
        return {"algorithm": self.algorithm.name, "params": self.params.model_dump(exclude_none=True)}


def list_candidates(spec: Spec, size: Size, limits: Limits, held_bytes: float) -> tuple[list[Candidate], list[Note]]:
    """What a request asks to try. Under `auto`, what cannot run or would take too long is left out."""
    if spec.algorithm != AUTO:
        algorithm = find_algorithm(spec.algorithm)
        candidates = [Candidate(algorithm, params) for params in expand_params(algorithm, spec.params, limits)]
        _check(algorithm, spec, size, limits, held_bytes)
        return candidates, []
    if spec.params:
        raise InvalidInputError("invalid_request", "'auto' takes no 'params'. Name an algorithm to set them.")
    candidates, notes = [], []
    for algorithm in ALGORITHMS.values():
        try:
            _check(algorithm, spec, size, limits, held_bytes)
        except (InvalidInputError, LimitError) as error:
            if algorithm.name == "null":
                raise
            notes.append(_skipped(algorithm.name, error.detail))
            continue
        settings = algorithm.candidates(size)
        # However many the rows, a few passes over them are never too long.
        if algorithm.cost(size) > max(_AUTO_BUDGET / len(settings), 2e5 * size.rows):
            notes.append(_skipped(algorithm.name, "It would take too long here; ask for it by name to try it."))
        else:
            candidates += [Candidate(algorithm, algorithm.params.parse(p)) for p in settings]
    return candidates, notes


def expand_params(algorithm: Algorithm, params: Json, limits: Limits) -> list[Checked]:
    """Every combination of the values listed."""
    options = {name: value if isinstance(value, list) else [value] for name, value in params.items()}
    if empty := [name for name, values in options.items() if not values]:
        raise InvalidInputError("invalid_request", f"The parameter {quote(empty[0])} lists no values to try.")
    if (count := math.prod(map(len, options.values()))) > limits.max_candidates:
        what = f"'params' makes {min(count, 10**18):,} candidates"
        raise over_limit(what, limits.max_candidates, "max_candidates", "List fewer values.")
    combinations = (dict(zip(options, values, strict=True)) for values in itertools.product(*options.values()))
    return [algorithm.params.parse(combination, "params") for combination in combinations]


def fit(
    candidates: list[Candidate], rows: Rows, formula: Formula, *, final: bool
) -> tuple[Candidate, Encoding, Fitted]:
    """Learn the encoding and the classifier from these rows and no others: of the first candidate that can be."""
    first, *others = candidates
    encoding, reach = learn_encoding(rows, first.algorithm.formula(formula))
    try:
        fitted = first.algorithm.fit(Design(rows, encoding, reach), first.params, final)
        return first, fitted.encoding or encoding, fitted
    except FitError:
        if not others:
            raise
    return fit(others, rows, formula, final=final)


@dataclass(frozen=True)
class Selection:
    """Validation and choice for one request."""

    formula: Formula
    tick: Callable[[], None]
    """Called after each fit."""

    def held_out(self, candidates: list[Candidate], rows: Rows, held: Ints) -> Floats:
        """The probabilities of the rows `held`, from the best candidate as judged and fitted without them."""
        training, present = rows.without(held).with_present_classes()
        probabilities = np.zeros((len(rows.classes), len(held)))
        if len(present) == 1:
            probabilities[present] = 1
            return probabilities
        if len(candidates) > 1:
            folds = training.tuning_folds()
            candidates = [each for each, _ in self.rank(candidates, training, folds)[0]] if folds else candidates
        _, encoding, fitted = fit(candidates, training, self.formula, final=False)
        work = Pass(functools.partial(_score, encoding, fitted.classifier), operator.iadd, 8_192)
        probabilities[present] = np.concatenate(rows.source.run(work, rows.only(held).outcomes), axis=1)
        self.tick()
        return probabilities

    def validate(self, candidates: list[Candidate], rows: Rows, folds: list[Ints]) -> Scored:
        """The pooled out-of-fold scores of the whole procedure, the choice among candidates included."""
        probabilities = np.concatenate([self.held_out(candidates, rows, held) for held in folds], axis=1)
        order = np.concatenate(folds)
        weights = None if rows.weights is None else rows.weights[order]
        return Scored(rows.classes, rows.labels[order], probabilities, weights)

    def rank(
        self,
        candidates: list[Candidate],
        rows: Rows,
        folds: list[Ints],
        judge: Callable[[Scored], Json] | None = None,
    ) -> tuple[list[tuple[Candidate, Json]], list[Note]]:
        """Candidates with their figures, least log loss first, and notes on those that cannot be fitted."""
        ranked, failures = [], []
        for candidate in candidates:
            try:
                scored = self.validate([candidate], rows, folds)
            except FitError as error:
                failures.append((candidate, error))
            else:
                ranked.append((candidate, judge(scored) if judge else {"log_loss": scored.log_loss()}))
        if not ranked:
            raise failures[0][1]
        notes = [_skipped(f"{c.algorithm.name} with {c.describe()['params']}", e.detail) for c, e in failures]
        return sorted(ranked, key=lambda entry: entry[1]["log_loss"]), notes


def leaderboard_figures(positive: int | None, threshold: float | None, scored: Scored) -> Json:
    figures = evaluate(scored, positive, threshold)
    return {name: figures[name] for name in ("log_loss", "roc_auc", "accuracy")}


def _score(encoding: Encoding, classifier: Classifier, frame: Frame, outcomes: Outcomes) -> list[Floats]:
    return [classifier.score(encoding, frame)]


def _check(algorithm: Algorithm, spec: Spec, size: Size, limits: Limits, held_bytes: float) -> None:
    if spec.weights is not None and not algorithm.takes_weights:
        detail = f"{quote(algorithm.name)} takes no 'weights'. Repeat the rows, or choose another algorithm."
        raise InvalidInputError("invalid_request", detail)
    shape = f"{size.terms:,} terms and {size.classes:,} classes"
    if (count := algorithm.coefficients(size)) > limits.max_coefficients:
        remedy = "Use fewer terms or classes, or 'lda'."
        raise over_limit(f"{shape} make {count:,} coefficients", limits.max_coefficients, "max_coefficients", remedy)
    if (needed := held_bytes + algorithm.memory(size)) > limits.fit_memory:
        what = f"{quote(algorithm.name)} on {size.rows:,} rows, {shape} needs about {size_text(needed)} of memory"
        remedy = "Use fewer rows or terms, or stream the rows through 'source'; only 'knn' holds them all."
        raise over_limit(what, size_text(limits.fit_memory), "fit_memory", remedy)


def _skipped(what: str, reason: str) -> Note:
    return Note(code="candidate_skipped", message=f"{what} was not tried. {reason}")
