"""A stored model, lists of them, and jobs."""

from typing import Any, Literal

from pydantic import Field

from models.data.cells import Label
from service.schemas.base import Answer, ProblemDetails
from service.schemas.metrics import Metrics, Pair


class Coefficient(Answer):
    """One class's log-odds against the reference, for one term, in the data's units. Null if left out."""

    label: Label = Field(alias="class")
    """The class."""
    term: str
    """The term."""
    estimate: float | None
    """The change in log-odds for one unit."""
    std_error: float | None
    """Its standard error; null under a penalty."""
    z: float | None
    """The estimate over its standard error."""
    p_value: float | None
    """Two-sided."""
    ci_low: float | None
    """The lower 95% Wald limit."""
    ci_high: float | None
    """The upper 95% Wald limit."""
    odds_ratio: float | None
    """e to the estimate."""


class LevelTable(Answer):
    """Naive Bayes' table for one category."""

    feature: str
    """The feature."""
    levels: list[Label]
    """Its levels."""
    probabilities: list[list[float]]
    """Class × level."""


class Summary(Answer):
    """What R would print. Which fields there are depends on the algorithm."""

    estimator: str | None = None
    """Logistic: `maximum_likelihood`, `firth`, `ridge`, `lasso`, `elastic_net` or `imported`."""
    coefficients: list[Coefficient] | None = None
    """Logistic: class by class."""
    deviance: float | None = None
    """Logistic: −2 × the log-likelihood."""
    null_deviance: float | None = None
    """Logistic: the deviance with intercepts alone."""
    df_residual: int | None = None
    """Logistic: rows × (classes − 1), less the coefficients."""
    df_null: int | None = None
    """Logistic: the same with intercepts alone."""
    aic: float | None = None
    """Logistic: Akaike's criterion."""
    bic: float | None = None
    """Logistic: Schwarz's criterion."""
    iterations: int | None = None
    """Logistic: the solver's steps."""
    deviance_residuals: list[float] | None = None
    """Two-class logistic: the least, the quartiles and the greatest."""
    priors: list[float] | None = None
    """Each class's prior probability."""
    terms: list[str] | None = None
    """The terms that the fit used."""
    means: list[list[float]] | None = None
    """Class × term."""
    standard_deviations: list[list[float]] | None = None
    """QDA and naive Bayes: class × term."""
    scaling: list[list[float]] | None = None
    """LDA: term × discriminant, signed so that the last class scores above the first."""
    proportion_of_trace: list[float] | None = None
    """LDA: each discriminant's share of the separation."""
    shrinkage: list[float] | None = None
    """The shrinkage applied: to LDA's one covariance, or to each of QDA's."""
    tables: list[LevelTable] | None = None
    """Naive Bayes: the tables of levels."""


class NoteAnswer(Answer):
    """Something that training decided or noticed."""

    code: str
    """A stable name, such as `imputed` or `separation`."""
    message: str
    """What happened, and to which columns."""


class Standing(Answer):
    """One candidate's validated figures."""

    algorithm: str
    """Its algorithm."""
    params: dict[str, Any]
    """Its parameters."""
    log_loss: float
    """By which candidates are ranked."""
    roc_auc: float | None
    """The area under the ROC curve."""
    accuracy: float
    """The share of rows that are right."""


class About(Answer):
    """The account of a model's training."""

    params: dict[str, Any]
    """The parameters, with those that tuning chose."""
    target: str | None
    """The label column."""
    rows: int | None
    """The rows used."""
    summary: Summary
    """The fit's own figures."""
    validation: Metrics | None
    """The figures on held-out rows."""
    leaderboard: list[Standing] | None
    """With `auto` or tuning, the candidates, best first."""
    notes: list[NoteAnswer]
    """What training decided or noticed."""
    request: dict[str, Any] | None
    """The request that made it, without the data."""
    data_digest: str | None
    """A fingerprint of the values learnt from, the same in any format."""


class Profile(Answer):
    """Summaries of a sample of the training rows, for plots: of the first 100 numbers and 20 classes."""

    numbers: list[str]
    """The number features."""
    ranges: list[Pair]
    """Each one's 1st and 99th percentiles."""
    correlations: list[list[float]]
    """Number × number."""
    class_means: list[list[float]]
    """Class × number."""
    class_deviations: list[list[float]]
    """Class × number."""
    scores: list[list[int]] | None = None
    """Class × 20 bins of validated probability: of the positive class, or with more of their own."""


class FeatureAnswer(Answer):
    """A column that the model reads."""

    name: str
    """Its name."""
    type: Literal["number", "category"]
    """Its type."""
    levels: list[Label] | None = None
    """A category's levels, the reference first."""


class Identity(Answer):
    name: str
    """The model's name."""
    version: int
    """Counted from 1; never changed or used again."""
    live: bool
    """Whether the bare name means this version."""
    created: str
    """When it was stored, in UTC."""
    algorithm: str
    """The classifier."""


class ModelAnswer(About, Identity):
    """One version of a model."""

    classes: list[Label]
    """The classes, in order."""
    positive: Label | None
    """Of two classes, the one that rates and thresholds are about."""
    threshold: float | None
    """With two classes, the probability from which a row is positive."""
    features: list[FeatureAnswer]
    """The columns that it reads, in the order that a matrix gives them."""


class VersionLine(Identity):
    """A version in a list."""

    rows: int | None
    """The rows used."""
    metrics: dict[str, float | None] | None
    """Validated `rows`, `accuracy`, `null_accuracy`, `roc_auc` and `log_loss`."""


class ModelLine(VersionLine):
    """A name, with its live version."""

    versions: int
    """How many versions it has."""


class ModelList(Answer):
    """Every model."""

    models: list[ModelLine]
    """By name."""


class VersionList(Answer):
    """One model's versions."""

    versions: list[VersionLine]
    """Oldest first."""


class JobAnswer(Answer):
    """A background fit."""

    id: str
    """The job's name under `/jobs`."""
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    """How far it has come."""
    progress: float
    """From 0 to 1."""
    stage: str
    """`queued`, `reading`, `checking`, `comparing`, `fitting`, `validating`, `saving` or `done`."""
    model: ModelAnswer | None
    """Once it has succeeded."""
    error: ProblemDetails | None
    """Once it has failed."""
