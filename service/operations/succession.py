"""What a new version takes from the live one, and what it says of the difference."""

from dataclasses import replace

from models.account.notes import Note
from models.errors import listing, quote
from models.evaluation.thresholds import DEFAULT_THRESHOLD
from models.features.target import is_obvious_pair, positive_class
from models.model import Model
from models.spec import Spec, ThresholdRule
from models.tables.cells import Label
from service.registry.entries import Version
from service.registry.going_live import Meaning, refuse_other_meaning
from service.registry.registry import Registry

NOTE_CODES = ("inherited", "new_features")


class Succession:
    """Follows the making of one version of a name."""

    def __init__(self, registry: Registry, name: str, promote: bool | None) -> None:
        history = registry.history(name.lower())
        self._live = registry.live(history)
        self._must_agree = promote is None and not history.held
        self._target: str | None = None
        self._inherited: dict[str, Label | ThresholdRule] = {}
        self._takes_rules = True

    def revise(self, spec: Spec, target: str | None, classes: list[Label]) -> Spec:
        """The request, with the live version's positive class and threshold where it gives none."""
        self._target = target
        self._inherited = self._inheritance(self._live, spec, classes) if self._live else {}
        return spec.model_copy(update=self._inherited)

    def with_live_threshold(self, model: Model) -> Model:
        """For an equation that gives none. Its positive class stays, as its coefficients are about that one."""
        asked = Spec.model_construct(positive=model.positive_class, validation=None)
        threshold = self.revise(asked, model.account.target, model.classes).threshold
        return replace(model, threshold=threshold) if isinstance(threshold, float) else model

    def check(self, classes: list[Label], positive: Label | None) -> None:
        """Say before a fit what the commit would say after it."""
        if self._live and self._must_agree:
            refuse_other_meaning(self._live, Meaning(self._target, classes, positive))

    def give_up_rule(self) -> bool:
        """If a rule was inherited, have the number that it chose inherited in its place; say whether it was."""
        self._takes_rules = False
        return isinstance(self._inherited.get("threshold"), ThresholdRule)

    def annotated(self, model: Model) -> Model:
        """With this succession's notes, in place of any from an earlier one."""
        notes = [note for note in model.account.notes if note.code not in NOTE_CODES]
        if self._live:
            notes += _inheritance_notes(self._live, self._inherited) + _feature_notes(self._live, model)
        return model.with_account(notes=notes)

    def _inheritance(self, live: Version, spec: Spec, classes: list[Label]) -> dict[str, Label | ThresholdRule]:
        """Only what differs from the defaults. A threshold is about one class, and is no guide for the other."""
        saved, old = live.saved, Meaning.of(live.saved)
        asked = positive_class(classes, spec.positive)
        if asked is None or saved.positive is None:
            return {}
        new = Meaning(self._target, classes, classes[asked])
        has_same_side = old.has_positive_of(new)
        if not (old.has_target_of(new) and old.has_classes_of(new) and (has_same_side or spec.positive is None)):
            return {}
        inherited: dict[str, Label | ThresholdRule] = {}
        if spec.threshold is None:
            if saved.rule and spec.validation and self._takes_rules:
                inherited["threshold"] = saved.rule
            elif saved.threshold is not None and saved.threshold != DEFAULT_THRESHOLD:
                inherited["threshold"] = saved.threshold
        has_rule = isinstance(inherited.get("threshold", spec.threshold), ThresholdRule)
        must_name_class = has_rule and not is_obvious_pair(classes)
        if spec.positive is None and (must_name_class or not has_same_side):
            inherited["positive"] = classes[saved.classes.index(saved.positive)]
        return inherited


def _inheritance_notes(live: Version, inherited: dict[str, Label | ThresholdRule]) -> list[Note]:
    parts = []
    if "positive" in inherited:
        parts.append(f"the positive class {quote(inherited['positive'])}")
    if isinstance(threshold := inherited.get("threshold"), ThresholdRule):
        parts.append(f"the threshold rule {threshold.model_dump_json(exclude_none=True)}")
    elif threshold is not None:
        parts.append(f"the threshold {threshold:g}")
    if not parts:
        return []
    fields = " or ".join(map(quote, sorted(inherited)))
    message = f"From the live version, {live.number}, it took {' and '.join(parts)}. Set {fields} to choose."
    return [Note(code="inherited", message=message)]


def _feature_notes(live: Version, model: Model) -> list[Note]:
    if live.saved.features is None:
        return []
    needed = {name.casefold() for name in live.saved.features}
    new = [name for name in model.encoding.names if name.casefold() not in needed]
    if not new:
        return []
    message = f"Requests must now hold {listing(new)}, which version {live.number} did not need."
    return [Note(code="new_features", message=message)]
