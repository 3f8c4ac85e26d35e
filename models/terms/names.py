"""How terms are named, so that each name can be read back in one way only."""

import re
from typing import NamedTuple

INTERCEPT = "(Intercept)"

QUOTED = r"`(?:[^`\\]|\\.)+`"
"""Text in backticks, within which a backslash protects a backtick or another backslash."""

_FUNCTIONS = "log|log1p|sqrt|ns"
_CALL = rf"(?P<function>{_FUNCTIONS})\((?P<argument>{QUOTED}|[^:]+)\)"
_SUFFIX = rf"\[(?P<level>{QUOTED}|.+?)\]|\^(?P<power>[1-9][0-9]?)"
# One factor, up to a colon or the end. A level ends at the first bracket that one of those follows.
_PART = re.compile(rf" *(?:{_CALL}|(?P<column>{QUOTED}|[^:]+?))(?:{_SUFFIX})? *(?::(?=.)|\Z)", re.DOTALL)
_MISREAD_COLUMN = re.compile(
    rf"""
      [:\[]                     # An interaction or a level
    | \^[0-9]+$                 # A power
    | ^({_FUNCTIONS})\(         # A function
    | ^`                        # A name that is in backticks already
    | (?i:^\(*intercept\)*$)
    """,
    re.VERBOSE,
)
_MISREAD_LEVEL = re.compile(r"\] *:|^`")


class NamePart(NamedTuple):
    """One factor of a term's name: `x`, `x^2`, `x[level]` or `log(x)`."""

    column: str
    function: str | None
    level: str | None
    power: int


def column_name(name: str) -> str:
    """A column as a term's name has it: in backticks, as in R, if it would be taken for another term."""
    return _quoted(name) if _MISREAD_COLUMN.search(name) else name


def level_name(column: str, level: str) -> str:
    return f"{column_name(column)}[{_quoted(level) if _MISREAD_LEVEL.search(level) else level}]"


def split_name(name: str) -> list[NamePart]:
    """The factors of a term's name; none if it is not one."""
    parts, start = [], 0
    while start < len(name):
        if not (found := _PART.match(name, start)):
            return []
        column = unquoted(found["argument"] or found["column"])
        level = found["level"] and unquoted(found["level"])
        parts.append(NamePart(column, found["function"], level, int(found["power"] or 1)))
        start = found.end()
    return parts


def _quoted(text: str) -> str:
    return "`" + re.sub(r"([`\\])", r"\\\1", text) + "`"


def unquoted(text: str) -> str:
    return re.sub(r"\\([`\\])", r"\1", text[1:-1]) if re.fullmatch(QUOTED, text, re.DOTALL) else text
