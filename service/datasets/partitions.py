"""The columns that folders such as `year=2026/` stand for, as Hive, Spark and pandas write them."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from models.tables.cells import Label
from models.tables.table import clean_name

_GAP = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def partition_cells(paths: Sequence[PurePosixPath]) -> list[dict[str, Label | None]]:
    """For each file, the cells that its folders give. A column is of integers or booleans if all its cells are."""
    found = [
        {clean_name(unquote(key)): unquote(text) for key, _, text in pairs}
        for pairs in ([part.partition("=") for part in path.parent.parts if "=" in part] for path in paths)
    ]
    typed = {key: _typed({cells.get(key, _GAP) for cells in found} - {_GAP}) for key in set().union(*found)}
    return [{key: typed[key].get(text) for key, text in cells.items()} for cells in found]


def _typed(texts: set[str]) -> dict[str, Label]:
    if all(map(_INTEGER.fullmatch, texts)):
        return {text: int(text) for text in texts}
    if texts <= {"true", "false"}:
        return {text: text == "true" for text in texts}
    return {text: text for text in texts}
