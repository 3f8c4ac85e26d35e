"""How some rows differ from those that a model was trained on."""

from models.account.base import Answer


class Bin(Answer):
    """A range of numbers, a level, or the cells that have neither."""

    label: str
    """Such as `up to 520`, `520 to 780`, `over 1,400`, a level, `(other levels)`, `(missing)` or `(unseen)`."""
    training: int
    """The training rows in it. For a large table this is estimated from a sample."""
    live: int
    """The new rows in it."""


class Shift(Answer):
    """How one distribution has moved."""

    psi: float | None
    """The population stability index over the bins; null without rows."""
    p_value: float | None
    """How often unchanged data would move this far; null without rows."""
    drifted: bool
    """Whether `psi` is 0.1 or more, and chance cannot explain it."""
    bins: list[Bin]
    """The training deciles or levels. Bins that are empty on both sides are left out."""


class FeatureShift(Shift):
    """How one feature has moved."""

    name: str
    """The feature."""
    gaps: int
    """Its missing cells."""
    unseen: int
    """Its cells with a level that training never saw, or with text in place of a number."""
    outside: int
    """Its numbers that lie beyond the training range by more than that range's width."""


class Drift(Answer):
    """How some rows differ from the training rows."""

    rows: int
    """The rows compared."""
    drifted: list[str]
    """The features that have drifted, worst first."""
    score: Shift
    """The positive class's probability; with more than two classes, the likeliest class."""
    features: list[FeatureShift]
    """Every feature, in the model's order."""
