"""Choosing among candidates by their held-out log loss, and validating that choice.

The winner's own figure flatters it, as it was picked for that very figure. So each part of the held-out rows is
scored by the candidate that the other parts would have chosen, which takes no further fit.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from models.account.account import Standing
from models.account.notes import Note
from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes
from models.errors import FitError
from models.evaluation.auc import mean_area
from models.evaluation.confusion import decide
from models.evaluation.scored import Scored, mean, mean_and_error
from models.validation.candidates import Candidate, skipped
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
        contest = _Contest(held_out, positive, threshold)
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
    """Follows which candidate leads on some of the held-out rows. The favourite, if there is one, comes first."""

    def __init__(self, outcomes: Outcomes, left_out: slice) -> None:
        self._outcomes, self._left_out = outcomes, left_out
        self._least_loss = np.inf

    def prefers(self, losses: Floats, favourites_losses: Floats | None) -> bool:
        """Whether a candidate with these losses, one a row, takes the lead."""
        rows: Ints = np.delete(np.arange(len(losses)), self._left_out)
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
    """Candidates enter one at a time, and only the leader's fit is kept, so memory does not grow with their number."""

    def __init__(self, held_out: HeldOut, positive: int | None, threshold: float) -> None:
        self._held_out, self._positive, self._threshold = held_out, positive, threshold
        self._judge = _Judge(held_out.outcomes, slice(0, 0))
        self._part_judges = [_Judge(held_out.outcomes, part) for part in held_out.parts]
        self._favourites_losses: Floats | None = None
        self._leader: tuple[Fit, Standing] | None = None
        self._part_leaders = [0] * len(held_out.parts)
        self._leaders_probabilities: Floats | None = None
        self._standings: list[Standing] = []
        self._notes: list[Note] = []

    def enter(self, candidate: Candidate, progress: Progress) -> None:
        try:
            fit = fit_all_rows(candidate)
            progress.fit_done()
            scored = self._held_out.score(fit, progress.fit_done)
        except FitError as error:
            self._notes.append(skipped(candidate.name, error.detail))
            return
        standing = self._standing(candidate, scored)
        if self._judge.prefers(scored.losses, self._favourites_losses):
            self._leader = fit, standing
        if self._leaders_probabilities is None:
            self._leaders_probabilities = scored.probabilities.copy()
        for number, (part, judge) in enumerate(zip(self._held_out.parts, self._part_judges, strict=True)):
            if judge.prefers(scored.losses, self._favourites_losses):
                self._part_leaders[number] = len(self._standings)
                self._leaders_probabilities[:, part] = scored.probabilities[:, part]
        if candidate.is_favourite:
            self._favourites_losses = scored.losses
        self._standings.append(standing)

    def result(self) -> Result | None:
        if self._leader is None or self._leaders_probabilities is None:
            return None
        (fit, first), held_out = self._leader, self._held_out
        others = sorted((each for each in self._standings if each is not first), key=lambda each: each.log_loss)
        runs = held_out.folds if len(set(self._part_leaders)) == 1 else held_out.parts
        scored = Scored(fit.candidate.rows.classes, held_out.outcomes, self._leaders_probabilities, runs)
        if not others or first.log_loss <= others[0].log_loss:
            reason = "had the least validated log loss"
        elif fit.candidate.is_favourite:
            reason = "was kept, as no other had a validated log loss that was lower by more than noise"
        else:
            reason = "had the least validated log loss of those that beat plain logistic by more than noise"
        note = _selected(fit.candidate, len(self._standings), reason)
        return Result(fit, scored, leaderboard=[first, *others], notes=[*self._notes, note])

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
