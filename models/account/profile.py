"""What a model keeps of its training rows, for plots."""

from models.account.base import Answer
from models.account.metrics import Pair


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
    near_copies: list[list[str]] = []
    """Groups of number features that are correlated beyond 0.999, either way."""
