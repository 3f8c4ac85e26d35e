"""What a Dask worker runs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import xxhash

from models.blocks.outcomes import Outcomes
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
    """Which rows of a part a pass uses, a bit each, with the outcomes of those alone."""

    bits: np.ndarray
    outcomes: Outcomes

    @classmethod
    def of(cls, outcomes: Outcomes) -> "Chosen":
        used = outcomes.labels > GAP
        chosen = outcomes.take(np.flatnonzero(used))
        narrow = chosen.labels.astype(np.min_scalar_type(chosen.labels.max()))
        return cls(np.packbits(used), replace(chosen, labels=narrow))


def fingerprint(outcomes: Outcomes) -> str:
    digest = xxhash.xxh3_128(outcomes.labels.tobytes())
    for values in (outcomes.weights, outcomes.clusters):
        digest.update(b"" if values is None else values.tobytes())
    return digest.hexdigest()


def spread(chosen: Chosen, rows: int, dtype: np.dtype[Any]) -> Outcomes:
    """The outcomes of every row of the part again. A row that is not used borrows a neighbour's weight and cluster."""
    used = np.unpackbits(chosen.bits, count=rows).view(bool)
    everyone = chosen.outcomes.take(np.cumsum(used) - 1)
    return replace(everyone, labels=np.where(used, everyone.labels.astype(dtype), GAP))


def decode(servers_release: str, read: Callable[[Table], Frame], part: Table) -> Decoded:
    if servers_release != release():
        raise mismatched()
    return Decoded(read(part))


def run(work: Pass, decoded: Decoded, outcomes: Outcomes) -> Any:
    return work(decoded.frame, outcomes)


@functools.cache
def release() -> str:
    return version("oddsmith")


def mismatched() -> UnavailableError:
    return UnavailableError("cluster_mismatch", f"Install oddsmith {release()} on the Dask scheduler and its workers.")
