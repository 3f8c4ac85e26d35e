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
    odds_ratio_low: float | None = None
    """The odds ratio's lower 95% limit."""
    odds_ratio_high: float | None = None
    """The odds ratio's upper 95% limit."""


class TermTest(Answer):
    """Whether a term of the formula matters at all: a category with all its levels, over all classes."""

    term: str
    """The term."""
    df: int
    """Its estimated coefficients."""
    chi2: float | None
    """The Wald or likelihood-ratio statistic; null if the data cannot give one."""
    p_value: float | None
    """From the chi-squared distribution."""
    vif: float | None = None
    """The generalised variance inflation factor; null with interactions or more than two classes."""


class CompleteRows(Answer):
    """The same model, fitted to the rows without gaps. Filling gaps biases p-values, so quote these."""

    rows: int
    """The rows without gaps."""
    estimator: str = "maximum_likelihood"
    """`maximum_likelihood`, or `firth` if the classes are separated in these rows."""
    coefficients: list[Coefficient]
    """Class by class."""
    test: str | None = None
    """The kind of `tests`."""
    tests: list[TermTest] | None = None
    """Each term that no interaction contains."""


class Effect(Answer):
    """What `gam` learnt of one feature, or of a pair."""

    features: list[str]
    """The feature, or the two."""
    importance: float
    """Its mean absolute contribution to the log-odds."""
    edf: float
    """Its effective degrees of freedom: about 1 for a straight line, and near 0 for no effect."""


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
    errors: str | None = None
    """Logistic: `model` or `robust`; null without standard errors."""
    clusters: int | None = None
    """Logistic: how many clusters the robust errors rest on."""
    test: str | None = None
    """Logistic: the kind of `tests`, `wald` or `likelihood_ratio`."""
    tests: list[TermTest] | None = None
    """Logistic: each term that no interaction contains; null without standard errors."""
    complete_rows: CompleteRows | None = None
    """Logistic: where gaps were filled, the fit to the rows without any, if they suffice."""
    effects: list[Effect] | None = None
    """`gam`: each feature and pair, the most important first."""
    edf: float | None = None
    """`gam`: the effective degrees of freedom in all."""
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
