"""Several requests' questions, scored as one table and answered one by one."""

import itertools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from models.arrays import Json
from service.formats.json_stacks import stacked
from service.formats.json_text import dumps
from service.operations.questions import Question
from service.operations.scoring import Scoring
from service.work.host import Host


class NotTogetherError(Exception):
    """A row is faulty, and faults are told by the row numbers of their own request."""


def answer_together(
    host: Host, questions: list[Question], layout: Hashable, parts: list[list[Any]], is_admin: bool
) -> list[bytes]:
    """The questions differ only in their rows, which `parts` holds."""
    rows = list(itertools.chain.from_iterable(parts))
    scoring = Scoring(host, replace(questions[0], data=stacked(layout, rows)), is_admin)
    if scoring.reading.problem_count:
        raise NotTogetherError
    scores = scoring.whole()
    results, remarks = scores.as_json(), scoring.remarks()
    kept = None if questions[0].options.keep is None else scoring.kept_cells()
    # A result has the same number of items for each row: one, or in a flat tensor several.
    lists = [(name, _as_list(items), len(items) // len(rows)) for name, items in results.items()]
    answers, start = [], 0
    for question, part, counts in zip(questions, parts, _counts_by_part(scoring, parts), strict=True):
        end = start + len(part)
        own: Json = {}
        for name, items, width in lists:
            own[name] = items[start * width : end * width]
        if kept is not None:
            remarks["kept"] = {name: cells[start:end] for name, cells in kept.items()}
        answers.append(dumps(question.body(own, remarks | counts if counts else remarks, end - start)))
        start = end
    scores.count()
    return answers


def _counts_by_part(scoring: Scoring, parts: list[list[Any]]) -> list[Json]:
    """For each part, its own `filled`, `outside` and `pooled`."""
    counts: list[Json] = [{} for _ in parts]
    if marked := scoring.marked():
        counts_of_row = [own for own, part in zip(counts, parts, strict=True) for _ in part]
        for remark, by_column in marked.items():
            for column, rows in by_column.items():
                for row in rows.tolist():
                    own = counts_of_row[row].setdefault(remark, {})
                    own[column] = own.get(column, 0) + 1
    return counts


def _as_list(items: Any) -> Any:
    """A few items of a list are written faster than those of an array."""
    return items if type(items) is list else items.tolist()
