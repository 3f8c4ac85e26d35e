"""The three things that can be assessed: a model on new rows, its stored validation, and bare lists."""

from typing import Any

import numpy as np

from models.arrays import Floats, Ints, Json
from models.errors import InvalidInputError, listing
from models.evaluation.metrics import Scored, evaluate, evaluate_predictions
from models.features.feature import GAP
from models.features.target import label_column, listed, match_labels, obvious_pair, positive_class, read_labels
from models.features.types import refuse_cells
from models.model import Model
from models.reading import Invalid
from models.spec import ThresholdRule
from models.tables.cells import Label, Matcher, in_order
from models.tables.columns import Coded, as_coded, as_numbers
from models.tables.table import Table

Cut = float | ThresholdRule | None


def assess_model(
    model: Model, table: Table, labels: Any, invalid: Invalid, positive: Label | None, threshold: Cut
) -> Json:
    """Score labelled rows. Those without a label, or invalid under `invalid: null`, are left out."""
    if not table.rows:
        raise _no_rows()
    codes = match_labels(*label_column(table, model.account.target, labels), model.classes)
    probabilities = np.empty((len(model.classes), table.rows))
    problems = []
    for rows, part in table.pieces():
        reading = model.reader.read(part, invalid, rows.start, needed=codes[rows] > GAP)
        probabilities[:, rows] = model.probabilities(reading.frame)
        problems += reading.problems
        if reading.valid is not None:
            codes[rows][~reading.valid] = GAP
    used = _labelled(codes)
    scored = Scored(model.classes, codes[used], probabilities[:, used])
    figures = evaluate(scored, *_decision(model, positive, threshold))
    return figures | {"skipped_rows": table.rows - figures["rows"], "problems": problems}


def assess_stored(model: Model, positive: Label | None, threshold: Cut) -> Json:
    """The validation made at training; with two classes, at any threshold and for either class."""
    if model.account.validation is None:
        detail = "This model has no stored validation. Send 'data', or train it again with validation."
        raise InvalidInputError("no_validation", detail)
    stored = model.account.validation.plain()
    side, cut = _decision(model, positive, threshold)
    ranking = model.ranking
    if (side, cut) == (model.positive, model.threshold):
        return stored
    if ranking is None or model.positive is None:
        raise InvalidInputError("no_validation", "This model has no stored scores. Send 'data' too.")
    weights = np.concatenate([ranking.positives, ranking.negatives])
    labels = np.repeat([model.positive, 1 - model.positive], len(ranking.scores))[weights > 0]
    both = _both(np.tile(ranking.scores, 2)[weights > 0], model.positive)
    figures = evaluate(Scored(model.classes, labels, both, weights[weights > 0]), side, cut)
    return stored | figures | {"log_loss": stored["log_loss"]}


def assess_scores(labels: Any, scores: Any, positive: Label | None, threshold: Cut, most_classes: int) -> Json:
    column = listed(labels, "labels")
    cells = listed(scores, "scores", len(column))
    numbers, _ = as_numbers(cells)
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
    return evaluate(Scored(classes, codes, _both(numbers[used], side)), side, threshold)


def assess_predictions(labels: Any, predictions: Any, positive: Label | None, most_classes: int) -> Json:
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
    return evaluate_predictions(classes, codes[0], codes[1], positive_class(classes, positive))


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
