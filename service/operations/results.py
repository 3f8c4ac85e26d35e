"""What some rows scored, as lists for JSON or as columns for a table."""

from typing import Any

import numpy as np

from models.arrays import Floats, Ints, Json
from models.classifiers.knn.fit import Neighbours
from models.evaluation.confusion import decide
from models.insight.explanation import explain, shows_training_rows
from models.model import Model
from models.reading import Reading
from models.tables.cells import Label, spelling
from models.tables.columns import Coded, Column
from service.formats.tensors import tensor_labels
from service.operations.questions import Question
from service.schemas.scoring import Options, Result
from service.work.host import Host

_TIED_NEIGHBOURS = 100  # An explanation lists at most so many beyond k.
_VALUES_OF_A_PART = 3  # A contribution has a name and a number, and is a Python object on its way.


def values_a_row(model: Model, options: Options) -> int:
    """About how many numbers an answer holds for each row."""
    if "explanations" not in options.results:
        return 1 if options.results in (("predictions",), ("predict",)) else len(model.classes) + 1
    if isinstance(model.classifier, Neighbours):
        return 2 * _VALUES_OF_A_PART * (int(model.classifier.k) + _TIED_NEIGHBOURS)
    return _VALUES_OF_A_PART * (len(model.encoding.names) + 5)


class Scores:
    """Making one scores the rows."""

    __slots__ = ("_host", "_loaded", "_model", "_options", "_probabilities", "_reading", "_threshold")

    def __init__(self, host: Host, question: Question, reading: Reading, threshold: float | None) -> None:
        self._host, self._loaded, model = host, question.loaded, question.loaded.model
        self._model, self._options, self._reading, self._threshold = model, question.options, reading, threshold
        self._probabilities = model.probabilities(reading.frame)

    def count(self) -> None:
        """Have the rows counted, once nothing can send the work elsewhere to be done again."""
        self._host.count(self._loaded, self._reading, self._probabilities, self._threshold, self._options.watch)

    def as_json(self) -> Json:
        """Each result that was asked for, with an item for each row."""
        return {name: self._valid_only(self._result(name)) for name in self._options.results}

    def as_columns(self, with_problems: bool) -> dict[str, Column]:
        model, asked, valid = self._model, self._options.results, self._reading.valid
        codes = self._predicted().astype(np.int32)
        if valid is not None:
            codes[~valid] = len(model.classes)
        columns: dict[str, Column] = {"prediction": Coded([*model.classes, None], codes)}
        numbers: dict[str, Floats] = {}
        if "probabilities" in asked:
            names = [f"probability_{spelling(label)}" for label in model.classes]
            numbers = dict(zip(names, self._probabilities, strict=True))
        if "intervals" in asked:
            numbers["interval_low"], numbers["interval_high"] = self._result("intervals").T
        columns |= {name: each if valid is None else np.where(valid, each, np.nan) for name, each in numbers.items()}
        if "explanations" in asked:
            columns |= _explanation_columns(model, self._valid_only(self._result("explanations")))
        if with_problems:
            columns["problem"] = self._reading.problem_column()
        return columns

    def _result(self, name: Result) -> Any:
        model, frame = self._model, self._reading.frame
        match name:
            case "probabilities":
                return np.ascontiguousarray(self._probabilities.T)
            case "predictions":
                return self._labels(model.classes)
            case "predict_proba":
                return self._probabilities.T.ravel()
            case "predict":
                return self._labels(tensor_labels(model.classes))
            case "intervals":
                assert self._options.interval is not None
                return np.ascontiguousarray(model.intervals(frame, self._options.interval).T)
            case "explanations":
                return explain(model, frame)

    def _predicted(self) -> Ints:
        return decide(self._probabilities, self._model.positive, self._threshold)

    def _labels(self, classes: list[Label]) -> list[Label]:
        return list(map(classes.__getitem__, self._predicted().tolist()))

    def _valid_only(self, results: Any) -> Any:
        """The results, with None for each invalid row."""
        if self._reading.valid is None:
            return results
        results = results if isinstance(results, list) else results.tolist()
        return [result if valid else None for result, valid in zip(results, self._reading.valid.tolist(), strict=True)]


def _explanation_columns(model: Model, explanations: list[Json | None]) -> dict[str, Column]:
    found = [explanation or {} for explanation in explanations]
    columns: dict[str, Column] = {}
    for name in ("class", "against"):
        positions = {label: position for position, label in enumerate([*model.classes, None])}
        columns[name] = Coded(list(positions), np.array([positions[each.get(name)] for each in found], np.int32))
    columns["log_odds"] = np.array([each.get("log_odds") for each in found], np.float64)
    if not shows_training_rows(model):
        columns["baseline"] = np.array([each.get("baseline") for each in found], np.float64)
        for name in model.encoding.names:
            parts = [each["contributions"][name] if each else None for each in found]
            columns[f"contribution_{name}"] = np.array(parts, np.float64)
    return columns
