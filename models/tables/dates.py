"""Dates and times as days since 1970-01-01 UTC. A cell's shape gives its format, and `strptime` does the reading."""

import contextlib
import functools
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias

from models.tables.cells import NUMBER_GAP_WORDS, is_gap

Order: TypeAlias = Literal["dmy", "mdy"]

ORDERS: tuple[Order, Order] = ("dmy", "mdy")
LAST_SHORT_YEAR = 2029
"""As in Excel, 29 is 2029 and 30 is 1930."""

YEAR_LAST = r"^\s*[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}"
"""How a cell starts if it needs an order of day and month."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
_LONGEST = 60
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]|$)|\d{8}T", re.ASCII)
_TO_SHAPE = str.maketrans("012345678", "9" * 9)
_DATE_FIELDS = {
    r"9999([-/.])99?\1(?:99?)": "Ymd",
    r"9999-99": "Ym",
    r"99?([-/.])99?\1(?:9999)": "??Y",
    r"99?([-/])99?\1(?:99)|99\.99\.99": "??y",  # Not 1.2.10, which is a version.
    r"99?/9999": "mY",
    r"99?[-/ ]?WORD[-/ ,]{0,2}9999": "dbY",
    r"99?[-/ ]?WORD[-/ ]?99": "dby",
    r"WORD\.?[-/ ]99?(?:[-/ ]|, )9999": "bdY",
    r"WORD[-/ ]9999": "bY",
    r"WORD-99": "by",
    r"9999[-/ ]WORD[-/ ]99?": "Ybd",
    r"WORD,? 99? WORD 9999": "adbY",
    r"WORD,? WORD 99?,? 9999": "abdY",
}
"""For a date's shape, with each digit a 9, the directives of its parts. `??` are the day and month, in some order."""

_SHAPES = {re.compile(shape.replace("WORD", "[A-Za-z]{3,9}")): fields for shape, fields in _DATE_FIELDS.items()}
_PART = re.compile("9+|[A-Za-z]+")
_TIME = re.compile(r"(,? +|T|:)99?:99(:99)?(\.9+)?(?:( ?)([AP]M))?(?:( ?)(?:(UTC|GMT)|(Z|[+-]99:?99)))?$", re.I)
_PERIOD = re.compile(r"(\d{4})[- ]?(?:Q([1-4])|W(\d\d))", re.ASCII | re.IGNORECASE)
_SEPT = re.compile(r"\bSept\b")


def to_days(cell: Any, order: Order | None) -> float | None:
    """A cell's value in a date column: NaN for a gap, None if it is no date or needs an `order`."""
    if is_gap(cell, NUMBER_GAP_WORDS):
        return math.nan
    if not isinstance(cell, str) or len(text := cell.strip()) > _LONGEST:
        return None
    if _ISO.match(text):
        with contextlib.suppress(ValueError):
            return _days(datetime.fromisoformat(text))
    if period := _PERIOD.fullmatch(text):
        return _first_day(*period.groups())
    if order:
        return _read(text, order)
    readings = {_read(text, order) for order in (ORDERS if re.match(YEAR_LAST, text) else ORDERS[:1])} - {None}
    return readings.pop() if len(readings) == 1 else None


def is_date(cell: Any) -> bool:
    """Whether a cell is a date in either order."""
    return any((days := to_days(cell, order)) is not None and not math.isnan(days) for order in ORDERS)


def orders_shown(cells: Iterable[Any]) -> set[Order]:
    """The orders that some of these cells cannot be read without."""
    shown: set[Order] = set()
    for cell in cells:
        if isinstance(cell, str) and re.match(YEAR_LAST, cell):
            fitting = [order for order in ORDERS if to_days(cell, order) is not None]
            shown.update(fitting if len(fitting) == 1 else ())
    return shown


def iso_date(days: float) -> str:
    """A value of a date feature as text, with the time of day if it has one."""
    first, last = _days(datetime.min), _days(datetime.max) - 1
    moment = _EPOCH + timedelta(seconds=round(min(max(days, first), last) * _DAY.total_seconds()))
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def format_of(text: str, order: Order) -> str | None:
    """The `strptime` format that a cell's shape calls for."""
    return _format(text.translate(_TO_SHAPE), order)


def _read(text: str, order: Order) -> float | None:
    text = _SEPT.sub("Sep", text)  # British Excel's, which strptime does not know.
    layout = format_of(text, order)
    if layout is None:
        return None
    try:
        moment = datetime.strptime(text, layout)
    except ValueError:
        return None
    if "%y" in layout and moment.year > LAST_SHORT_YEAR:
        moment = moment.replace(year=moment.year - 100)
    return _days(moment)


def _first_day(year: str, quarter: str | None, week: str) -> float | None:
    """Of a quarter or an ISO week, as in 2024 Q1 and 2024-W09."""
    with contextlib.suppress(ValueError):
        if quarter:
            return _days(datetime(int(year), 3 * int(quarter) - 2, 1))
        return _days(datetime.fromisocalendar(int(year), int(week), 1))
    return None


def _days(moment: datetime) -> float:
    """A time without a zone counts as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) / _DAY


@functools.lru_cache(1024)
def _format(shape: str, order: Order) -> str | None:
    time = _TIME.search(shape)
    date = shape[: time.start()] if time else shape
    fields = next((fields for pattern, fields in _SHAPES.items() if pattern.fullmatch(date)), None)
    if fields is None:
        return None
    directives = iter(fields.replace("??", order[:2]))

    def directive(part: re.Match[str]) -> str:
        letter = next(directives)
        is_full_name = letter in "ab" and len(part[0]) > 3
        return f"%{letter.upper() if is_full_name else letter}"

    return _PART.sub(directive, date) + (_time_format(time) if time else "")


def _time_format(time: re.Match[str]) -> str:
    lead, seconds, fraction, half_space, half, zone_space, zone_name, offset = time.groups("")
    clock = ("%I" if half else "%H") + ":%M" + (":%S" if seconds else "") + (".%f" if fraction else "")
    return lead + clock + half_space + ("%p" if half else "") + zone_space + ("%z" if offset else zone_name)
