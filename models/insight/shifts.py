"""Counting scored rows into a model's bins, and judging whether they have drifted from its training rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.account.drift import Bin, Drift, FeatureShift, Shift
from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError
from models.evaluation.bins import GAPS, OTHER_LEVELS, OUTSIDE, UNSEEN, Baseline, Bins
from models.evaluation.chi_squared import upper_tail
from models.features.feature import GAP, MISSING_LEVEL, Feature, Frame, slots
from models.model import Model
from models.reading import Reading
from models.tables.cells import Label, spelling
from models.tables.table import Table

LEAST_PSI = 0.1
"""The customary limit, under which a shift is too small to matter however sure it is."""
_FALSE_ALARMS = 0.01
"""The share of answers that may name a feature of unchanged data. The features divide it among them."""
_LEAST_SHARE = 1e-4
"""What PSI takes for the share of an empty bin, as is customary."""


def count_table(model: Model, bins: Bins, table: Table) -> Ints:
    """The counts of a table's rows. One with a faulty cell has no score, but its other cells count."""
    if not table.rows:
        raise InvalidInputError("no_rows", "There are no rows to compare with the training rows. Send some.")
    counts = bins.empty()
    for rows, part in table.pieces():
        reading = model.reader.read(part, "null", rows.start)
        probabilities = model.probabilities(reading.frame)
        counts += count_rows(model, bins, [reading], results(reading, probabilities))
    return counts


def results(reading: Reading, probabilities: Floats) -> Floats:
    """The probabilities of the rows that get a result."""
    return probabilities if reading.valid is None else probabilities[:, reading.valid]


def count_rows(model: Model, bins: Bins, readings: Sequence[Reading], probabilities: Floats) -> Ints:
    """The counts of some batches of rows. `probabilities` are those of all their rows that got a result."""
    features = model.encoding.features
    frames = [_without_fills(reading, features) if reading.faults else reading.frame for reading in readings]
    counts = bins.count_features(_joined(frames))
    counts[-1] = bins.count_scores(probabilities)
    for reading in readings:
        for index, cells in reading.faults.items():
            counts[bins.lines[index], [GAPS, UNSEEN]] += -len(cells.unseen), len(cells.unseen)
        for name, count in reading.outside.items():
            counts[bins.lines[model.encoding.names.index(name)], OUTSIDE] += count
    return counts


def _without_fills(reading: Reading, features: list[Feature]) -> Frame:
    """A reading fills its faulty cells, to score the row. Here they are all gaps."""
    frame, positions = reading.frame, slots(features)
    numbers, codes = list(frame.numbers), list(frame.codes)
    for index, cells in reading.faults.items():
        columns, gap = (numbers, np.nan) if features[index].levels is None else (codes, GAP)
        column = columns[positions[index]].copy()
        column[cells.gaps] = column[cells.unseen] = gap
        columns[positions[index]] = column
    return Frame(numbers, codes, frame.rows, gaps=True)


def _joined(frames: list[Frame]) -> Frame:
    first = frames[0]
    if len(frames) == 1:
        return first
    numbers: Floats | list[Floats] = (
        np.concatenate([frame.numbers for frame in frames], axis=1) if len(first.numbers) else []
    )
    codes: Ints | list[Ints] = np.concatenate([frame.codes for frame in frames], axis=1) if len(first.codes) else []
    return Frame(numbers, codes, sum([frame.rows for frame in frames]), gaps=True)


@dataclass(frozen=True)
class Verdict:
    """For each feature in the model's order, and last for the score. Figures are NaN without rows."""

    psi: Floats
    p_values: Floats
    drifted: Bools

    def worst_first(self, names: list[str]) -> list[str]:
        """The features that have drifted."""
        return [names[index] for index in np.argsort(-self.psi[:-1], kind="stable") if self.drifted[index]]


def judge(bins: Bins, counts: Ints) -> Verdict:
    baseline, order = bins.baseline, [*bins.lines, -1]
    training, live = baseline.counts[order, :OUTSIDE], counts[order, :OUTSIDE]
    with np.errstate(all="ignore"):
        # Where training dropped the rows with gaps, clients may do so too. Only more gaps than it had are a change.
        has_fewer_gaps = live[:, GAPS] / live.sum(axis=1) < training[:, GAPS] / training.sum(axis=1)
        lines = bins.refuses_gaps & has_fewer_gaps
        training[lines, GAPS] = live[lines, GAPS] = 0
        training_shares = training / training.sum(axis=1, keepdims=True)
        live_shares = live / live.sum(axis=1, keepdims=True)
        psi = _psi(training_shares, live_shares)
        p_values = _p_values(training_shares * baseline.sample_size, live)
    p_values[np.isnan(psi)] = np.nan
    return Verdict(psi, p_values, (psi >= LEAST_PSI) & (p_values < _FALSE_ALARMS / len(order)))


def _psi(training: Floats, live: Floats) -> Floats:
    """The sum over bins of (q − p) log(q / p), for the shares p of the training rows and q of the new."""
    p, q = np.maximum(training, _LEAST_SHARE), np.maximum(live, _LEAST_SHARE)
    psi: Floats = ((q - p) * np.log(q / p)).sum(axis=1)
    return psi


def _p_values(training: Floats, live: Ints) -> Floats:
    """A chi-squared test, for each line, that both samples come from one distribution.

    With few rows Pearson's statistic is too large in bins that expect far under one row, and the likelihood ratio
    in bins that expect a few. The lesser of the two errs on the quiet side in both.
    """
    observed = np.stack([training, live])  # Sample × line × bin.
    both = observed.sum(axis=0)
    expected = both * observed.sum(axis=2, keepdims=True) / both.sum(axis=1, keepdims=True)
    pearson = np.nansum((observed - expected) ** 2 / expected, axis=(0, 2))
    likelihood_ratio = 2 * np.nansum(observed * np.log(observed / expected), axis=(0, 2))
    freedom = np.maximum(np.count_nonzero(both, axis=1) - 1, 1)
    return upper_tail(np.minimum(pearson, likelihood_ratio).clip(0), freedom)


def compare(model: Model, bins: Bins, counts: Ints) -> Drift:
    """The whole answer, with every bin."""
    encoding, baseline, verdict = model.encoding, bins.baseline, judge(bins, counts)

    def shift(index: int, line: int, labels: list[str]) -> Shift:
        has_rows = not np.isnan(verdict.psi[index])
        return Shift(
            psi=float(verdict.psi[index]) if has_rows else None,
            p_value=float(verdict.p_values[index]) if has_rows else None,
            drifted=bool(verdict.drifted[index]),
            bins=_labelled(labels, baseline.counts[line], counts[line]) if baseline.counts[line].any() else [],
        )

    features = []
    for index, (feature, line) in enumerate(zip(encoding.features, bins.lines, strict=True)):
        gaps, unseen, outside = counts[line, [GAPS, UNSEEN, OUTSIDE]].tolist()
        figures = dict(shift(index, line, _feature_labels(feature, baseline, line)))
        features.append(FeatureShift(name=feature.name, gaps=gaps, unseen=unseen, outside=outside, **figures))
    if model.positive is None:
        score_labels = _level_labels(model.classes, baseline.classes)
    else:
        score_labels = _range_labels(baseline.score_edges)
    return Drift(
        rows=int(counts[0, :OUTSIDE].sum()),
        drifted=verdict.worst_first(encoding.names),
        score=shift(-1, -1, score_labels),
        features=features,
    )


def _labelled(labels: list[str], training: Floats, live: Ints) -> list[Bin]:
    named = dict(enumerate(labels)) | {OTHER_LEVELS: "(other levels)", GAPS: MISSING_LEVEL, UNSEEN: "(unseen)"}
    return [
        Bin(label=label, training=round(training[column]), live=int(live[column]))
        for column, label in named.items()
        if training[column] or live[column]
    ]


def _feature_labels(feature: Feature, baseline: Baseline, line: int) -> list[str]:
    if feature.levels is not None:
        return _level_labels(feature.levels, baseline.levels[line - len(baseline.edges)])
    if feature.is_date:
        return ["any date"]
    return _range_labels(baseline.edges[line])


def _level_labels(levels: list[Label], own: Ints) -> list[str]:
    return [spelling(levels[code]) for code in own.tolist()]


def _range_labels(edges: Floats) -> list[str]:
    texts = _written(edges.tolist())
    between = [f"{low} to {high}" for low, high in itertools.pairwise(texts)]
    return [f"up to {texts[0]}", *between, f"over {texts[-1]}"]


def _written(edges: list[float]) -> list[str]:
    """With three digits, or more if it takes more to tell the edges apart or to keep a half between whole numbers."""
    for digits in range(3, 16):
        rounded = [edge if edge % 1 == 0.5 and abs(edge) < 10_000 else float(f"{edge:.{digits}g}") for edge in edges]
        if len(set(rounded)) == len(set(edges)):
            break
    return [f"{edge:,.15g}" for edge in rounded]
