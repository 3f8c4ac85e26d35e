"""Lines and tables that fit a screen, and that show users' text as text."""

import textwrap
import unicodedata
from collections.abc import Sequence

from models.account.notes import Note

WIDTH, HEIGHT = 100, 50
_GAP = "  "
_NAME_WIDTH, _LEAST_NAME_WIDTH = 48, 12
_MOST_COLUMNS = WIDTH // 3  # Each takes a character and a gap at least.
_NOTE_LINES, _LINES_A_NOTE = 10, 3
_UNDEFINED = "NA"  # As R prints it.


def screen(*sections: Sequence[str]) -> str:
    """The sections that have lines, with a blank line between them."""
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def height(*sections: Sequence[str]) -> int:
    """The lines that these take on a screen, each with the blank line after it."""
    return sum(len(lines) + 1 for lines in sections if lines)


def paragraph(text: str, most: int = 3, indent: str = "") -> list[str]:
    return textwrap.wrap(
        _printable(text), WIDTH, subsequent_indent=indent, max_lines=most, placeholder=" ...", break_on_hyphens=False
    )


def notes_section(notes: Sequence[Note]) -> list[str]:
    lines: list[str] = []
    for shown, note in enumerate(notes):
        more = paragraph(f"Note: {note.message}", _LINES_A_NOTE, _GAP)
        if len(lines) + len(more) > _NOTE_LINES:
            return lines + paragraph(f"More notes, in the JSON: {', '.join(each.code for each in notes[shown:])}.", 1)
        lines += more
    return lines


def table(header: Sequence[str], rows: Sequence[Sequence[str]], most: int = HEIGHT, names: int = 1) -> list[str]:
    """The first `names` columns are set left, and the rest right. A line says what did not fit, if anything."""
    cells = [[shortened(cell, _NAME_WIDTH) for cell in row[:_MOST_COLUMNS]] for row in (header, *rows[:most])]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - WIDTH
    while excess > 0 and max(widths) > _LEAST_NAME_WIDTH:
        widths[widths.index(max(widths))] -= 1
        excess -= 1
    while excess > 0:
        excess -= widths.pop() + len(_GAP)
    lines = [_line(row, widths, names) for row in cells]
    hidden = {"row(s)": len(rows) + 1 - len(cells), "column(s)": len(header) - len(widths)}
    if cut := [f"{count:,} more {what}" for what, count in hidden.items() if count]:
        lines.append(f"... and {' and '.join(cut)}, in the JSON.")
    return lines


def shortened(text: str, most: int = _NAME_WIDTH) -> str:
    """With the middle cut out if it is too long, as long names tend to differ at their ends."""
    text = _printable(text if len(text) <= 2 * most else text[:most] + text[-most:])
    kept = min(len(text), most)
    short = text
    while _width(short) > most:
        kept -= 1
        short = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"
    return short


def number(value: float | None) -> str:
    """Four significant digits, or a large number whole."""
    if value is None:
        return _UNDEFINED
    return f"{value:.0f}" if 1_000 <= abs(value) < 1e7 else f"{value:#.4g}"


def ratio(value: float | None) -> str:
    """With enough digits to tell it from 1, as for an effect per dollar."""
    return fixed(value, 6) if value is not None and 0 < abs(value - 1) < 0.01 else number(value)


def fixed(value: float | None, places: int = 3) -> str:
    return _UNDEFINED if value is None else f"{value:.{places}f}"


def p_value(value: float | None) -> str:
    return "<0.0001" if value is not None and value < 0.0001 else fixed(value, 4)


def _line(cells: Sequence[str], widths: list[int], names: int) -> str:
    padded = []
    for position, (cell, width) in enumerate(zip(cells, widths, strict=False)):
        text = shortened(cell, width)
        padding = " " * (width - _width(text))
        padded.append(text + padding if position < names else padding + text)
    return _GAP.join(padded).rstrip()


def _printable(text: str) -> str:
    """With escapes for whatever could move the cursor, start a line or reverse the text."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    """In a terminal's cells. Chinese, Japanese and Korean characters take two, and accents none."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
