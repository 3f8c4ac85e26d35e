"""Rows of features, as factors read them."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.features.feature import Feature, Frame


@dataclass(slots=True)
class FeatureValues:
    """A frame, looked up by each feature's position in the model."""

    frame: Frame
    features: list[Feature]
    slots: list[int]
    fills: list[float]

    def numbers(self, feature: int) -> Floats:
        """With NaN for a gap."""
        column: Floats = self.frame.numbers[self.slots[feature]]
        return column

    def filled(self, feature: int) -> Floats:
        """With the training median for a gap."""
        column = self.numbers(feature)
        if self.frame.gaps and (gaps := np.isnan(column)).any():
            return np.where(gaps, self.fills[feature], column)
        return column

    def codes(self, feature: int) -> Ints:
        column: Ints = self.frame.codes[self.slots[feature]]
        return column
