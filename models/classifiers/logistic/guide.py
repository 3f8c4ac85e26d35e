"""What a fit on all rows hands to the fits of its folds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guide:
    estimator: str
