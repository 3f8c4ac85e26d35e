"""Users' names, cut to fit a plot without losing what tells them apart."""

from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

from models.tables.cells import Label, spelling

_CUT = "…"
_WORD_BREAKS = " _-.:[(/"


def one_line(label: Label) -> str:
    """A name as text that XML can hold."""
    return "".join(each if each.isprintable() else " " for each in spelling(label))


def short(label: Label, most: int, among: Sequence[Label] = ()) -> str:
    """One name in at most so many characters, still told from those that it is `among`."""
    text = one_line(label)
    return text if len(text) <= most else _cut(text, _shared_start(text, [one_line(each) for each in among]), most)


def shortened(labels: Sequence[Label], most: int) -> list[str]:
    """Names in at most so many characters each. Names that differ still do: as a last resort, by a number."""
    texts = [one_line(label) for label in labels]
    distinct = list(dict.fromkeys(texts))
    cuts = [text if len(text) <= most else _cut(text, _shared_start(text, distinct), most) for text in distinct]
    uses = Counter(cuts)
    for place, cut in enumerate(cuts):
        if uses[cut] > 1:
            number = f" ({place + 1})"
            cuts[place] = _cut(distinct[place], 0, most - len(number)) + number
    by_text = dict(zip(distinct, cuts, strict=True))
    return [by_text[text] for text in texts]


def _shared_start(text: str, texts: list[str]) -> int:
    """How many characters must be read before `text` differs from every other."""
    shared = (commonprefix([text, other]) for other in texts if other != text)  # noqa: RUF071 - These are not paths.
    return max(map(len, shared), default=0)


def _cut(text: str, differs_at: int, most: int) -> str:
    """Keep the start, and the end or else the word in which the text first differs."""
    if len(text) <= most:
        return text
    head = (most - 1) // 2
    tail = most - 1 - head
    if differs_at < head or differs_at >= len(text) - tail:
        return f"{text[:head].rstrip()}{_CUT}{text[len(text) - tail :].lstrip()}"
    word = max(text.rfind(mark, 0, differs_at) for mark in _WORD_BREAKS) + 1
    head = most // 4
    start = max(word, differs_at - head)
    if start <= head:
        return text[: most - 1] + _CUT
    rest, room = text[start:], most - head - 1
    return text[:head] + _CUT + (rest if len(rest) <= room else rest[: room - 1] + _CUT)
