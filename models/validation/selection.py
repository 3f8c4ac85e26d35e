"""Choosing among candidates by their held-out log loss, and validating that choice.

The winner's own figure flatters it, as it was picked for that very figure. So each part of the held-out rows is
scored by the candidate that the other parts would have chosen, which takes no further fit.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from models.account.account import Standing
from models.account.notes import Note
from models.arrays import Floats
from models.blocks.outcomes import Outcomes
from models.errors import FitError
from models.evaluation.auc import mean_area
from models.evaluation.confusion import decide
from models.evaluation.scored import Scored, mean, mean_and_error
from models.validation.candidates import NULL, Candidate, skipped
from models.validation.progress import Progress
from models.validation.trials import Fit, HeldOut, fit_all_rows

# What it takes to displace the favourite: a gain in log loss of so many standard errors, and of this share of it.
_NOISE_IN_ERRORS = 1.5
_LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Result:
    """The fit to keep, and what held-out rows said of it."""

    fit: Fit
    scored: Scored | None = None
    obstacle: str | None = None
    """Why it has no scores, though there were folds."""
    leaderboard: list[Standing] | None = None
    notes: list[Note] = field(default_factory=list)


def run_one(candidate: Candidate, held_out: HeldOut | None, progress: Progress) -> Result:
    progress.start("fitting")
    fit = fit_all_rows(candidate)
    progress.fit_done()
    if held_out is None:
        return Result(fit)
    progress.start("validating")
    try:
        return Result(fit, held_out.score(fit, progress.fit_done))
    except FitError as error:
        return Result(fit, obstacle=f"a fold could not be fitted. {error.detail}")


def run_several(
    candidates: list[Candidate], held_out: HeldOut | None, progress: Progress, positive: int | None, threshold: float
) -> Result:
    """The best of the candidates or, if none can be scored, the first that can be fitted."""
    if held_out is not None:
        progress.start("comparing")
        contest = _Contest(held_out, len(candidates[0].rows.classes), positive, threshold)
        for candidate in candidates:
            contest.enter(candidate, progress)
        if result := contest.result():
            return result
    errors = []
    for candidate in candidates:
        try:
            result = run_one(candidate, held_out, progress)
        except FitError as error:
            errors.append(error)
        else:
            reason = "comes first; there are too few rows to compare"
            return replace(result, notes=[_selected(candidate, len(candidates), reason)])
    raise errors[0]


class _Judge:
    """Follows which candidate leads on all the held-out rows but those of one part, or of none."""

    def __init__(self, outcomes: Outcomes, left_out: slice = slice(0)) -> None:
        self._outcomes, self._left_out = outcomes, left_out
        self._least_loss = np.inf

    def prefers(self, losses: Floats, favourites_losses: Floats | None) -> bool:
        """Whether a candidate with these losses, one a row, takes the lead. With no rows to go by, the first does."""
        rows = np.delete(np.arange(len(losses)), self._left_out)
        outcomes = self._outcomes.take(rows)
        loss = mean(losses[rows], outcomes) if len(rows) else 0.0
        if not loss < self._least_loss:
            return False
        if favourites_losses is not None:
            gain, error = mean_and_error((favourites_losses - losses)[rows], outcomes)
            if gain <= max(_NOISE_IN_ERRORS * error, _LEAST_GAIN * loss):
                return False
        self._least_loss = loss
        return True


class _Contest:
    """Candidates enter one at a time, the favourite first. Only the leader's fit is kept, which bounds the memory."""

    def __init__(self, held_out: HeldOut, classes: int, positive: int | None, threshold: float) -> None:
        self._held_out, self._positive, self._threshold = held_out, positive, threshold
        self._standings: list[Standing] = []
        self._notes: list[Note] = []
        self._favourites_losses: Floats | None = None

        self._judge = _Judge(held_out.outcomes)
        self._leader: tuple[Fit, Standing] | None = None
        # For each part, who leads on the other parts, and that leader's probabilities for this one.
        self._part_judges = [_Judge(held_out.outcomes, part) for part in held_out.parts]
        self._part_leaders = [0] * len(held_out.parts)
        self._probabilities = np.zeros((classes, len(held_out.outcomes.labels)))

    def enter(self, candidate: Candidate, progress: Progress) -> None:
        try:
            fit = fit_all_rows(candidate)
            progress.fit_done()
            scored = self._held_out.score(fit, progress.fit_done)
        except FitError as error:
            self._notes.append(skipped(candidate.name, error.detail))
            return
        self._standings.append(self._standing(candidate, scored))
        # The null classifier is only the yardstick. If it could win, it would replace just the unlucky fits of noise
        # with an area of 0.5, and the lucky ones that remain would make validation optimistic.
        if candidate.algorithm.name != NULL:
            self._challenge(fit, scored)
        if candidate.is_favourite:
            self._favourites_losses = scored.losses

    def result(self) -> Result | None:
        if self._leader is None:
            return None
        fit, first = self._leader
        others = sorted((each for each in self._standings if each is not first), key=lambda each: each.log_loss)
        better = {each.algorithm for each in others if each.log_loss < first.log_loss}
        if not better:
            reason = "had the least validated log loss"
        elif better == {NULL}:
            reason = "had the least validated log loss of those that use the features"
        elif fit.candidate.is_favourite:
            reason = "was kept, as no other had a validated log loss that was lower by more than noise"
        else:
            reason = "had the least validated log loss of those that beat plain logistic by more than noise"
        notes = [*self._notes, _selected(fit.candidate, len(self._standings), reason)]

        held_out = self._held_out
        scored_by_one_fit = held_out.folds if len(set(self._part_leaders)) == 1 else held_out.parts
        scored = Scored(fit.candidate.rows.classes, held_out.outcomes, self._probabilities, scored_by_one_fit)
        return Result(fit, scored, leaderboard=[first, *others], notes=notes)

    def _challenge(self, fit: Fit, scored: Scored) -> None:
        """Put the latest candidate before each judge."""
        if self._judge.prefers(scored.losses, self._favourites_losses):
            self._leader = fit, self._standings[-1]
        for number, (part, judge) in enumerate(zip(self._held_out.parts, self._part_judges, strict=True)):
            if judge.prefers(scored.losses, self._favourites_losses):
                self._part_leaders[number] = len(self._standings)
                self._probabilities[:, part] = scored.probabilities[:, part]

    def _standing(self, candidate: Candidate, scored: Scored) -> Standing:
        right = decide(scored.probabilities, self._positive, self._threshold) == scored.labels
        return Standing(
            algorithm=candidate.algorithm.name,
            params=candidate.settings,
            log_loss=scored.log_loss(),
            roc_auc=mean_area(scored, self._positive),
            accuracy=mean(right.astype(np.float64), scored.outcomes),
        )


def _selected(winner: Candidate, count: int, reason: str) -> Note:
    return Note(code="selected", message=f"Of {count} candidates, {winner.name} {reason}.")
