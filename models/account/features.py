"""A model's features, as the API shows them."""

from typing import Literal

from models.account.base import Answer
from models.tables.cells import Label


class FeatureAnswer(Answer):
    """A column that the model reads."""

    name: str
    """Its name."""
    type: Literal["number", "category", "date"]
    """Its type."""
    levels: list[Label] | None = None
    """A category's levels, the reference first."""
