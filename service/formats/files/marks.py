"""The decimal mark of a text file as a whole, for a column such as 1.234 whose own cells do not show it."""

from collections.abc import Iterable
from itertools import islice

from models.tables.cells import NUMBER_GAP_WORDS, is_gap
from models.tables.numbers import Mark, Marks, marks_shown, take_apart

_CELLS_JUDGED = 20


def may_hold_numbers(cells: Iterable[str | None]) -> bool:
    """Whether a column's first cells leave it possible. Among remarks, one that reads 3,5 proves nothing."""
    filled = [cell for cell in islice(cells, _CELLS_JUDGED) if not is_gap(cell, NUMBER_GAP_WORDS)]
    return 2 * sum(take_apart(cell) is not None for cell in filled) >= len(filled)


def marks_proven(columns: Iterable[Iterable[str | None]]) -> set[Mark]:
    """The marks that some column of numbers cannot be read without."""
    proven: set[Mark] = set()
    for column in columns:
        marked = [cell for cell in column if cell and len(cell) > 1 and ("." in cell or "," in cell)][:_CELLS_JUDGED]
        if all(map(take_apart, marked)):
            proven.update(marks_shown(marked))
    return proven


def file_marks(separator: str | None, proven: set[Mark], given: Mark | None) -> Marks:
    """What follows from the separator, which is None for a sheet, and from the columns that are used."""
    if given:
        return Marks(given, stores_numbers=separator is None, is_given=True)
    if separator == ";":
        return Marks(next(iter(proven))) if len(proven) == 1 else Marks(",", doubted=".,")
    if separator in ("\t", "|") and "," in proven:
        return Marks(",", doubted=".," if "." in proven else ".")
    if separator in ("\t", "|"):
        return Marks(".", doubted="" if proven else ",")
    return Marks(".", doubted="," if "," in proven else "", stores_numbers=separator is None)


def points_are_decimal(marks: Marks) -> bool:
    """Whether a plain 1.234 can be read at once."""
    return marks.stores_numbers or (marks.decimal == "." and "." not in marks.doubted)
