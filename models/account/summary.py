"""A fit's own figures."""

from pydantic import Field

from models.account.base import Answer
from models.tables.cells import Label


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
