"""Numbers as people write them: with either decimal mark, grouped thousands, a currency, a percent sign or a unit."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import ConfigDict, Field

from models.checked import Checked
from models.tables.cells import to_number

Mark: TypeAlias = Literal[".", ","]
"""The decimal mark. The other one may group thousands."""

OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}
PERCENT = "%"
CLOCK = ":"
"""The sign of a time of day or a duration, such as 9:30, which is 9.5."""

SPACERS = " \u00a0\u202f\u2009'’"
"""These group thousands under either mark."""


def digits_pattern(mark: Mark) -> str:
    """An unsigned number. Python and polars both run this pattern."""
    thousands = rf"[1-9][0-9]{{0,2}}(?:(?:[{OTHER_MARK[mark]}][0-9]{{3}})+|(?:[{SPACERS}][0-9]{{3}})+)"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return rf"(?:(?:[0-9]+|{thousands}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"


def either_way_pattern(marks: str) -> str:
    """A cell such as 1.234 or $1,234, with one of `marks`. Its value depends on which mark is the decimal one."""
    return rf"^[^0-9.,]*[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}[^0-9.,]*$"


def telling_pattern(marks: str) -> str:
    """Finds the cells in which one of `marks` may show itself to be the decimal one."""
    mark = f"[{marks}]"
    odd_fraction = rf"{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}})(?:[^0-9.,]|$)"
    odd_whole = rf"(?:^|[^0-9])(?:0?|[0-9]{{4,}}){mark}[0-9]"
    return f"{odd_fraction}|{odd_whole}"


_DIGITS = {mark: re.compile(rf"{digits_pattern(mark)}(?:[eE][+-]?[0-9]+)?") for mark in OTHER_MARK}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + SPACERS) for mark, other in OTHER_MARK.items()}
_PARTS = re.compile(
    rf"""(?P<outer>[-+(]?) \s* (?P<prefix>[^-+()0-9.,\s]{{0,4}}) \s* (?P<inner>[-+(]?)
    (?P<digits>[0-9.,{SPACERS}]*[0-9][.,]?(?:[eE][+-]?[0-9]+)?) (?P<closed>[-)]?)
    (?P<space>\s*) (?P<suffix>[^-+()0-9.,\s](?:[^()\s]{{0,15}}|[^()\s]{{0,9}}\ [a-z]{{1,8}}))? (?P<last>\)?)""",
    re.VERBOSE,
)
_CLOCK = re.compile(
    r"(?:(-?\d{1,6}) days? \+?)?(\d{1,4}):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AP])M)?", re.A | re.I
)
_ISO_DURATION = re.compile(r"(-?)P(?=.)(?:(\d{1,6})D)?(?:T(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?(?:\.\d+)?)S)?)?", re.A)
_NEGATIVE = {"": False, "+": False, "-": True, "()": True}
"""By what stands around the digits. Accountants write (2) or 2- for -2."""

_LONGEST = 100  # No one writes a longer number, and the pattern is slow on long runs of spaces.
_COUNTRY_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Amount(NamedTuple):
    """A cell taken apart."""

    digits: str
    sign: str
    """Its currency, percent sign or unit; "" for none."""
    is_negative: bool

    def fits(self, mark: Mark) -> bool:
        return _DIGITS[mark].fullmatch(self.digits) is not None


def is_currency(sign: str) -> bool:
    """Whether `sign` is one of Unicode's currency symbols, perhaps after a country's letters as in R$."""
    symbol = sign.lstrip(_COUNTRY_LETTERS)
    return len(symbol) == 1 and unicodedata.category(symbol) == "Sc"


def is_unit(sign: str) -> bool:
    return sign not in ("", PERCENT) and not is_currency(sign)


def take_apart(cell: Any) -> Amount | None:
    """The parts of a cell that is a number with at most one sign, under either decimal mark."""
    if not isinstance(cell, str) or len(text := cell.strip().replace("\N{MINUS SIGN}", "-")) > _LONGEST:
        return None
    return _take_apart(text)


@functools.lru_cache(256)  # Several questions are asked of each cell of a sample.
def _take_apart(text: str) -> Amount | None:
    parts = _PARTS.fullmatch(text)
    if parts is None:
        sign = text.replace("-", "", 1).strip()
        return Amount("0", sign, False) if "-" in text and is_currency(sign) else None  # Excel's accounting zero: $ -
    outer, prefix, inner, digits, closed, space, suffix, last = parts.groups("")
    is_negative = _NEGATIVE.get(outer + inner + closed + last)
    if is_negative is None or (prefix and suffix) or (is_unit(suffix) and not space):
        return None
    if is_unit(prefix) and not _is_currency_code(prefix, digits):
        return None
    amount = Amount(digits, prefix or suffix, is_negative)
    return amount if amount.fits(".") or amount.fits(",") else None


def _is_currency_code(prefix: str, digits: str) -> bool:
    """As in CHF 12.50. Without the cents it is more likely a reference such as ABC 123."""
    return len(prefix) == 3 and prefix.isupper() and prefix.isalpha() and digits[-3:-2] in OTHER_MARK


def to_hours(cell: Any) -> float | None:
    """A time such as 9:30 or 2:15:00 PM, or a duration as pandas and Parquet give it: 2 days 04:00:00, P2DT4H."""
    text = cell.strip() if isinstance(cell, str) else ""
    if time := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds, half = time.groups("")
        hour = int(hours) % 12 + 12 * (half.upper() == "P") if half else int(hours)
        return _hours(days, str(hour), minutes, seconds)
    if duration := _ISO_DURATION.fullmatch(text):
        minus, *parts = duration.groups("")
        return -_hours(*parts) if minus else _hours(*parts)
    return None


def _hours(days: str, hours: str, minutes: str, seconds: str) -> float:
    return 24 * int(days or 0) + int(hours or 0) + float(minutes or 0) / 60 + float(seconds or 0) / 3600


def marks_shown(cells: Iterable[Any]) -> Counter[Mark]:
    """For each decimal mark, how many of these cells cannot be read without it."""
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    amounts = filter(None, map(take_apart, marked))
    return Counter(mark for amount in amounts for mark, other in OTHER_MARK.items() if not amount.fits(other))


@dataclass(frozen=True)
class Marks:
    """What a file's reader saw of its decimal mark. A column's own cells come before this."""

    decimal: Mark = "."
    doubted: str = ""
    """The marks whose meaning in 1.234 or 1,234 the file leaves open."""
    stores_numbers: bool = False
    """Whether it is a sheet, where 1.234 may be a stored number among text with decimal commas."""
    is_given: bool = False
    """Whether the request named the mark."""


class Notation(Checked):
    """How a column's numbers are written."""

    model_config = ConfigDict(frozen=True)

    sign: str = Field("", max_length=20)
    """The currency, percent sign or unit that a cell may have, or a colon for times."""
    mark: Mark = "."
    """The decimal mark."""
    points_group: bool = False
    """Whether 1.234 is over a thousand. If not, a plain number is itself even beside decimal commas."""

    @property
    def signs(self) -> list[str]:
        """The ways to write the sign: a unit may be singular or plural."""
        if is_unit(self.sign) and len(self.sign) > 2:  # Not m and ms.
            return list(dict.fromkeys([self.sign, self.sign + "s", self.sign.removesuffix("s")]))
        return [self.sign]

    def read(self, cell: Any) -> float | None:
        """A cell's value: NaN for a gap, None if it is no number in this notation."""
        plain = to_number(cell)
        if plain is not None and not (self.points_group and isinstance(cell, str) and math.isfinite(plain)):
            return plain
        if self.sign == CLOCK:
            return to_hours(cell)
        amount = take_apart(cell)
        if amount is None or not amount.fits(self.mark):
            return plain
        if amount.sign not in ("", self.sign) and amount.sign not in self.signs:
            return None
        digits = amount.digits.translate(_TO_PLAIN[self.mark])
        size = _hundredth(digits) if amount.sign == PERCENT else float(digits)
        return -size if amount.is_negative else size


PLAIN = Notation()


def _hundredth(digits: str) -> float:
    """By moving the point, so that 12.55% is the very float that 0.1255 is."""
    return float(digits) / 100 if "e" in digits.lower() else float(f"{digits}e-2")
