"""Stored states of earlier formats, brought up to today's."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from models.arrays import Json
from models.checked import Checked
from models.terms.factors import Factor, GapIndicator, LevelIndicators, Power
from models.terms.groups import Group, join_levels

FORMAT = 2

_Pair = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=2, max_length=2)]


class _Format1(Checked):
    """The parts of format 1 that have changed."""

    model_config = ConfigDict(extra="ignore")

    features: list[Json]
    terms: list[Annotated[list[_Pair], Field(min_length=1, max_length=10)]]
    """Each term as its factors: a feature's position, with a level's position or a power (0 marks a gap)."""


def upgrade(state: Any) -> Any:
    """`state` in the current format. What is of no earlier format is left for the schema to judge."""
    if isinstance(state, dict) and state.get("format") == 1:
        state = _from_format_1(state)
    return state


def _from_format_1(state: Json) -> Json:
    """Format 2 has groups of typed factors in place of terms. The terms' order, and so every array, is the same."""
    old = _Format1.parse(state, "model")
    categories = {index for index, feature in enumerate(old.features) if feature.get("levels") is not None}

    def factor(feature: int, argument: int) -> Factor:
        if feature in categories:
            return LevelIndicators(feature=feature, codes=[argument])
        if argument == 0:
            return GapIndicator(feature=feature)
        return Power.parse({"feature": feature, "degree": argument}, "model.terms")

    groups = join_levels([Group(tuple(factor(*pair) for pair in term)) for term in old.terms])
    unchanged = {name: value for name, value in state.items() if name != "terms"}
    return unchanged | {"format": 2, "groups": [group.stored() for group in groups]}
