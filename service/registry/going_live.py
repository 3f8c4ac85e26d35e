"""Whether a new version takes over from the live one."""

from typing import Literal, NamedTuple

from models.account.notes import Note
from models.errors import listing, quote
from models.tables.cells import Label, spelling
from service.errors import ConflictError
from service.registry.entries import Saved, Version

Hold = Literal["rollback", "no_skill"]

_REAL_SKILL = 0.02
"""A live version is worth protecting if its log loss is under the null classifier's by this share."""
_REMEDY = "Set 'promote' to true to replace it, or to false only to store this one."
_HOLDS = {
    "rollback": "A rollback held when this version was stored, so it did not go live.",
    "no_skill": "This version did not go live: it does no better than guessing from the classes' shares,"
    " and the live one did.",
}


class Meaning(NamedTuple):
    """What a version's answers are about."""

    target: str | None
    classes: list[Label]
    positive: Label | None

    @classmethod
    def of(cls, saved: Saved) -> "Meaning":
        return cls(saved.target, saved.classes, saved.positive)

    def has_target_of(self, other: "Meaning") -> bool:
        """A model whose labels came without a column's name may be about anything."""
        return self.target is None or other.target is None or self.target.casefold() == other.target.casefold()

    def has_classes_of(self, other: "Meaning") -> bool:
        return list(map(spelling, self.classes)) == list(map(spelling, other.classes))

    def has_positive_of(self, other: "Meaning") -> bool:
        if self.positive is None or other.positive is None:
            return self.positive is other.positive
        return spelling(self.positive) == spelling(other.positive)

    def describe_classes(self) -> str:
        positive = "" if self.positive is None else f" (positive: {quote(self.positive)})"
        return f"the classes {listing(self.classes)}{positive}"


def hold_for(live: Version | None, is_rolled_back: bool, new: Saved) -> Hold | None:
    """With `promote` unset, why a new version stays back. It is a conflict if its answers would mean something else."""
    if is_rolled_back:
        return "rollback"
    if live is None:
        return None
    refuse_other_meaning(live, Meaning.of(new))
    new_skill, live_skill = _skill(new), _skill(live.saved)
    if new_skill is not None and live_skill is not None and new_skill <= 0 and live_skill >= _REAL_SKILL:
        return "no_skill"
    return None


def refuse_other_meaning(live: Version, new: Meaning) -> None:
    old, subject = Meaning.of(live.saved), f"The live version of {quote(live.name)}"
    if not (old.has_classes_of(new) and old.has_positive_of(new)):
        detail = f"{subject} has {old.describe_classes()}, but this one has {new.describe_classes()}. {_REMEDY}"
        raise ConflictError("classes_differ", detail)
    if not old.has_target_of(new):
        detail = f"{subject} predicts {quote(old.target)}, but this one predicts {quote(new.target)}. {_REMEDY}"
        raise ConflictError("target_differs", detail)


def hold_notes(version: Version, is_live: bool) -> list[Note]:
    """Why a version stayed back, for as long as it does."""
    if is_live or not version.held_back:
        return []
    remedy = f'To promote it, PUT {{"version": {version.number}}} to /models/{version.name}/live.'
    reason = _HOLDS.get(version.held_for, "This version did not go live.")
    return [Note(code="not_promoted", message=f"{reason} {remedy}")]


def _skill(saved: Saved) -> float | None:
    """The share of the null classifier's log loss that a version saves, if it was validated."""
    log_loss = (saved.metrics or {}).get("log_loss")
    if log_loss is None or not saved.null_log_loss:
        return None
    return round(1 - log_loss / saved.null_log_loss, 9)  # The null classifier itself has 0, not a rounding error.
