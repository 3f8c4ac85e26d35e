"""A checksum of a state's values, which is the same however its JSON has been spaced, ordered or spelt."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from models.arrays import Floats, Json

FIELD = "checksum"


def checksum(state: Json) -> str:
    digest = hashlib.sha256()
    for piece in _pieces({name: value for name, value in state.items() if name != FIELD}):
        digest.update(b"%d:" % len(piece))
        digest.update(piece)
    return digest.hexdigest()


def _pieces(state: Json) -> Iterator[bytes]:
    """Without recursion, as an import may be nested to any depth."""
    waiting: list[Any] = [state]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield b"text " + value.encode(errors="replace")
        elif isinstance(value, dict):
            yield b"object %d" % len(value)
            for name in sorted(value):
                waiting += value[name], name
        elif (numbers := _as_numbers(value)) is not None:
            yield b"numbers %a" % (numbers.shape,)
            yield numbers.astype("<f8", copy=False).tobytes()
        elif isinstance(value, list | tuple | np.ndarray):
            yield b"list %d" % len(value)
            waiting.extend(value)
        else:
            yield b"large %a" % value


def _as_numbers(value: Any) -> Floats | None:
    """A number or a full array of them. JSON tools do not keep 1.0 apart from 1, -0 from 0, or NaN from null."""
    first = value
    while isinstance(first, list | tuple | np.ndarray) and len(first):
        first = first[0]
    if isinstance(first, str | dict | list | tuple | np.ndarray):
        return None
    try:
        numbers = np.asarray(value, np.float64)
    except (ValueError, TypeError, OverflowError):
        return None
    return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)
