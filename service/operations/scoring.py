"""Labels, probabilities and explanations for a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from models.arrays import Floats, Ints, Json
from models.errors import InvalidInputError
from models.evaluation.confusion import decide
from models.features.target import positive_class
from models.insight.explanation import explain, shows_training_rows
from models.model import Model
from models.reading import Invalid, InvalidRowsError, Reading
from models.tables.cells import spelling
from models.tables.columns import Coded, Column
from models.tables.table import ColumnTable, Table
from service.errors import ForbiddenError
from service.formats.payload import Payload
from service.formats.replies import CSV, JSON, Reply
from service.formats.requests import parse_request, read_table
from service.monitoring.telemetry import Tally
from service.operations.tables import reading_hints
from service.registry.catalog import Loaded
from service.schemas.scoring import ExplainRequest, PredictRequest, ProbaRequest, ScoreRequest

if TYPE_CHECKING:
    from service.work.child import Parent

_FIELDS = {PredictRequest: "predictions", ProbaRequest: "probabilities", ExplainRequest: "explanations"}


@dataclass(slots=True)
class Scores:
    """What a request's rows scored, ready to be written as JSON or as a table."""

    loaded: Loaded
    request: ScoreRequest
    reading: Reading
    probabilities: Floats
    threshold: float | None
    _predicted: Ints | None = None

    @property
    def field(self) -> str:
        return _FIELDS[type(self.request)]

    @property
    def predicted(self) -> Ints:
        if self._predicted is None:
            self._predicted = decide(self.probabilities, self.loaded.model.positive, self.threshold)
        return self._predicted

    def tally(self) -> Tally:
        (version, model), reading = self.loaded, self.reading
        predicted = self.predicted if reading.valid is None else self.predicted[reading.valid]
        counts = np.bincount(predicted, minlength=len(model.classes)).tolist()
        invalid = len({problem["row"] for problem in reading.problems}) if reading.problems else 0
        return Tally(version.name, version.number, model.classes, counts, invalid)

    def answer(self) -> Json:
        (version, model), request, reading = self.loaded, self.request, self.reading
        answer: Json = {"model": version.name, "version": version.number}
        if type(request) is PredictRequest:
            answer["predictions"] = self._valid(list(map(model.classes.__getitem__, self.predicted.tolist())))
            answer["threshold"] = self.threshold
        elif type(request) is ProbaRequest:
            answer["classes"] = model.classes
            answer["probabilities"] = self._valid(np.ascontiguousarray(self.probabilities.T))
            if request.interval is not None:
                limits = model.intervals(reading.frame, request.interval)
                answer["intervals"] = self._valid(np.ascontiguousarray(limits.T))
        else:
            answer["explanations"] = self._valid(explain(model, reading.frame))
        if reading.filled:
            answer["filled"] = reading.filled
        if request.invalid != "error":
            answer["problems"] = reading.problems
        return answer

    def columns(self) -> dict[str, Column]:
        model, request, valid = self.loaded.model, self.request, self.reading.valid
        codes = self.predicted.astype(np.int32)
        columns: dict[str, Column] = {
            "prediction": Coded(
                [*model.classes, None], codes if valid is None else np.where(valid, codes, len(model.classes))
            )
        }
        numbers: dict[str, Floats] = {}
        if type(request) is ProbaRequest:
            names = [f"probability_{spelling(label)}" for label in model.classes]
            numbers = dict(zip(names, self.probabilities, strict=True))
            if request.interval is not None:
                numbers["interval_low"], numbers["interval_high"] = model.intervals(
                    self.reading.frame, request.interval
                )
        elif type(request) is ExplainRequest:
            columns |= _explanation_columns(model, self._valid(explain(model, self.reading.frame)))
        columns |= {name: each if valid is None else np.where(valid, each, np.nan) for name, each in numbers.items()}
        if self.reading.problems:
            texts: list[str | None] = [None] * len(codes)
            for problem in self.reading.problems:
                earlier = texts[problem["row"]]
                texts[problem["row"]] = f"{earlier + ' ' if earlier else ''}{problem['column']}: {problem['message']}"
            columns["problem"] = texts
        return columns

    def _valid(self, results: Any) -> Any:
        """One result a row, with None for the invalid."""
        if self.reading.valid is None:
            return results
        results = results if isinstance(results, list) else results.tolist()
        return [result if valid else None for result, valid in zip(results, self.reading.valid.tolist(), strict=True)]


def score(loaded: Loaded, request: ScoreRequest, reading: Reading) -> Scores:
    model = loaded.model
    threshold = model.threshold
    if type(request) is PredictRequest and request.threshold is not None:
        positive_class(model.classes, None, threshold := request.threshold)
    return Scores(loaded, request, reading, model.probabilities(reading.frame), threshold)


class RefusedRowsError(InvalidInputError):
    """Faulty rows under `invalid: error`, with their tally for the metrics."""

    tally: Tally


def read_rows(loaded: Loaded, table: Table, invalid: Invalid) -> Reading:
    version, model = loaded
    try:
        return model.reader.read(table, invalid)
    except InvalidRowsError as error:
        refusal = RefusedRowsError(error.code, error.detail, error.problems)
        refusal.tally = Tally(version.name, version.number, model.classes, [0] * len(model.classes), error.rows)
        raise refusal from None


def answer(loaded: Loaded, request: ScoreRequest, table: Table, is_admin: bool) -> Reply:
    scores, keep = _scored(loaded, request, table, is_admin)
    body = scores.answer()
    if request.keep is not None:
        body["kept"] = {asked: table.cells(name) if table.rows else [] for asked, name in keep.items()}
    reply = Reply.of(body)
    reply.tally = scores.tally()
    return reply


def in_child(
    parent: "Parent",
    payload: Payload,
    kind: type[ScoreRequest],
    is_admin: bool,
    media_type: str,
    folder: Path,
) -> Reply:
    request = parse_request(payload, kind)
    loaded = parent.model(request.model)
    table = read_table(request.data, reading_hints([loaded.model], request, parent.settings, request.keep or []))
    if media_type == JSON:
        return answer(loaded, request, table, is_admin).set_aside(folder)
    from service.formats.files.write import write_table

    scores, keep = _scored(loaded, request, table, is_admin)
    source = table if table.rows else ColumnTable(list(keep), [[] for _ in keep])
    with (folder / "reply").open("wb") as out:
        write_table(out, media_type, source, list(keep.values()), scores.columns())
    headers = {"oddsmith-model": f"{loaded.version.name}@{loaded.version.number}"}
    media_type += "; charset=utf-8" if media_type == CSV else ""
    return Reply(folder / "reply", 200, media_type, headers, scores.tally()).taken_in()


def _scored(loaded: Loaded, request: ScoreRequest, table: Table, is_admin: bool) -> tuple[Scores, dict[str, str]]:
    """The scores, and the column that each name in `keep` means."""
    if type(request) is ExplainRequest and not is_admin and shows_training_rows(loaded.model):
        detail = "A nearest-neighbour explanation shows training rows, which the scoring key may not see."
        raise ForbiddenError("scoring_key_only", detail)
    asked = list(dict.fromkeys(request.keep or ()))
    names = table.find(asked, "named in 'keep'") if asked and table.rows else asked
    reading = read_rows(loaded, table, request.invalid)
    return score(loaded, request, reading), dict(zip(asked, names, strict=True))


def _explanation_columns(model: Model, explanations: list[Json | None]) -> dict[str, Column]:
    found = [explanation or {} for explanation in explanations]
    columns: dict[str, Column] = {name: [each.get(name) for each in found] for name in ("class", "against", "log_odds")}
    if not shows_training_rows(model):
        columns["baseline"] = [each.get("baseline") for each in found]
        for name in model.encoding.names:
            columns[f"contribution_{name}"] = [each["contributions"][name] if each else None for each in found]
    return columns
