"""From a table and a request to a model, with an honest account of how good it is."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from models.account.account import Account
from models.account.notes import Note
from models.account.profile import Profile
from models.arrays import Ints, Json
from models.blocks.design import HELD_BYTES
from models.blocks.rows import Rows
from models.classifiers.base import Size
from models.errors import FitError, InvalidInputError, listing, quote
from models.evaluation.metrics import DEFAULT_THRESHOLD, Scored, evaluate
from models.evaluation.profile import score_histograms, survey
from models.features.target import is_obvious_pair, positive_class
from models.model import Model
from models.preparation import prepare
from models.spec import Limits, Spec, ThresholdRule, Validation
from models.tables.cells import Label
from models.tables.table import Table
from models.terms.formula import check_terms, read_formula
from models.validation.folds import Plan, make_plan
from models.validation.selection import Candidate, Selection, fit, leaderboard_figures, list_candidates


@dataclass(frozen=True)
class Observer:
    """Follows a fit, and may stop it by raising."""

    progress: Callable[[str, float], None] = lambda stage, share: None
    """Given the stage, and the share of all training that is done."""
    classes: Callable[[list[Label], Label | None], None] = lambda classes, positive: None
    """Given the classes and the positive one, before any fit is made."""


class _Progress:
    def __init__(self, observer: Observer, fits: int) -> None:
        self._observer, self._fits, self._done, self._stage = observer, fits, 0, ""

    def start(self, stage: str) -> None:
        self._stage = stage
        self._observer.progress(stage, 0.1 + 0.85 * min(1, self._done / self._fits))

    def tick(self) -> None:
        self._done += 1
        self.start(self._stage)


def train(table: Table, spec: Spec, limits: Limits | None = None, observer: Observer | None = None) -> Model:
    limits, observer = limits or Limits(), observer or Observer()
    observer.progress("checking", 0.05)
    prepared = prepare(table, spec, limits)
    plan = make_plan(table, spec.validation or Validation(), prepared.rows.used, limits)
    rows, notes = replace(prepared.rows, splitter=plan), prepared.notes
    positive = _positive(rows.classes, spec, notes)
    observer.classes(rows.classes, None if positive is None else rows.classes[positive])
    formula = read_formula(spec, rows.features, limits)
    size = Size(rows.count, formula.count_terms(rows), len(rows.classes))
    check_terms(size.terms, rows.features, limits)
    candidates, skipped = list_candidates(spec, size, limits, _held_bytes(rows, plan, size))
    notes += skipped

    folds = _validation_folds(rows, plan, spec, notes)
    several = len(candidates) > 1
    contest = (folds or rows.tuning_folds()) if several else []
    fits_per_fold = 1 + several * len(candidates) * min(len(folds), 5)
    progress = _Progress(observer, 1 + len(contest) * len(candidates) + len(folds) * fits_per_fold)
    selection = Selection(formula, progress.tick)
    rule = spec.threshold if isinstance(spec.threshold, ThresholdRule) else None
    number = DEFAULT_THRESHOLD if isinstance(spec.threshold, ThresholdRule | None) else spec.threshold
    threshold = None if positive is None else number
    if rule and not folds:
        raise _rule_needs_scores(notes)

    ranked: list[tuple[Candidate, Json]] = []
    if contest:
        progress.start("comparing")
        judge = functools.partial(leaderboard_figures, positive, threshold)
        ranked, failed = selection.rank(candidates, rows, contest, judge)
        notes += failed

    progress.start("fitting")
    order = [candidate for candidate, _ in ranked] or candidates
    winner, encoding, fitted = fit(order, rows, formula, final=True)
    leaderboard = [candidate.describe() | figures for candidate, figures in ranked[order.index(winner) :]] or None
    if several:
        notes.append(_selected(winner, len(candidates), compared=bool(contest)))
    progress.tick()
    profile, leaks = survey(rows)

    scored: Scored | None = None
    validation: Json | None = None
    if folds:
        progress.start("validating")
        try:
            scored = selection.validate(candidates, rows, folds)
        except FitError as error:
            notes.append(_not_validated(f"a fold could not be fitted. {error.detail}"))
            if rule:
                raise _rule_needs_scores(notes) from None
    if scored is not None:
        validation = evaluate(scored, positive, rule or threshold) | {"method": plan.describe()}
        validation["null_log_loss"] = _null_log_loss(rows, scored)
        threshold = validation["threshold"]
        profile["scores"] = score_histograms(scored, positive)

    about = {
        "params": winner.describe()["params"] | fitted.chosen,
        "target": prepared.target,
        "rows": rows.count,
        "summary": fitted.summary(positive),
        "validation": validation,
        "leaderboard": leaderboard,
        "notes": leaks + fitted.notes + notes,
        "request": spec.model_dump(exclude_unset=True, exclude={"labels", "data"}),
        "data_digest": prepared.digest,
    }
    ranking = scored.ranking(positive) if scored is not None and positive is not None else None
    account = Account.parse(about)
    name = winner.algorithm.name
    return Model(
        name, encoding, fitted.classifier, rows.classes, positive, threshold, account, Profile.parse(profile), ranking
    )


def _positive(classes: list[Label], spec: Spec, notes: list[Note]) -> int | None:
    positive = positive_class(classes, spec.positive, spec.threshold)
    if positive is not None and spec.positive is None and not is_obvious_pair(classes):
        if isinstance(spec.threshold, ThresholdRule):
            detail = f"A threshold rule is about one class. Set 'positive' to one of {listing(classes)}."
            raise InvalidInputError("positive_required", detail)
        message = f"{quote(classes[1])} was taken as the positive class. Set 'positive' to choose."
        notes.append(Note(code="positive_assumed", message=message))
    return positive


def _selected(winner: Candidate, count: int, *, compared: bool) -> Note:
    how = "had the least validated log loss" if compared else "comes first; there are too few rows to compare"
    settings = "".join(f", {name} {value}" for name, value in winner.params.model_dump(exclude_unset=True).items())
    return Note(code="selected", message=f"Of {count} candidates, {winner.algorithm.name}{settings} {how}.")


def _validation_folds(rows: Rows, plan: Plan, spec: Spec, notes: list[Note]) -> list[Ints]:
    if spec.validation is None:
        return []
    obstacle = plan.obstacle(rows.labels)
    folds = [] if obstacle else plan.split(rows.labels, rows.weights)
    if not folds:
        label, count = obstacle or (None, 0)
        if label is not None:
            lack = f"class {quote(rows.classes[label])} has only {count} row(s)"
        else:
            lack = f"there are only {count} group(s)" if obstacle else "no rows can be held out"
        notes.append(_not_validated(f"{lack}, too few for {plan.describe()}."))
    return folds


def _not_validated(reason: str) -> Note:
    return Note(code="validation_skipped", message=f"The model was not validated: {reason}")


def _rule_needs_scores(notes: list[Note]) -> InvalidInputError:
    why = [note.message for note in notes if note.code == "validation_skipped"] or ["'validation' is null."]
    detail = f"A threshold rule needs validation scores. {why[0]} Give 'threshold' as a number, or validate."
    return InvalidInputError("no_validation", detail)


def _null_log_loss(rows: Rows, scored: Scored) -> float:
    """What the training shares would score on the validated rows."""
    counts = np.bincount(scored.labels, scored.weights, len(rows.classes))
    return float(-counts @ np.log(rows.class_weights / rows.class_weights.sum()) / counts.sum())


def _held_bytes(rows: Rows, plan: Plan, size: Size) -> float:
    """The memory that any fit takes: the table if it is held, a few values a row, and blocks of terms."""
    total = len(rows.labels)
    table = 8 * total * len(rows.features) if rows.source.resident else 0
    held_out = total * (plan.holdout or 1)
    return table + 40 * total + 24 * held_out * size.classes + 2 * min(HELD_BYTES, 8 * total * size.terms)
