"""The requests and answers of the routes that score. A row that `invalid: null` let pass has a null result."""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple

from pydantic import Field

from models.account.base import Answer
from models.account.metrics import Pair
from models.errors import Problem
from models.reading import Invalid
from models.spec import Share
from models.tables.cells import Label
from service.schemas.fields import DATA, INVALID, MODEL, Data, Upload

Result = Literal["predictions", "probabilities", "intervals", "explanations", "predict", "predict_proba"]
"""What an answer can hold for each row. The last two are the Open Inference Protocol's outputs."""


class Options(NamedTuple):
    """What a request asks of its rows. Requests with equal options can be scored together."""

    results: tuple[Result, ...]
    invalid: Invalid = "error"
    keep: tuple[str, ...] | Literal[True] | None = None
    watch: bool = True
    threshold: float | None = None
    interval: float | None = None


class ScoreRequest(Upload):
    """Rows to be scored."""

    model: str = Field(description=MODEL)
    data: Data = Field(description=DATA)
    invalid: Invalid = Field("error", description=INVALID)
    keep: list[str] | Literal[True] | None = None
    """Columns to hand back untouched, such as a customer number; or true for all of them."""
    spreadsheet: bool = False
    """With `Accept: text/csv` and a file: answer as that file was written, so that the sender's Excel opens it."""
    watch: bool = True
    """False keeps these rows out of the counts for drift, as trials and health probes should be."""

    @abstractmethod
    def options(self) -> Options: ...

    def _kept(self) -> tuple[str, ...] | Literal[True] | None:
        return tuple(self.keep) if isinstance(self.keep, list) else self.keep


class PredictRequest(ScoreRequest):
    """Rows to be labelled."""

    threshold: Share | None = None
    """Two classes only: positive from this probability up. By default the model's own."""

    def options(self) -> Options:
        return Options(("predictions",), self.invalid, self._kept(), self.watch, self.threshold)


class ProbaRequest(ScoreRequest):
    """Rows to be given class probabilities."""

    interval: float | None = Field(None, gt=0, lt=1)
    """A confidence level such as 0.95, for a two-class logistic model with standard errors."""

    def options(self) -> Options:
        results: tuple[Result, ...] = ("probabilities",) if self.interval is None else ("probabilities", "intervals")
        return Options(results, self.invalid, self._kept(), self.watch, None, self.interval)


class ExplainRequest(ScoreRequest):
    """Rows whose scores are to be explained."""

    def options(self) -> Options:
        return Options(("explanations",), self.invalid, self._kept(), self.watch)


REQUESTS: dict[str, type[ScoreRequest]] = {
    "/predict": PredictRequest,
    "/proba": ProbaRequest,
    "/explain": ExplainRequest,
}


class Scores(Answer):
    model: str
    """The model's name."""
    version: int
    """The version that scored."""
    kept: dict[str, list[Any]] | None = None
    """The `keep` columns."""
    filled: dict[str, int] | None = None
    """By column, the gaps that were filled as in training, if any."""
    outside: dict[str, int] | None = None
    """By column, the numbers that lie beyond the training range by more than its width, if any."""
    pooled: dict[str, int] | None = None
    """By column, the levels that were scored with the rare or unseen ones, if any."""
    problems: list[Problem] | None = None
    """With `invalid` set to `null` or `fill`, the first 1,000 faulty cells."""
    problem_count: int | None = None
    """With `problems`, how many cells are faulty in all."""


class Predictions(Scores):
    """A label for each row."""

    predictions: list[Label | None]
    """In the order of the rows."""
    threshold: float | None
    """With two classes, the probability from which a row is positive."""


class Probabilities(Scores):
    """Each row's probability of each class."""

    classes: list[Label]
    """The classes, in order."""
    probabilities: list[list[float] | None]
    """Row × class."""
    intervals: list[Pair | None] | None = None
    """With `interval`, each row's limits for the positive class."""


class Neighbor(Answer):
    """A training row that voted."""

    row: int
    """Its row in the training table, counted from 0."""
    label: Label
    """Its class."""
    distance: float
    """Its distance, on the terms as the model scales them."""


class Explanation(Answer):
    """Why one row got its score: baseline + contributions = log_odds."""

    label: Label = Field(alias="class")
    """The positive class, or of more than two the most probable."""
    against: Label
    """The other class, or the runner-up."""
    log_odds: float | None
    """Of `class` against `against`; null for `knn` where either has no vote."""
    baseline: float | None = None
    """The log-odds at the training mean of each term; for naive Bayes, of the priors."""
    contributions: dict[str, float] | None = None
    """By feature, largest first."""
    neighbors: list[Neighbor] | None = None
    """For `knn`, nearest first; at most 100 more than k."""


class Explanations(Scores):
    """An explanation for each row."""

    explanations: list[Explanation | None]
    """In the order of the rows."""
