"""The body of /metrics."""

from typing import Self

from pydantic import Field, model_validator

from models.reading import Invalid
from models.spec import Threshold
from models.tables.cells import Label
from service.schemas.fields import DATA, INVALID, MODEL, SOURCE, Cells, Data, Upload


class MetricsRequest(Upload):
    """A model with labelled rows; a model alone, for its stored validation; or labels with scores or predictions."""

    model: str | None = Field(None, description=MODEL)
    data: Data = Field(None, description=DATA)
    source: str | None = Field(None, description=SOURCE)
    labels: Cells = None
    """The true labels. With a model, by default its target column."""
    scores: Cells = None
    """Without a model: each row's probability of the positive class."""
    predictions: Cells = None
    """Without a model: each row's predicted label."""
    threshold: Threshold | None = None
    """Two classes only: a number, or a rule that chooses one."""
    positive: Label | None = None
    """Of two classes, the one that the rates are about."""
    weights: str | None = None
    """A column of counts. By default the model's own weights, if the data has them; null counts each row once."""
    sampling_weights: str | None = None
    """A column of positive survey weights, in place of `weights`."""
    against: str | None = None
    """A second model to score the same rows. `comparison` then says how they differ."""
    invalid: Invalid = Field("error", description=INVALID)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        names = ("model", "data", "source", "labels", "scores", "predictions")
        given = " ".join(name for name in names if getattr(self, name) is not None)
        ways = ("model", "model data", "model data labels", "model source", "model source labels")
        if given not in (*ways, "labels scores", "labels predictions"):
            raise ValueError(
                "Send 'model' alone, 'model' with 'data', or 'labels' with either 'scores' or 'predictions';"
                f" this request has {given.replace(' ', ', ') or 'none of them'}."
            )
        if self.predictions is not None and self.threshold is not None:
            raise ValueError("A 'threshold' applies to 'scores', not to 'predictions'.")
        if self.weights is not None and self.sampling_weights is not None:
            raise ValueError("Give either 'weights' or 'sampling_weights'.")
        for name in ("weights", "sampling_weights", "against"):
            if getattr(self, name) is not None and not self.has_rows:
                raise ValueError(f"'{name}' needs 'model' with 'data'.")
        return self

    @property
    def has_rows(self) -> bool:
        return self.data is not None or self.source is not None
