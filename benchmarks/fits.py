"""Fitting and validation in process. Ours is the whole of training, with every check; peers only fit."""

import functools
import statistics
import warnings

import numpy as np
import statsmodels.api as sm
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.common import as_frame, as_table, duration, header, largest_difference, make_data, race
from benchmarks.uploads import upload
from models.spec import Spec
from models.tables.table import ColumnTable
from models.training import train

RUNS = 3
ONE_FIT = "one fit in process, not validated"
TOLERANCES = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)


class Problem:
    """One data set, as our table and as the peers' ready-made matrix."""

    def __init__(self, rows, numbers, categories=0, classes=2):
        values, codes, self.y = make_data(rows, numbers, categories, classes)
        self.table = as_table(values, codes, self.y)
        self.x = np.column_stack([*values, *(column == level for column in codes for level in range(1, 8))])
        self.name = f"{rows:,} × {numbers}" + f" + {categories} categories" * bool(categories)
        self.name += f", {classes} classes" * (classes > 2)

    def ours(self, **fields):
        return lambda: train(self.table, Spec.parse({"target": "y", "validation": None, **fields}))

    def fitting(self, make, x=None):
        return lambda: make().fit(self.x if x is None else x, self.y)

    def solvers(self, make, x=None):
        return [self.fitting(functools.partial(make, tolerance), x) for tolerance in TOLERANCES]

    def disagreement(self, model, peer, x=None):
        """The largest difference in probability on the first rows."""
        frame = model.reader.read(self.table, "error").frame.take(slice(0, 500))
        x = (self.x if x is None else x)[:500]
        theirs = peer.predict_proba(x)[:, -1] if hasattr(peer, "predict_proba") else peer.predict(x)
        return largest_difference(model.probabilities(frame)[-1], theirs)


def training_time(server, file, **fields):
    """The median of several uploads to `/train`, after one that starts the child. The file names the model."""
    times = [upload(server.client, "/train", file, name=file.stem, target="y", **fields) for _ in range(1 + RUNS)]
    return statistics.median(times[1:])


def lone_row(work, seconds):
    print(f"| {work} | {duration(seconds)} | | | |", flush=True)


def scikit(solver, tolerance, **options):
    return LogisticRegression(**{"C": np.inf, **options}, solver=solver, tol=tolerance, max_iter=2_000)


def glum(tolerance, **options):
    return GeneralizedLinearRegressor(family="binomial", gradient_tol=tolerance, **{"alpha": 0, **options})


def logistic(problem):
    solvers = ("lbfgs", "newton-cholesky")
    peers = {}
    if problem.y.max() == 1:
        with_ones = sm.add_constant(problem.x)
        peers["glum"] = problem.solvers(glum)
        peers["statsmodels"] = lambda: sm.Logit(problem.y, with_ones).fit(disp=False)
    peers |= {f"scikit-learn {solver}": problem.solvers(functools.partial(scikit, solver)) for solver in solvers}

    def disagreement(model, peer):
        return problem.disagreement(model, peer, with_ones if hasattr(peer, "bse") else None)

    race(f"Logistic, {problem.name}: {ONE_FIT}", problem.ours(), peers, disagreement)


def normal_classes(problem):
    """scikit-learn divides by n where R divides by n − K or n − 1, so answers agree only to about 1 / n."""
    close = 300 / len(problem.y)
    solvers = {
        "lda": {s: functools.partial(LinearDiscriminantAnalysis, solver=s) for s in ("lsqr", "eigen")},
        "qda": {s: functools.partial(QuadraticDiscriminantAnalysis, solver=s) for s in ("eigen", "svd")},
        "naive_bayes": {"": GaussianNB},
    }
    for algorithm, makers in solvers.items():
        peers = {f"scikit-learn {solver}".strip(): problem.fitting(make) for solver, make in makers.items()}
        work = f"{algorithm.upper().replace('NAIVE_BAYES', 'Naive Bayes')}, {problem.name}: {ONE_FIT}"
        race(work, problem.ours(algorithm=algorithm), peers, problem.disagreement, tolerance=close)


def penalties(problem):
    x, strength = StandardScaler().fit_transform(problem.x), 0.003
    for penalty, ratio, solver in (("ridge", 0, "newton-cholesky"), ("lasso", 1, "saga"), ("elastic_net", 0.5, "saga")):
        options = {"C": 1 / (strength * len(x)), "l1_ratio": ratio}
        peers = {"glum": problem.solvers(functools.partial(glum, alpha=strength, l1_ratio=ratio), x)}
        for name in (solver, "lbfgs") if ratio == 0 else (solver,):
            peers[f"scikit-learn {name}"] = problem.solvers(functools.partial(scikit, name, **options), x)
        ours = problem.ours(params={"penalty": penalty, "strength": strength})
        work = f"{penalty.replace('_', ' ').capitalize()}, {problem.name}, at a given strength: {ONE_FIT}"
        race(work, ours, peers, functools.partial(problem.disagreement, x=x))


def firth(problem):
    peers = {"firthmodels": problem.solvers(lambda tol: FirthLogisticRegression(gtol=tol, xtol=tol, max_iter=200))}
    race(f"Firth, {problem.name}: {ONE_FIT}", problem.ours(params={"penalty": "firth"}), peers, problem.disagreement)


def validation(rows, classes=2):
    """Default training, against the same folds through an equivalent pipeline and a final fit."""
    numbers, codes, y = make_data(rows, 12, 4, classes, gaps=0.05)
    table, frame = as_table(numbers, codes, y), as_frame(numbers, codes)
    fold = np.arange(rows) % 5
    table = ColumnTable([*table.names, "fold"], [*table.columns(table.names), fold])
    spec = Spec.parse({"target": "y", "validation": {"fold_column": "fold"}})

    def theirs(solver, tolerance, jobs):
        filled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
        dummies = OneHotEncoder(drop="first", sparse_output=False)
        columns = make_column_transformer((filled, list(frame)[:12]), (dummies, list(frame)[12:]))
        pipeline = make_pipeline(columns, scikit(solver, tolerance))
        scores = cross_val_predict(pipeline, frame, y, cv=PredefinedSplit(fold), method="predict_proba", n_jobs=jobs)
        pipeline.fit(frame, y)
        return -np.log(scores[np.arange(rows), y]).mean()

    peers = {
        f"scikit-learn {solver}{', 2 jobs' * (jobs == 2)}": [
            functools.partial(theirs, solver, t, jobs) for t in TOLERANCES
        ]
        for solver in ("newton-cholesky", "lbfgs")
        for jobs in (1, 2)
    }
    race(
        f"Five folds and a final fit in process, {rows:,} × 12 + 4 categories, with gaps"
        + f", {classes} classes" * (classes > 2),
        lambda: train(table, spec).account.validation.log_loss,
        peers,
        largest_difference,
    )


def main():
    warnings.simplefilter("ignore")
    header("Fitting")
    for problem in (Problem(100_000, 50), Problem(200_000, 10, 4), Problem(200_000, 20, classes=5), Problem(1_000, 10)):
        logistic(problem)
    normal_classes(Problem(200_000, 20, classes=5))
    normal_classes(Problem(1_000, 10))
    penalties(Problem(100_000, 50))
    firth(Problem(100_000, 20))
    firth(Problem(1_000, 10))
    validation(100_000)
    validation(100_000, classes=4)
    validation(2_000)


if __name__ == "__main__":
    main()
