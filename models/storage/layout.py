"""The fields of a stored or exported model."""

import contextlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from models.account.account import Account
from models.account.notes import Note
from models.account.profile import Profile
from models.account.summary import Summary
from models.arrays import Json
from models.checked import Checked
from models.errors import InvalidInputError, listing
from models.features.feature import Feature
from models.spec import Share
from models.storage.kinds import StoredFactor
from models.tables.cells import Label

Array = Annotated[Any, Field(json_schema_extra={"type": ["array", "number"], "items": {}})]


class FeatureState(Feature):
    """A feature, and what training learnt of it."""

    fill: int | float | None
    """The median, or the position of the most frequent level."""
    imputed: bool
    """Whether it had gaps in training."""
    bound: float = Field(gt=0)
    """The size beyond which a number is drawn back before it is scored."""

    def as_feature(self, name: str) -> Feature:
        return Feature.parse(self.model_dump(include=set(Feature.model_fields)) | {"name": name})


class State(Checked):
    """An exported model."""

    format: Literal[2]
    """The version of this layout."""
    algorithm: str
    """The algorithm's name."""
    classes: list[Label] = Field(min_length=2)
    """The classes, in order."""
    positive: Literal[0, 1] | None
    """With two classes, the position of the positive one."""
    threshold: Share | None
    """With two classes, the probability from which a row is positive."""
    features: list[FeatureState]
    """The features, in order."""
    groups: list[Annotated[list[StoredFactor], Field(min_length=1, max_length=10)]]
    """Each group of terms as its factors."""
    centre: Array
    """Subtracted from each term."""
    scale: Array
    """What each centred term is divided by."""
    classifier: dict[str, Array]
    """The algorithm's arrays."""
    about: Account
    """The account of training, as the model's own page gives it."""
    profile: Profile | None
    """Summaries of the training rows, for plots."""
    ranking: dict[str, Array] | None
    """With two classes, the distinct validation scores and their counts."""
    baseline: dict[str, Array] | None = None
    """How the training rows were spread, to measure drift against."""
    checksum: str | None = None
    """In an export, of all the other values. An import that does not match it loses its summary and validation."""

    @model_validator(mode="after")
    def _account_is_of_this_model(self) -> Self:
        validation, profile = self.about.validation, self.profile
        if validation and validation.classes != self.classes:
            raise ValueError("Its validation is of other classes.")
        numbers = {feature.name for feature in self.features if feature.levels is None}
        if profile and (not numbers.issuperset(profile.numbers) or len(profile.class_means) > len(self.classes)):
            raise ValueError("Its profile is of other features.")
        return self


def parse_stored(fields: Json) -> State:
    """A stored model must go on scoring whatever its account holds, so parts of that which cannot be read are left."""
    with contextlib.suppress(InvalidInputError):
        return State.parse(fields, "model")
    given = fields["about"] if isinstance(fields.get("about"), dict) else {}
    about, left = Account.untrained(None, Summary()).plain(), []
    for name in sorted(given.keys() & Account.model_fields.keys()):
        try:
            State.parse(fields | {"about": about | {name: given[name]}, "profile": None})
            about[name] = given[name]
        except InvalidInputError:
            left.append(name)
    try:
        state = State.parse(fields | {"about": about})
    except InvalidInputError:
        state = State.parse(fields | {"about": about, "profile": None}, "model")
        left.append("profile")
    if left:
        message = f"The stored {listing(left)} could not be read, and is not shown. Scoring is not affected."
        state.about.notes.append(Note(code="account_unreadable", message=message))
    return state
