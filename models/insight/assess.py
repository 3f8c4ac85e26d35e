"""The three things that can be assessed: a model on new rows, its stored validation, and bare lists."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from models.account.metrics import Metrics
from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes
from models.errors import InvalidInputError, Problem, listing
from models.evaluation.comparison import compare
from models.evaluation.metrics import evaluate, evaluate_predictions
from models.evaluation.scored import Scored
from models.evaluation.thresholds import THRESHOLD_NOTES, Cut, choose_threshold, threshold_notes
from models.features.feature import GAP
from models.features.levels import refuse_cells
from models.features.target import (
    label_column,
    listed,
    match_labels,
    obvious_pair,
    positive_class,
    read_labels,
    with_mean_one,
)
from models.insight.weighing import Weighing
from models.model import Model
from models.reading import PROBLEMS_LISTED, Invalid
from models.spec import Spec, ThresholdRule
from models.tables.cells import Label, Matcher, in_order
from models.tables.columns import Coded, as_coded
from models.tables.table import Table
from models.tables.values import as_numbers


def assess_model(
    model: Model,
    table: Table,
    labels: Any,
    invalid: Invalid,
    positive: Label | None,
    threshold: Cut,
    weighing: Weighing | None = None,
    against: Model | None = None,
) -> Metrics:
    """Score labelled rows. Those without a label, or invalid for either model under `invalid: null`, are left out."""
    if not table.rows:
        raise _no_rows()
    side, cut = _decision(model, positive, threshold)
    their_order = [] if against is None else _same_classes(model, against)
    with table.located():
        name, column = label_column(table, model.account.target, labels)
        codes = match_labels(name, column, model.classes, _target_gaps(model))
        outcomes = (weighing or Weighing.of(model)).outcomes(table, codes)
    ours = _score_table(model, table, outcomes.labels, invalid)
    theirs = None if against is None else _score_table(against, table, ours.labels, invalid)

    kept = (theirs or ours).labels
    used = _labelled(kept)
    if outcomes.sampled and outcomes.weights is not None:
        outcomes = replace(outcomes, weights=with_mean_one(outcomes.weights, kept > GAP))
    scored = Scored(model.classes, outcomes.take(used), ours.probabilities[:, used])
    metrics = _with_notes(evaluate(scored, side, cut), cut)
    metrics.skipped_rows = table.rows - len(scored.labels)
    metrics.problems = ours.problems
    if theirs is not None:
        listed_already = {(problem["row"], problem["column"]) for problem in ours.problems}
        metrics.problems += [each for each in theirs.problems if (each["row"], each["column"]) not in listed_already]
        metrics.comparison = compare(
            scored, replace(scored, probabilities=theirs.probabilities[their_order][:, used]), side
        )
    return metrics


def assess_stored(model: Model, positive: Label | None, threshold: Cut) -> Metrics:
    """The validation made at training; with two classes, at any threshold and for either class."""
    stored = model.account.validation
    if stored is None:
        detail = "This model has no stored validation. Send 'data', or train it again with validation."
        raise InvalidInputError("no_validation", detail)
    side, cut = _decision(model, positive, threshold)
    if (side, cut) == (model.positive, model.threshold):
        return stored.model_copy()
    return _with_notes(_stored_at(model, stored, side, cut), cut)


def with_threshold(model: Model, cut: float | ThresholdRule) -> Model:
    """The same fit with another threshold, and its validation at that threshold."""
    positive_class(model.classes, None, cut)  # Refuses more than two classes.
    account = model.account
    notes = [note for note in account.notes if note.code not in THRESHOLD_NOTES]
    if account.validation is not None and model.ranking is not None:
        threshold = choose_threshold(model.ranking, cut)
        validation = _stored_at(model, account.validation, model.positive, threshold)
        notes += threshold_notes(validation, cut)
    elif isinstance(cut, ThresholdRule):
        detail = "A threshold rule needs validation scores, and this model has none. Give 'threshold' as a number."
        raise InvalidInputError("no_validation", detail)
    else:
        threshold, validation = cut, None
    asked = cut.model_dump(exclude_unset=True) if isinstance(cut, ThresholdRule) else cut
    request = (account.request or {}) | {"threshold": asked}
    account = account.model_copy(update={"validation": validation, "notes": notes, "request": request})
    return replace(model, threshold=threshold, account=account)


def assess_scores(labels: Any, scores: Any, positive: Label | None, threshold: Cut, most_classes: int) -> Metrics:
    column = listed(labels, "labels")
    cells = listed(scores, "scores", len(column))
    numbers = as_numbers(cells).numbers
    if not (numbers.min(initial=0) >= 0 and numbers.max(initial=0) <= 1):
        wrong = np.flatnonzero(~((numbers >= 0) & (numbers <= 1)))
        raise refuse_cells("scores", cells, wrong, "is not a probability from 0 to 1")
    found = read_labels("labels", column, np.ones(len(column), bool), most_classes)
    used = _labelled(found.codes)
    classes = _completed(found.labels, positive)
    if len(classes) != 2:
        remedy = "Send 'predictions' instead." if len(classes) > 2 else "Name the other class as 'positive'."
        detail = f"'scores' need two classes, but 'labels' has {len(classes)}: {listing(classes)}. {remedy}"
        raise InvalidInputError("two_classes_only", detail)
    codes = found.codes[used] + classes.index(found.labels[0])
    side = positive_class(classes, positive) or 0
    scored = Scored(classes, Outcomes(codes), _both(numbers[used], side))
    return _with_notes(evaluate(scored, side, threshold), threshold)


def assess_predictions(labels: Any, predictions: Any, positive: Label | None, most_classes: int) -> Metrics:
    actual = as_coded(listed(labels, "labels"))
    predicted = as_coded(listed(predictions, "predictions", len(actual)))
    both = Coded(actual.values + predicted.values, np.append(actual.codes, predicted.codes + len(actual.values)))
    found = read_labels("labels", both, np.ones(len(both), bool), most_classes)
    used = _labelled(found.codes[: len(actual)])
    classes = _completed(found.labels, positive)
    codes = found.codes.reshape(2, -1)
    if len(gaps := np.flatnonzero((codes[1] == GAP) & (codes[0] > GAP))):
        raise refuse_cells("predictions", predicted, gaps, "is a gap", "Leave such rows out.")
    codes = codes[:, used] + classes.index(found.labels[0])
    return evaluate_predictions(classes, Outcomes(codes[0]), codes[1], positive_class(classes, positive))


@dataclass(frozen=True)
class _TableScores:
    probabilities: Floats
    labels: Ints
    """GAP also for the rows that turned out invalid."""
    problems: list[Problem]


def _score_table(model: Model, table: Table, labels: Ints, invalid: Invalid) -> _TableScores:
    scores = _TableScores(np.empty((len(model.classes), table.rows)), labels.copy(), [])
    for rows, part in table.pieces():
        reading = model.reader.read(part, invalid, rows.start, needed=labels[rows] > GAP)
        scores.probabilities[:, rows] = model.probabilities(reading.frame)
        scores.problems.extend(reading.problems[: PROBLEMS_LISTED - len(scores.problems)])
        if reading.valid is not None:
            scores.labels[rows][~reading.valid] = GAP
    return scores


def _target_gaps(model: Model) -> list[Label]:
    """The labels that training was told are gaps."""
    try:
        declared = Spec.parse({"target": "", "gaps": (model.account.request or {}).get("gaps", {})}).gaps
    except InvalidInputError:  # An imported model's request can hold anything.
        return []
    return declared.get(model.account.target or "", [])


def _same_classes(model: Model, against: Model) -> list[int]:
    """Where each of the model's classes stands among the other's."""
    matcher = Matcher(against.classes)
    order = [found for label in model.classes if (found := matcher.find(label)) is not None]
    if not len(set(order)) == len(model.classes) == len(against.classes):
        detail = (
            f"'against' has the classes {listing(against.classes)}, but 'model' has {listing(model.classes)}."
            " Compare models of the same classes."
        )
        raise InvalidInputError("different_classes", detail)
    return order


def _stored_at(model: Model, stored: Metrics, positive: int | None, cut: Cut) -> Metrics:
    metrics = evaluate(_stored_scores(model), positive, cut)
    # These depend on neither the threshold nor the side, and the stored scores no longer tell their folds.
    for name in ("method", "log_loss", "null_log_loss", "roc_auc", "roc_auc_ci"):
        setattr(metrics, name, getattr(stored, name))
    for each in metrics.per_class:
        each.roc_auc = stored.roc_auc
    return metrics


def _stored_scores(model: Model) -> Scored:
    """The validated rows again: one for each distinct score and class, with a weight."""
    ranking = model.ranking
    if ranking is None or model.positive is None:
        raise InvalidInputError("no_validation", "This model has no stored scores. Send 'data' too.")
    weights = np.concatenate([ranking.positives, ranking.negatives])
    labels = np.repeat([model.positive, 1 - model.positive], len(ranking.scores))
    outcomes = Outcomes(labels, weights, sampled=bool((weights % 1).any()))
    present = np.flatnonzero(weights)
    return Scored(model.classes, outcomes.take(present), _both(np.tile(ranking.scores, 2)[present], model.positive))


def _with_notes(metrics: Metrics, cut: Cut) -> Metrics:
    if notes := threshold_notes(metrics, cut):
        metrics.notes = notes
    return metrics


def _decision(model: Model, positive: Label | None, threshold: Cut) -> tuple[int | None, Cut]:
    """The positive class and threshold asked for, or else the model's own decision seen from that side."""
    side = positive_class(model.classes, positive, threshold)
    side = model.positive if positive is None else side
    if threshold is None and model.threshold is not None:
        threshold = model.threshold if side == model.positive else 1 - model.threshold
    return side, threshold


def _completed(classes: list[Label], positive: Label | None) -> list[Label]:
    """Where the rows hold one class only, add the other if it can be told."""
    if len(classes) != 1:
        return classes
    if positive is not None and Matcher(classes).find(positive) is None:
        return in_order([*classes, positive])
    return obvious_pair(classes[0]) or classes


def _both(scores: Floats, positive: int) -> Floats:
    return np.array([1 - scores, scores] if positive else [scores, 1 - scores])


def _labelled(codes: Ints) -> slice | Ints:
    if codes.max(initial=GAP) == GAP:
        raise _no_rows()
    return slice(None) if codes.min() > GAP else np.flatnonzero(codes > GAP)


def _no_rows() -> InvalidInputError:
    return InvalidInputError("no_rows", "There are no valid rows with a label to assess. Send some.")
