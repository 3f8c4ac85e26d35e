"""The one scoring operation: of /predict, /proba, /explain and Open Inference, wherever it runs."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from models.arrays import Ints, Json
from models.errors import over_limit, size_text
from models.features.target import positive_class
from models.insight.explanation import shows_training_rows
from models.parallel import spans
from models.reading import InvalidRowsError
from models.tables.table import ColumnTable, MatrixTable, Table
from service.errors import ForbiddenError
from service.formats.json_pieces import ListFile, write_json
from service.formats.json_tables import COST_OF_A_CELL, COST_OF_A_NAME, table_from_json
from service.formats.json_text import dumps
from service.formats.payload import Payload
from service.formats.replies import JSON, Reply
from service.formats.requests import check_rows, read_table
from service.operations.questions import Question
from service.operations.results import Scores, values_a_row
from service.operations.tables import reading_hints
from service.work.host import Host

Read = Callable[[Host, Payload], Question]

# Costs are in multiplications, of which a core does about three a nanosecond.
_COST_OF_A_VALUE = 300  # Of writing one.
_COST_OF_A_TABLE = 1e9  # Of loading polars, which writes CSV and Arrow.
_BYTES_OF_A_VALUE = 20  # A probability, as JSON.
_VALUES_IN_A_PIECE = 500_000  # About 30 MB while they are written, however many rows there are.


class Scoring:
    """A question's rows, checked and read. They are then scored all at once, or piece by piece."""

    __slots__ = ("_host", "_question", "_values", "kept", "reading", "table", "threshold")

    def __init__(self, host: Host, question: Question, is_admin: bool) -> None:
        self._host, self._question = host, question
        model, options = question.loaded.model, question.options
        if "explanations" in options.results and not is_admin and shows_training_rows(model):
            detail = "A nearest-neighbour explanation shows training rows, which the scoring key may not see."
            raise ForbiddenError("scoring_key_only", detail)
        self.threshold = model.threshold
        if options.threshold is not None:
            positive_class(model.classes, None, options.threshold)  # Refuses a threshold among more than two.
            self.threshold = options.threshold
        self.table = self._read_table()
        self._values = values_a_row(model, options)
        self.kept = self._find_kept(options.keep) if options.keep else {}
        """The column that each name in `keep` means."""
        self._announce_cost()
        self.reading = model.reader.read(self.table, options.invalid)

    def whole_json(self) -> tuple[bytes, Scores]:
        """The answer, and the scores, which are still to be counted."""
        scores = self.whole()
        return dumps(self.body(scores.as_json())), scores

    def body(self, results: Json) -> Json:
        remarks = self.remarks()
        if self._question.options.keep is not None:
            remarks["kept"] = self.kept_cells()
        for remark, by_column in self.marked().items():
            remarks[remark] = {column: len(rows) for column, rows in by_column.items()}
        return self._question.body(results, remarks, self.table.rows)

    def whole(self) -> Scores:
        return Scores(self._host, self._question, self.reading, self.threshold)

    def pieces(self) -> Iterator[Scores]:
        """At least one, and each small enough for memory."""
        row_size = max(self._values, len(self._question.loaded.model.classes))
        for rows in spans(self.table.rows, _VALUES_IN_A_PIECE // row_size) or [slice(0, 0)]:
            scores = Scores(self._host, self._question, self.reading.take(rows), self.threshold)
            yield scores
            scores.count()

    def remarks(self) -> Json:
        """What an answer says once, of all its rows."""
        options, reading = self._question.options, self.reading
        remarks: Json = {}
        if "predictions" in options.results:
            remarks["threshold"] = self.threshold
        if "probabilities" in options.results:
            remarks["classes"] = self._question.loaded.model.classes
        if options.invalid != "error":
            remarks["problems"], remarks["problem_count"] = reading.problems, reading.problem_count
        return remarks

    def marked(self) -> dict[str, dict[str, Ints]]:
        """By column, the rows that an answer counts under `filled`, `outside` or `pooled`."""
        reading = self.reading
        if not (reading.filled_rows or reading.outside_rows or reading.pooled_rows):
            return {}
        marked = {"filled": reading.filled_rows, "outside": reading.outside_rows, "pooled": reading.pooled_rows}
        return {remark: by_column for remark, by_column in marked.items() if by_column}

    def kept_cells(self) -> dict[str, list[object]]:
        return {asked: self.table.cells(name) if self.table.rows else [] for asked, name in self.kept.items()}

    def _read_table(self) -> Table:
        question, settings = self._question, self._host.settings
        if question.request and isinstance(question.data, Path):
            hints = reading_hints([question.loaded.model], question.request, settings, question.options.keep or ())
            return read_table(question.data, hints)
        table = table_from_json(question.data, question.loaded.model.encoding.names, self._host.afford)
        check_rows(table.rows, settings.max_rows)
        return table

    def _announce_cost(self) -> None:
        model, rows, limit = self._question.loaded.model, self.table.rows, self._host.settings.max_answer
        size = rows * self._values * _BYTES_OF_A_VALUE
        if size > limit:
            raise over_limit(f"The answer would take {size_text(size)}", size_text(limit), "max_answer", "Send parts.")
        cells = len(model.encoding.names) + len(self.kept)
        reading_cost = 0 if type(self.table) is MatrixTable else cells * COST_OF_A_CELL
        self._host.afford(rows * (reading_cost + model.row_cost + self._values * _COST_OF_A_VALUE))

    def _find_kept(self, keep: tuple[str, ...] | Literal[True]) -> dict[str, str]:
        asked = self.table.names if keep is True else list(dict.fromkeys(keep))
        self._host.afford(len(asked) * COST_OF_A_NAME)
        names = self.table.find(asked, "named in 'keep'") if self.table.rows else asked
        return dict(zip(asked, names, strict=True))


def answer(host: Host, payload: Payload, read: Read, is_admin: bool, media_type: str, folder: Path | None) -> Reply:
    """Answer one request. With a `folder`, which a child has, a long answer is written there in pieces."""
    if media_type != JSON:
        host.afford(_COST_OF_A_TABLE)
    question = read(host, payload)
    try:
        scoring = Scoring(host, question, is_admin)
    except InvalidRowsError as error:
        host.count_refused(question.loaded, error.rows)
        raise
    if folder is None:
        body, scores = scoring.whole_json()
        scores.count()
        return Reply(body)
    if media_type == JSON:
        return _json_in_pieces(question, scoring, folder).taken_in()
    return _table_in_pieces(question, scoring, media_type, folder).taken_in()


def _json_in_pieces(question: Question, scoring: Scoring, folder: Path) -> Reply:
    with contextlib.ExitStack() as files, (folder / "reply").open("wb") as out:
        lists: Json = {
            name: ListFile(files.enter_context((folder / name).open("w+b"))) for name in question.options.results
        }
        for piece in scoring.pieces():
            for name, values in piece.as_json().items():
                lists[name].extend(values)
        write_json(out, scoring.body(lists))
    return Reply(folder / "reply")


def _table_in_pieces(question: Question, scoring: Scoring, media_type: str, folder: Path) -> Reply:
    from service.formats.files.write import write_table  # polars stays out of the serving process.

    table, reading, version = scoring.table, scoring.reading, question.loaded.version
    source = table if table.rows else ColumnTable(list(scoring.kept), [[] for _ in scoring.kept])
    pieces = (piece.as_columns(reading.problem_count > 0) for piece in scoring.pieces())
    as_sent = question.request is not None and question.request.spreadsheet
    with (folder / "reply").open("wb") as out:
        written_as = write_table(out, media_type, source, list(scoring.kept.values()), pieces, as_sent)
    headers = {
        "oddsmith-model": f"{version.name}@{version.number}",
        "oddsmith-rows": str(table.rows),
        "oddsmith-invalid-rows": str(0 if reading.valid is None else reading.faulty_rows),
    }
    return Reply(folder / "reply", 200, written_as, headers)
