"""What a report says first: how good the model is, in words, and which of its notes call for attention."""

from dataclasses import dataclass
from typing import Literal

from models.account.metrics import Metrics
from models.account.notes import Note
from models.model import Model
from service.pages.wording import event_of, fixed, percent

# The customary bands of ROC AUC, each from this area up.
_GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "fairly well"), (0.0, "only weakly"))
_CHANCE = 0.5
_RANKS_USEFULLY = 0.7
_ROUTINE_NOTES = frozenset(
    {
        "aliased",
        "candidate_skipped",
        "codes",
        "constant",
        "date",
        "duplicates",
        "gap_code",
        "identifier",
        "imputed",
        "inherited",
        "merged_levels",
        "no_fill",
        "pooled_levels",
        "positive_assumed",
        "ridge",
        "selected",
        "separation",
        "shrinkage",
        "threshold_changed",
        "tied_knots",
        "wald_tests",
        "zero_spread",
    }
)
"""These tell how the table was read or the fit was made. Any other note, a new kind too, is shown as a warning."""


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "fair", "poor", "unknown"]
    headline: str
    reason: str


def is_routine(note: Note) -> bool:
    return note.code in _ROUTINE_NOTES


def verdict_on(model: Model) -> Verdict:
    figures = model.account.validation
    if figures is None:
        reason = "It was not validated. To find out, assess it on a file of labelled rows, under “In service”."
        return Verdict("unknown", "Nothing is known of how it does on new rows", reason)
    if model.algorithm == "null":
        return Verdict("poor", "It only knows how common each class is", "Every row gets the same probabilities.")
    if any(note.code == "leakage" for note in model.account.notes):
        reason = "One column all but gives the answer away. Make sure that it is known before the outcome is."
        return Verdict("fair", "It may be too good to be true", reason)
    if figures.log_loss and model.null_loss and figures.log_loss >= model.null_loss:
        return _on_poor_probabilities(figures)
    if figures.roc_auc is None:
        reason = "No fold held out rows of both classes, so it has no ROC AUC. Go by its log loss beside the null's."
        return Verdict("unknown", "How well it ranks rows is not known", reason)
    if figures.roc_auc_ci and figures.roc_auc_ci[0] <= _CHANCE:
        low, high = map(fixed, figures.roc_auc_ci)
        reason = f"Its ROC AUC lies anywhere from {low} to {high}, and chance gives 0.5. More rows would tell."
        return Verdict("fair", "It may be no better than guessing", reason)
    return _on_ranking(model, figures, figures.roc_auc)


def _on_poor_probabilities(figures: Metrics) -> Verdict:
    reason = "By log loss, its probabilities are no better than the null classifier's, which ignores every feature."
    if figures.roc_auc is not None and figures.roc_auc >= _RANKS_USEFULLY:
        return Verdict("fair", "It ranks rows usefully, but its probabilities mislead", reason)
    return Verdict("poor", "It is no better than guessing", reason)


def _on_ranking(model: Model, figures: Metrics, area: float) -> Verdict:
    grade = next(words for least, words in _GRADES if area >= least)
    if model.positive is None:
        reason = (
            f"It names the right class for {percent(figures.accuracy)} of rows that it has not seen;"
            f" always naming the commonest would get {percent(figures.null_accuracy)}."
        )
    else:
        reason = f"A new row with {event_of(model)} outscores one without {percent(area)} of the time."
        if figures.gains:
            top = figures.gains[0]
            share = top.rows / sum(group.rows for group in figures.gains)
            reason += f" The top {share:.0%} by score hold {percent(top.captured)} of such rows."
    return Verdict("good" if area >= _RANKS_USEFULLY else "fair", f"It tells the classes apart {grade}", reason)
