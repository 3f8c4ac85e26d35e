"""How good a model is. What is undefined is null."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from models.account.base import Answer
from models.account.notes import Note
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
    """Up to ten bins of probability, lowest first, with equal numbers of rows as far as ties allow."""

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


class Gain(Answer):
    """A tenth of the rows, by falling score. Tied rows that straddle two groups share their events pro rata."""

    rows: int
    """The rows in the group."""
    events: float
    """The positive rows among them."""
    lift: float
    """The group's share of positive rows, over that of all rows."""
    captured: float
    """The share of all positive rows that this group and those above it hold."""


class Comparison(Answer):
    """This model less another, on the same rows."""

    model: str | None = None
    """The other model."""
    version: int | None = None
    """Its version."""
    roc_auc_difference: float | None
    """Above zero if this model ranks better."""
    roc_auc_p_value: float | None
    """Two classes only: by DeLong's paired test, two-sided."""
    log_loss_difference: float
    """Below zero if this model's probabilities are better."""
    log_loss_p_value: float | None
    """By a paired t-test of the rows' losses, two-sided."""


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
    ks: float | None = None
    """Two classes only: the Kolmogorov-Smirnov statistic, the widest gap between the classes' spreads of scores."""
    gains: list[Gain] | None = None
    """Two classes only: ten groups of rows, highest scores first."""
    comparison: Comparison | None = None
    """With `against`, how this model differs from that one."""
    notes: list[Note] | None = None
    """What to know about these figures, if anything."""
    per_class: list[ClassMetrics]
    """Each class against the rest."""

    @model_validator(mode="after")
    def _an_entry_for_each_class(self) -> Self:
        lengths = {len(self.confusion_matrix), *map(len, self.confusion_matrix)}
        if lengths != {len(self.classes)} or [each.label for each in self.per_class] != self.classes:
            raise ValueError("Its matrix and per_class must have an entry for each class.")
        return self
