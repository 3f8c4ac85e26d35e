"""How good a model is. What is undefined is null."""

from typing import Annotated

from pydantic import Field

from models.account.base import Answer
from models.errors import Problem
from models.tables.cells import Label

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]


class RocCurve(Answer):
    """From the highest threshold to the lowest."""

    false_positive_rate: list[float]
    """The share of negative rows called positive."""
    true_positive_rate: list[float]
    """The share of positive rows called positive."""
    threshold: list[float | None]
    """The threshold at each point; null at the origin."""


class PrecisionRecallCurve(Answer):
    """From the highest threshold to the lowest."""

    recall: list[float]
    """The share of positive rows called positive."""
    precision: list[float]
    """The share of rows called positive that are."""
    threshold: list[float]
    """The threshold at each point."""


class CalibrationCurve(Answer):
    """Those of ten equal bins of probability that hold rows."""

    predicted: list[float]
    """The mean probability."""
    observed: list[float]
    """The share of rows that are positive."""
    rows: list[int]
    """The rows in the bin."""


class Curves(Answer):
    """Each has at most 500 points. With more than two classes, every class against the rest is pooled."""

    roc: RocCurve | None
    """The ROC curve."""
    precision_recall: PrecisionRecallCurve | None
    """The precision-recall curve."""
    calibration: CalibrationCurve
    """Whether probabilities match frequencies."""


class Rates(Answer):
    precision: float | None
    """The share of rows called positive that are."""
    recall: float | None
    """The share of positive rows called positive."""
    specificity: float | None
    """The share of negative rows called negative."""
    false_positive_rate: float | None
    """The share of negative rows called positive."""
    negative_predictive_value: float | None
    """The share of rows called negative that are."""
    f1: float | None
    """The harmonic mean of precision and recall."""
    roc_auc: float | None
    """The area under the ROC curve."""
    roc_auc_ci: Pair | None = None
    """Its 95% interval, by DeLong's method."""
    average_precision: float | None
    """The mean of the precision at each positive row."""
    curves: Curves | None = None
    """The curves; null without scores."""


class ClassMetrics(Rates):
    """One class against the rest."""

    label: Label = Field(alias="class")
    """The class."""
    support: int
    """Its rows."""


class Metrics(Rates):
    """With more than two classes, rates and areas are means over the classes for which they are defined."""

    model: str | None = None
    """The model assessed, if any."""
    version: int | None = None
    """Its version."""
    method: str | None = None
    """For a stored validation, how rows were held out."""
    rows: int
    """The rows assessed."""
    skipped_rows: int | None = None
    """The rows left out: invalid, or without a label."""
    problems: list[Problem] | None = None
    """The faulty cells that `invalid` let pass."""
    classes: list[Label]
    """The classes, in order."""
    positive: Label | None
    """Of two classes, the one that the rates are about."""
    threshold: float | None
    """The probability from which a row is called positive."""
    confusion_matrix: list[list[int]]
    """Actual × predicted."""
    accuracy: float
    """The share of rows that are right."""
    error_rate: float
    """The share of rows that are wrong."""
    null_accuracy: float
    """The largest class's share: the accuracy to beat."""
    balanced_accuracy: float | None
    """The mean of the classes' recalls."""
    mcc: float | None
    """Matthews' correlation."""
    kappa: float | None
    """Cohen's kappa."""
    log_loss: float | None
    """The mean negative log of the true class's probability, floored at 1e-15."""
    null_log_loss: float | None = None
    """For a stored validation, the log loss of the training shares: the one to beat."""
    brier: float | None
    """The mean squared error of the probabilities; summed over classes if there are more than two."""
    per_class: list[ClassMetrics]
    """Each class against the rest."""
