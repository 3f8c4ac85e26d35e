"""What a Dask worker runs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import xxhash

from models.arrays import Floats, Ints
from models.blocks.sources import Pass
from models.features.feature import GAP, Frame
from models.tables.table import Table
from service.errors import UnavailableError


@dataclass(frozen=True)
class Decoded:
    """Dask places and spills values by their size, which it cannot see in a Frame."""

    frame: Frame

    def __sizeof__(self) -> int:
        return sum(column.nbytes for part in (self.frame.numbers, self.frame.codes) for column in part)


@dataclass(frozen=True)
class Chosen:
    """Which rows of a part a pass uses, a bit each, with the labels and weights of those alone."""

    bits: np.ndarray
    labels: Ints
    weights: Floats | None

    @classmethod
    def of(cls, labels: Ints, weights: Floats | None) -> "Chosen":
        used = labels > GAP
        narrow = labels[used].astype(np.min_scalar_type(labels.max()))
        return cls(np.packbits(used), narrow, None if weights is None else weights[used])


def fingerprint(labels: Ints, weights: Floats | None) -> str:
    digest = xxhash.xxh3_128(labels.tobytes())
    digest.update(b"" if weights is None else weights.tobytes())
    return digest.hexdigest()


def spread(chosen: Chosen, rows: int, dtype: np.dtype[Any]) -> tuple[Ints, Floats | None]:
    """The labels and weights of every row of the part again."""
    used = np.unpackbits(chosen.bits, count=rows).view(bool)
    labels = np.full(rows, GAP, dtype)
    labels[used] = chosen.labels
    if chosen.weights is None:
        return labels, None
    weights = np.zeros(rows)
    weights[used] = chosen.weights
    return labels, weights


def decode(servers_release: str, read: Callable[[Table], Frame], part: Table) -> Decoded:
    if servers_release != release():
        raise mismatched()
    return Decoded(read(part))


def run(work: Pass, decoded: Decoded, share: tuple[Ints, Floats | None]) -> Any:
    return work(decoded.frame, *share)


@functools.cache
def release() -> str:
    return version("oddsmith")


def mismatched() -> UnavailableError:
    return UnavailableError("cluster_mismatch", f"Install oddsmith {release()} on the Dask scheduler and its workers.")
