"""Columns whose values name things rather than measure them: identifiers, counters and codes."""

import decimal
import re

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.features.levels import MANY_LEVELS, count_cells
from models.tables.cells import EXACT_INTEGERS, is_gap, spelling
from models.tables.columns import Column, as_coded
from models.tables.values import plain_numbers

_IDENTIFIER = re.compile(
    r"(?i:|id|uuid|guid|index|row_?(names?|id)|unnamed: \d+|.*[_ .-](id|uuid)|id[_ .-].*)|.*[a-z0-9]I[dD]"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#")
_COUNTER_WORDS = {"no", "nr", "nbr", "#", "sno", "idno", "row", "obs", "serial", "seq", "idx", "key"}
_COUNTER_ENDINGS = ("num", "number", "id")
_CODE_WORDS = {"zip", "plz", "fips"}
_CODE_ENDINGS = ("code", "id")
_NO_IDS = re.compile(r"(.*a|.{3,}o|vo|ac|lip|hum|flu|liqu|sol|(in)?val|gr|hybr|b|k|m|cov|rap)id")
"""Words such as paid, acid and humid, beside caseid and GEOID."""

_ROW_NUMBERS = re.compile(r"X(\.\d+)?|\.\.\.\d+|level_0")
"""What R and pandas call a column of row numbers that was saved without a name and read again."""


def is_named_identifier(name: str, column: Column, used: Bools) -> bool:
    """Whether a column is named like an identifier, and has many values or none that repeats."""
    if not _IDENTIFIER.fullmatch(name):
        return False
    counts = _counts(column, used)
    return len(counts) > MANY_LEVELS or 0 < len(counts) == counts.sum()


def tells_rows_apart(column: Column, used: Bools) -> bool:
    """Whether most rows have a value of their own, as with names or remarks."""
    if len(as_coded(column).values) <= MANY_LEVELS:
        return False
    counts = _counts(column, used)
    return len(counts) > MANY_LEVELS and bool(np.count_nonzero(counts == 1) > counts.sum() / 2)


def is_counter(name: str, numbers: Floats) -> bool:
    """Whether these are distinct whole numbers under a name such as RowNumber or S.No."""
    is_named = _ends_in(name, _COUNTER_WORDS, _COUNTER_ENDINGS)
    if not (is_named or _ROW_NUMBERS.fullmatch(name)):
        return False
    whole = _whole(numbers)
    if whole is None or len(np.unique(whole)) < len(whole):
        return False
    return is_named or bool(len(whole) > MANY_LEVELS and np.ptp(whole) < len(numbers) + 1)


def has_code_name(name: str) -> bool:
    return _ends_in(name, _CODE_WORDS, _CODE_ENDINGS)


def is_named_code(name: str, numbers: Floats) -> bool:
    """Whether these are whole numbers that repeat, under a name such as zip or store_code."""
    if not has_code_name(name):
        return False
    whole = _whole(numbers)
    return whole is not None and (len(np.unique(whole)) < len(whole) or len(whole) > MANY_LEVELS)


def has_long_integers(column: Column, numbers: Floats, used: Bools) -> bool:
    """Whether the column has integers too long to be exact as numbers, which repeat as codes do or would merge."""
    long = used & (np.abs(numbers) >= EXACT_INTEGERS)
    coded = as_coded(column)
    texts = {spelling(coded.values[index]) for index in np.unique(coded.codes[long]).tolist()}
    if not all(text.lstrip("+-").isdigit() for text in texts):
        return False
    would_merge = len(texts) > len(np.unique(numbers[long]))
    repeat = 2 * len(texts) <= int(np.count_nonzero(long))
    return would_merge or (repeat and any(decimal.Decimal(text) != float(text) for text in texts))


def _ends_in(name: str, whole_words: set[str], endings: tuple[str, ...]) -> bool:
    """Whether the last word of a name such as store_code, StoreCode or S.No is one of these, or ends so."""
    words = _WORD.findall(name)
    last = words[-1].lower() if words else ""
    if last not in whole_words and not last.endswith(endings):
        return False
    is_phrase = len(words) > 1 and words[-2].lower() in ("of", "per", "in", "by")  # As in lines_of_code.
    return not is_phrase and not _NO_IDS.fullmatch(last)


def _whole(numbers: Floats) -> Floats | None:
    """The numbers without their gaps, if there are any and all are whole."""
    present = numbers[~np.isnan(numbers)]
    return present if len(present) and (present == np.floor(present)).all() else None


def _counts(column: Column, used: Bools) -> Ints:
    """How many of the rows in use hold each value, gaps aside."""
    numbers = plain_numbers(column)
    if numbers is not None and not (np.abs(numbers) >= EXACT_INTEGERS).any():
        return np.unique(numbers[used & ~np.isnan(numbers)], return_counts=True)[1]
    coded = as_coded(column)
    counts = count_cells(coded, used)
    return counts.compress((counts > 0) & ~np.fromiter(map(is_gap, coded.values), bool, len(counts)))
