"""What a request may ask of logistic regression."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models.classifiers.priors import PriorParams
from models.spec import Share

PENALTIES = ("ridge", "lasso", "elastic_net")


class LogisticParams(PriorParams):
    """Parameters of logistic regression."""

    penalty: Literal["auto", "none", "firth", "ridge", "lasso", "elastic_net"] = "auto"
    """`auto`: maximum likelihood, or Firth's estimate if the classes are separated, or ridge if the rows are too few
    for the terms."""
    strength: float | None = Field(None, gt=0, le=1e12)
    """glmnet's lambda, on standardised terms. Chosen by validation if absent."""
    l1_ratio: Share | None = None
    """The lasso's share of an elastic net; 0.5 by default."""
    errors: Literal["model", "robust"] | None = None
    """`robust` for sandwich errors. They are the default with `cluster` or `sampling_weights`."""
    tests: Literal["wald", "likelihood_ratio"] | None = None
    """How each term is tested; `wald` by default. `likelihood_ratio` takes one more fit for each term."""

    @model_validator(mode="after")
    def _belong_to_the_penalty(self) -> Self:
        if self.strength is not None and self.penalty not in PENALTIES:
            raise ValueError("'strength' needs a 'penalty' of ridge, lasso or elastic_net.")
        if self.l1_ratio is not None and self.penalty != "elastic_net":
            raise ValueError("'l1_ratio' needs the 'penalty' elastic_net.")
        if self.penalty in PENALTIES and self.asks_for_inference:
            raise ValueError("A penalty shrinks the estimates, so they have no errors or tests. Leave out one.")
        if self.tests == "likelihood_ratio" and self.penalty == "firth":
            raise ValueError("Likelihood ratios compare maximum-likelihood fits. With Firth's estimate, use 'wald'.")
        return self

    @property
    def asks_for_inference(self) -> bool:
        """Whether it asks for errors or tests other than the usual ones."""
        return self.errors == "robust" or self.tests == "likelihood_ratio"
