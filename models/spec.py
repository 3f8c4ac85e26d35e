"""What a user may ask of a fit, and the limits that it runs under."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from models.checked import Checked
from models.tables.cells import Label

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Limits:
    """The largest fit allowed. Each has the name of its setting."""

    max_terms: int = 5_000
    max_classes: int = 1_000
    max_degree: int = 10
    max_coefficients: int = 10_000
    max_candidates: int = 200
    max_folds: int = 2_000
    fit_memory: int = 2**62


class Costs(Checked):
    """The price of each kind of mistake."""

    false_positive: float = Field(ge=0, le=1e100)
    """The cost of calling a negative row positive."""
    false_negative: float = Field(ge=0, le=1e100)
    """The cost of missing a positive row."""


class ThresholdRule(Checked):
    """A way to choose the threshold from scores. Give exactly one field."""

    maximize: Literal["f1", "youden", "accuracy"] | None = None
    """The figure to make largest."""
    min_recall: Share | None = None
    """Take the highest threshold that reaches this recall."""
    min_precision: Share | None = None
    """Take the lowest threshold that reaches this precision."""
    costs: Costs | None = None
    """Take the threshold with the least total cost."""
    flag_share: Share | None = None
    """Take the lowest threshold that flags at most this share of rows."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("Give exactly one of maximize, min_recall, min_precision, costs and flag_share.")
        return self


Threshold = Annotated[
    Annotated[Share, Tag("<number>")] | Annotated[ThresholdRule, Tag("<rule>")],
    Discriminator(lambda value: "<rule>" if isinstance(value, dict | ThresholdRule) else "<number>"),
]


class Validation(Checked):
    """How rows are held out. Empty: five stratified folds, or one 20% holdout above 100,000 rows."""

    folds: int | None = Field(None, ge=2)
    """The number of stratified folds."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """The share of rows to hold out, once."""
    fold_column: str | None = None
    """A column that gives each row's fold."""
    group_by: str | None = None
    """A column whose groups stay whole."""
    order_by: str | None = None
    """A column of numbers or dates; the holdout is the last rows by it."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the shuffle."""

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        given = self.model_dump(exclude_none=True).keys() - {"seed"}
        schemes = ({"folds", "group_by"}, {"holdout", "group_by"}, {"holdout", "order_by"}, {"fold_column"})
        if not any(given <= scheme for scheme in schemes):
            raise ValueError(
                f"{' and '.join(sorted(given))} do not go together. Give folds (with group_by if needed),"
                " holdout (with group_by or order_by), or fold_column alone."
            )
        return self

    @property
    def column(self) -> str | None:
        """The column that steers the split, if any."""
        return next((c for c in (self.fold_column, self.group_by, self.order_by) if c is not None), None)


class Spec(Checked):
    """Everything about a fit but its table."""

    target: str | None = None
    """The name of the label column. Give this or `labels`."""
    labels: Annotated[Any, Field(json_schema_extra={"type": ["array", "null"]})] = None
    """One label for each row. Give this or `target`."""
    algorithm: str = "logistic"
    """The classifier, or `auto` to try them all and keep the best."""
    params: dict[str, Any] = {}
    """The algorithm's parameters. A list in place of one value is tuned by validated log loss."""
    features: list[str] | None = None
    """The columns to learn from. By default all the others, except identifiers."""
    exclude: list[str] = []
    """Columns to leave out."""
    categorical: list[str] = []
    """Columns to treat as categories, with their spellings as they are."""
    numeric: list[str] = []
    """Columns to read as numbers, whatever their name, leading zeros or values such as -999."""
    reference: dict[str, Label] = {}
    """For a category, the level to put first."""
    gaps: dict[str, list[Label]] = {}
    """For a column, further values that mean a gap, such as `{"age": ["unknown", 0]}`."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first, in dates where no cell tells."""
    formula: str | None = None
    """R's notation, such as `low ~ age + log(lwt)`, in place of `target`, `features`, `degree` and `interactions`."""
    degree: int = Field(1, ge=1)
    """Raw powers of each number feature, up to this."""
    interactions: list[Annotated[list[str], Field(min_length=2, max_length=10)]] = []
    """Products of features, such as `[["age", "sex"]]`."""
    weights: str | None = None
    """A column of counts: a weight of 3 equals three copies of the row."""
    sampling_weights: str | None = None
    """A column of positive survey weights. Their scale does not matter."""
    cluster: str | None = None
    """A column whose groups of rows are not independent. Errors are clustered on it, and folds keep it whole."""
    missing: Literal["impute", "drop", "error"] = "impute"
    """What to do about gaps in features."""
    positive: Label | None = None
    """Of two classes, the one that rates and thresholds are about. By default the second."""
    threshold: Threshold | None = None
    """Two classes only: a number (0.5 by default), or a rule applied to the validation scores."""
    validation: Validation | None = Field(default_factory=Validation)
    """How the model is validated; null for not at all."""

    @model_validator(mode="after")
    def _one_source_of_labels(self) -> Self:
        if self.formula is None and (self.target is None) == (self.labels is None):
            raise ValueError("Give either 'target' (the label column's name) or 'labels' (one for each row).")
        return self
