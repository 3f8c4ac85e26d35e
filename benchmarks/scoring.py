"""Scoring and metrics in process."""

import faiss
import numpy as np
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import as_table, header, largest_difference, make_data, race
from models.insight.assess import assess_scores
from models.spec import Spec
from models.tables.table import MatrixTable
from models.training import train

K = 5


def neighbours(terms, queries, stored=100_000, against_faiss=False):
    numbers, codes, labels = make_data(stored + queries, terms, classes=3)
    x, new, y = np.ascontiguousarray(numbers.T[:stored]), np.ascontiguousarray(numbers.T[stored:]), labels[:stored]
    spec = Spec(target="y", algorithm="knn", params={"k": K, "standardize": False}, validation=None)
    model = train(as_table(numbers[:, :stored], codes, y), spec)
    table = MatrixTable(model.encoding.names, new)

    def ours():
        return model.probabilities(model.reader.read(table, "error").frame).T

    peers = {}
    for search in ("kd_tree", "brute") if terms < 20 else ("brute",):
        for jobs in (1, 2):
            fitted = KNeighborsClassifier(K, algorithm=search, n_jobs=jobs).fit(x, y)
            peers[f"scikit-learn {search}" + ", 2 jobs" * (jobs == 2)] = lambda fitted=fitted: fitted.predict_proba(new)
    work = f"KNN, {queries:,} row{'s' * (queries > 1)} against {stored:,} × {terms}"
    race(work, ours, peers, largest_difference)
    if against_faiss:
        index = faiss.IndexFlatL2(terms)
        index.add(x.astype(np.float32))
        flat = {"faiss flat (float32)": lambda: np.eye(3)[y[index.search(new.astype(np.float32), K)[1]]].mean(axis=1)}
        # In float32 a near tie can fall the other way, so one row in a hundred may differ.
        race(work, ours, flat, lambda a, b: np.mean(np.abs(a - b).max(axis=1) > 1e-9), tolerance=0.01)


def figures(rows):
    rng = np.random.default_rng(0)
    scores = rng.beta(2, 4, rows)
    labels = (rng.random(rows) < scores).astype(np.int64)
    names = ("roc_auc", "average_precision", "log_loss", "brier", "mcc", "kappa", "f1")

    def ours():
        answer = assess_scores(labels, scores, None, None, 1_000)
        return [getattr(answer, name) for name in names]

    def theirs():
        predicted = (scores >= 0.5).astype(np.int64)
        metrics.confusion_matrix(labels, predicted)
        metrics.precision_recall_curve(labels, scores)
        calibration_curve(labels, scores, n_bins=10)
        return [
            metrics.auc(*metrics.roc_curve(labels, scores)[:2]),
            metrics.average_precision_score(labels, scores),
            metrics.log_loss(labels, scores),
            metrics.brier_score_loss(labels, scores),
            metrics.matthews_corrcoef(labels, predicted),
            metrics.cohen_kappa_score(labels, predicted),
            metrics.precision_recall_fscore_support(labels, predicted)[2][1],
        ]

    race(f"Metrics on {rows:,} scores", ours, {"scikit-learn": theirs}, largest_difference)


def main():
    header("Nearest neighbours and metrics")
    for terms in (4, 50):
        neighbours(terms, 10_000, against_faiss=True)
        neighbours(terms, 1)
    neighbours(12, 10_000)
    neighbours(20, 1_000, stored=2_000)
    figures(1_000_000)
    figures(1_000)


if __name__ == "__main__":
    main()
