"""The curves and the gains table of a ranking."""

import numpy as np

from models.account.metrics import CalibrationCurve, Curves, Gain, PrecisionRecallCurve, RocCurve
from models.arrays import Ints
from models.evaluation.ranking import TIE, Ranking

MOST_POINTS = 500
_TENTHS = np.arange(1, 11)


def curves(ranking: Ranking, most_points: int = MOST_POINTS) -> Curves:
    positives, negatives = ranking.totals
    points = _spread_points(ranking, most_points - 1)
    thresholds = ranking.scores[points].tolist()
    roc = precision_recall = None
    if positives:
        recall = (ranking.true_positives[points] / positives).tolist()
        precision = ranking.precision[points].tolist()
        precision_recall = PrecisionRecallCurve(recall=recall, precision=precision, threshold=thresholds)
        if negatives:
            alarms = (ranking.false_positives[points] / negatives).tolist()
            roc = RocCurve(
                false_positive_rate=[0.0, *alarms], true_positive_rate=[0.0, *recall], threshold=[None, *thresholds]
            )
    return Curves(roc=roc, precision_recall=precision_recall, calibration=_calibration(ranking))


def gains(ranking: Ranking) -> list[Gain] | None:
    """Ten groups by falling score; of under ten rows, one a row. None without a positive row."""
    positives, negatives = ranking.totals
    if not positives:
        return None
    total = positives + negatives
    cuts = np.floor(total * _TENTHS[:-1] / 10 + 0.5)
    ends = np.unique(np.append(cuts[(cuts > 0) & (cuts < total - 0.5)], total))
    # A straight line through a run of tied rows is what any order of them gives on average.
    captured = np.interp(ends, np.append(0, ranking.flagged), np.append(0, ranking.true_positives))
    rows, events = np.diff(ends, prepend=0), np.diff(captured, prepend=0)
    return [
        Gain(rows=round(count), events=found, lift=found / count * total / positives, captured=so_far / positives)
        for count, found, so_far in zip(rows.tolist(), events.tolist(), captured.tolist(), strict=True)
    ]


def _spread_points(ranking: Ranking, most: int) -> Ints:
    """Thresholds evenly spaced along each axis of the ROC curve, with the first and the last."""
    if len(ranking.scores) <= most:
        return np.arange(len(ranking.scores))
    shares = np.linspace(0, 1, most // 2 - 1)
    axes = ranking.true_positives, ranking.false_positives
    along = [np.searchsorted(counts, shares * counts[-1]) for counts in axes]
    return np.unique(np.concatenate([*along, [len(ranking.scores) - 1]]))


def _calibration(ranking: Ranking) -> CalibrationCurve:
    """Ten bins of equal numbers of rows, or fewer, as rows with one score stay together."""
    lasts = np.unique(np.searchsorted(ranking.flagged, ranking.flagged[-1] * (1 - TIE) * _TENTHS / 10))
    starts = np.append(0, lasts[:-1] + 1)
    at_each_score = ranking.positives + ranking.negatives
    rows = np.add.reduceat(at_each_score, starts)
    predicted = np.add.reduceat(at_each_score * ranking.scores, starts) / rows
    observed = np.add.reduceat(ranking.positives, starts) / rows
    return CalibrationCurve(
        predicted=predicted[::-1].tolist(),
        observed=observed[::-1].tolist(),
        rows=np.rint(rows[::-1]).astype(np.int64).tolist(),
    )
