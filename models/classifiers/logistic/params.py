"""What a request may ask of logistic regression."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models.checked import Checked
from models.spec import Share

PENALTIES = ("ridge", "lasso", "elastic_net")


class LogisticParams(Checked):
    """Parameters of logistic regression."""

    penalty: Literal["auto", "none", "firth", "ridge", "lasso", "elastic_net"] = "auto"
    """`auto`: maximum likelihood, or Firth's estimate if the classes are separated, or ridge if there are no
    more rows than terms."""
    strength: float | None = Field(None, gt=0, le=1e12)
    """glmnet's lambda, on standardised terms. Chosen by validation if absent."""
    l1_ratio: Share | None = None
    """The lasso's share of an elastic net; 0.5 by default."""

    @model_validator(mode="after")
    def _belong_to_the_penalty(self) -> Self:
        if self.strength is not None and self.penalty not in PENALTIES:
            raise ValueError("'strength' needs a 'penalty' of ridge, lasso or elastic_net.")
        if self.l1_ratio is not None and self.penalty != "elastic_net":
            raise ValueError("'l1_ratio' needs the 'penalty' elastic_net.")
        return self
