"""From a table and a request to a model, with an honest account of how good it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from models.account.account import Account
from models.account.metrics import Metrics
from models.account.notes import Note
from models.blocks.rows import Fold, Rows
from models.classifiers import AUTO
from models.errors import InvalidInputError, listing, quote
from models.evaluation.leakage import leakage_notes
from models.evaluation.profile import collinear_notes, profile, score_histograms
from models.evaluation.thresholds import DEFAULT_THRESHOLD, threshold_notes
from models.features.target import is_obvious_pair, positive_class
from models.insight.baseline import learn_baseline
from models.model import Model
from models.preparation import Prepared, prepare
from models.spec import Limits, Spec, ThresholdRule
from models.tables.cells import Label
from models.tables.table import Table
from models.terms.formula import read_formula
from models.terms.request import resolve_formula
from models.validation.candidates import GAM, Candidate, Problem, list_candidates
from models.validation.plan import Plan, make_plan
from models.validation.progress import Progress
from models.validation.selection import Result, run_one, run_several
from models.validation.trials import HeldOut
from models.validation.verdict import copies_notes, fit_notes, not_validated, null_notes, validated_metrics

_SURVEYED_ROWS = 4_000  # Enough for plots, and for noticing a leak or a near copy.


@dataclass(frozen=True)
class Observer:
    """Follows a fit, and may stop it by raising."""

    progress: Callable[[str, float], None] = lambda stage, share: None
    """Given the stage, and the share of all training that is done."""
    classes: Callable[[list[Label], Label | None], None] = lambda classes, positive: None
    """Given the classes and the positive one, before any fit is made."""
    revise: Callable[[Spec, str | None, list[Label]], Spec] = lambda spec, target, classes: spec
    """Given the request, the target and the classes. The `positive` and `threshold` that it returns are used."""


def train(table: Table, asked: Spec, limits: Limits | None = None, observer: Observer | None = None) -> Model:
    """Read the table, plan the folds, fit and score each candidate, and give an account of the winner."""
    limits, observer = limits or Limits(), observer or Observer()
    progress = Progress(observer.progress)
    observer.progress("checking", 0.05)

    spec, written = resolve_formula(asked, table, limits)
    prepared = prepare(table, spec, limits)
    classes = prepared.rows.classes
    asked = observer.revise(asked, prepared.target, classes)
    positive, positive_notes = _choose_positive(classes, asked)
    observer.classes(classes, None if positive is None else classes[positive])
    formula = read_formula(spec, prepared.rows, limits, written)

    plan = make_plan(table, spec, prepared.rows.of(prepared.unpooled), limits)
    rows = replace(prepared.rows, splitter=plan, pulse=progress.pass_done)
    problem = Problem(rows, rows.of(prepared.unpooled), formula, held_out_share=plan.dealer.holdout or 1)
    candidates, candidate_notes = list_candidates(spec, problem, limits)
    folds, fold_notes = _split(plan, rows, asked)
    result = _fit_and_choose(candidates, plan, folds, progress, positive, asked)
    validation, validation_notes = _validate(result, plan, folds, positive, asked)

    notes = [*_reading_notes(prepared, result), *positive_notes, *formula.notes, *candidate_notes]
    notes += [*fold_notes, *result.notes, *validation_notes]
    return _assemble(result, prepared, asked, positive, validation, notes)


def _choose_positive(classes: list[Label], asked: Spec) -> tuple[int | None, list[Note]]:
    positive = positive_class(classes, asked.positive, asked.threshold)
    if positive is None or asked.positive is not None or is_obvious_pair(classes):
        return positive, []
    if isinstance(asked.threshold, ThresholdRule):
        detail = f"A threshold rule is about one class. Set 'positive' to one of {listing(classes)}."
        raise InvalidInputError("positive_required", detail)
    message = f"{quote(classes[1])} was taken as the positive class. Set 'positive' to choose."
    return positive, [Note(code="positive_assumed", message=message)]


def _split(plan: Plan, rows: Rows, asked: Spec) -> tuple[list[Fold], list[Note]]:
    """The folds that validate the model; none if that is not asked for, or the rows are too few."""
    if asked.validation is None:
        _refuse_rule(asked, "'validation' is null.")
        return [], []
    shortfall = plan.shortfall(rows)
    if not shortfall and (folds := plan.split(rows.outcomes)):
        return folds, copies_notes(plan, rows)
    note = not_validated(f"{shortfall or 'no rows can be held out'}, too few for {plan.describe(rows.outcomes, [])}.")
    _refuse_rule(asked, note.message)
    return [], [note]


def _fit_and_choose(
    candidates: list[Candidate], plan: Plan, folds: list[Fold], progress: Progress, positive: int | None, asked: Spec
) -> Result:
    """Several candidates are compared on the folds that validate or, without those, on folds made for tuning."""
    rows, several = candidates[0].rows, len(candidates) > 1
    scoring_folds = rows.tuning_folds() if several and not folds else folds
    held_out = HeldOut.of(rows, plan, scoring_folds, for_choice=several) if scoring_folds else None
    progress.expect(len(candidates) * (1 + len(scoring_folds)))
    if not several:
        return run_one(candidates[0], held_out, progress)
    result = run_several(candidates, held_out, progress, positive, _fixed_threshold(asked))
    return result if folds else replace(result, scored=None, obstacle=None)


def _validate(
    result: Result, plan: Plan, folds: list[Fold], positive: int | None, asked: Spec
) -> tuple[Metrics | None, list[Note]]:
    if result.obstacle is not None:
        note = not_validated(result.obstacle)
        _refuse_rule(asked, note.message)
        return None, [note]
    if result.scored is None:
        return None, []
    winner = result.fit.candidate
    method = plan.describe(winner.rows.outcomes, folds)
    metrics = validated_metrics(winner.rows, result.scored, positive, asked.threshold, method)
    notes = null_notes(metrics, winner, compared=asked.algorithm == AUTO)
    return metrics, notes + threshold_notes(metrics, asked.threshold)


def _reading_notes(prepared: Prepared, result: Result) -> list[Note]:
    """Levels that were pooled for `auto`'s other candidates were not pooled for gam."""
    is_gam = result.fit.candidate.algorithm.name == GAM
    return [note for note in prepared.notes if not (is_gam and note.code == "pooled_levels")]


def _assemble(
    result: Result, prepared: Prepared, asked: Spec, positive: int | None, validation: Metrics | None, notes: list[Note]
) -> Model:
    """The model, with what a sample of its rows shows."""
    winner, fitted, scored = result.fit.candidate, result.fit.fitted, result.scored
    sample = winner.rows.gather(_SURVEYED_ROWS)
    summaries = profile(winner.rows, sample)
    if scored is not None:
        summaries.scores = score_histograms(scored, positive)
    of_the_fit = fit_notes(result.fit, compared=asked.algorithm == AUTO)
    account = Account(
        params=winner.settings | fitted.chosen,
        target=prepared.target,
        rows=winner.rows.count,
        summary=fitted.summary(positive),
        validation=validation,
        leaderboard=result.leaderboard,
        notes=leakage_notes(winner.rows.features, sample) + of_the_fit + collinear_notes(summaries) + notes,
        request=asked.model_dump(exclude_unset=True, exclude={"labels", "data"}),
        data_digest=prepared.digest,
    )
    threshold = None
    if positive is not None:
        threshold = validation.threshold if validation else _fixed_threshold(asked)
    model = Model(
        algorithm=winner.algorithm.name,
        encoding=result.fit.encoding,
        classifier=fitted.classifier,
        classes=winner.rows.classes,
        positive=positive,
        threshold=threshold,
        account=account,
        profile=summaries,
        ranking=None if scored is None or positive is None else scored.ranking(positive),
    )
    return replace(model, baseline=learn_baseline(model, winner.rows, sample, scored, prepared.dropped_gaps))


def _fixed_threshold(asked: Spec) -> float:
    """The threshold before any rule is applied."""
    return DEFAULT_THRESHOLD if isinstance(asked.threshold, ThresholdRule | None) else asked.threshold


def _refuse_rule(asked: Spec, reason: str) -> None:
    """Call when there will be no validation scores."""
    if isinstance(asked.threshold, ThresholdRule):
        detail = f"A threshold rule needs validation scores. {reason} Give 'threshold' as a number, or validate."
        raise InvalidInputError("no_validation", detail)
