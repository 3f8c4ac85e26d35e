"""The validated figures of a model, and what they call for saying."""

import numpy as np

from models.account.metrics import Metrics
from models.account.notes import Note
from models.blocks.rows import Rows
from models.evaluation.metrics import evaluate, loss_to_beat
from models.evaluation.scored import Scored
from models.evaluation.thresholds import Cut
from models.validation.candidates import GAM, NULL, Candidate
from models.validation.copies import NO_COPY
from models.validation.plan import Plan
from models.validation.trials import Fit

_FEW_TERMS = 5  # With no more, a separation is more likely a fact about the classes.


def validated_metrics(rows: Rows, scored: Scored, positive: int | None, cut: Cut, method: str) -> Metrics:
    metrics = evaluate(scored, positive, cut)
    metrics.method = method
    held_out = np.bincount(scored.labels, scored.weights, len(rows.classes))
    shares = rows.class_weights / rows.class_weights.sum()
    metrics.null_log_loss = float(-held_out @ np.log(shares) / held_out.sum())
    return metrics


def not_validated(reason: str) -> Note:
    return Note(code="validation_skipped", message=f"The model was not validated: {reason}")


def null_notes(metrics: Metrics, winner: Candidate, *, compared: bool) -> list[Note]:
    """Whether the model did no better than the classes' shares. `compared` is whether `auto` chose it."""
    loss, null_loss = metrics.log_loss, loss_to_beat(metrics, winner.settings.get("priors"))
    if loss is None or null_loss is None or loss < null_loss or winner.algorithm.name == NULL:
        return []
    if compared:
        advice = "No algorithm found anything in these features that holds on other rows."
    elif winner.algorithm.name == GAM:
        advice = "These features show nothing that holds on other rows."
    else:
        advice = "Set 'algorithm' to 'auto' to see whether a penalised or curved model can do better."
    message = (
        f"On held-out rows the model does no better than giving every row the classes' shares: its log loss is"
        f" {loss:.4g}, against {null_loss:.4g}. {advice}"
    )
    return [Note(code="no_better_than_null", message=message)]


def fit_notes(fit: Fit, *, compared: bool) -> list[Note]:
    """The fit's own notes. Classes that many terms separate are a sign of overfitting, which `auto` may avoid."""
    if compared or fit.encoding.terms <= _FEW_TERMS:
        return fit.fitted.notes
    advice = "With so many terms, 'algorithm': 'auto' may predict better."
    return [
        Note(code=note.code, message=f"{note.message} {advice}") if note.code == "separation" else note
        for note in fit.fitted.notes
    ]


def copies_notes(plan: Plan, rows: Rows) -> list[Note]:
    if plan.copies is None:
        return []
    copied = plan.copies != NO_COPY
    count = np.count_nonzero(copied) if rows.outcomes.counts is None else rows.outcomes.counts[copied].sum()
    sets = len(np.unique(plan.copies[copied]))
    message = (
        f"{count:,.0f} rows are copies of {sets:,} distinct row(s), in more detail than chance explains. Validation"
        " kept each row's copies in one fold, so that recognising them gains nothing. The fit counts every copy:"
        " if they come from oversampling, give the classes' real shares as 'priors'."
    )
    return [Note(code="duplicates", message=message)]
