"""Training rows as classifiers see them: blocks of terms, to be summed over."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from models.arrays import Floats, Ints
from models.blocks.coded import TermBuilder
from models.blocks.matrix import Builder, Matrix
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import Pass
from models.features.feature import Frame
from models.parallel import in_threads
from models.terms.encoding import Encoding

Result = TypeVar("Result")

_BLOCK_CELLS = 2**20  # Small enough for the processor's last cache; large enough that threads seldom wait for the GIL.
_MOST_BLOCK_CELLS = 2**22
_SHARED_FROM_CELLS = 2**19  # Less work is over before a second thread could help.
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 1_024, 32_768
HELD_BYTES = 64 * 2**20  # A design up to this size is built once; a larger one anew on each pass.


class Block(NamedTuple):
    x: Matrix
    outcomes: Outcomes

    @property
    def labels(self) -> Ints:
        return self.outcomes.labels

    @property
    def weights(self) -> Floats | None:
        return self.outcomes.weights

    def weigh(self, values: Floats) -> Floats:
        """Values for each row (in the last axis) times the rows' weights."""
        return values if self.weights is None else values * self.weights


def add(total: Any, more: Any) -> Any:
    """Merge tuples of results: numbers and arrays add up, and lists join."""
    return tuple(map(operator.iadd, total, more))


@dataclass(frozen=True)
class Design:
    rows: Rows
    encoding: Encoding
    reach: Floats
    """A bound on the size of each of the encoding's terms on these rows."""
    own_builder: Builder | None = None
    """Makes the blocks, if they are not the encoding's terms."""
    change: Callable[[Matrix], Matrix] | None = None
    """Takes each block to other coordinates."""
    parent: "Design | None" = None
    """The same rows before that change."""
    hold: bool | None = None
    """Whether to keep the blocks from one pass to the next. By default they are kept if they are small."""

    @property
    def classes(self) -> int:
        return len(self.rows.classes)

    @property
    def terms(self) -> int:
        return self.encoding.terms

    @property
    def width(self) -> int:
        """A block's columns before any change, with the ones."""
        return self.builder.width

    @functools.cached_property
    def builder(self) -> Builder:
        return self.own_builder or TermBuilder(self.encoding)

    @functools.cached_property
    def total(self) -> float:
        """The number of rows, with their copies."""
        return float(self.rows.class_weights.sum())

    def sum(self, function: Callable[[Block], Result], merge: Callable[[Any, Any], Any] = add) -> Result:
        """One pass: `function` of each block, merged in a fixed order."""
        self.rows.pulse()
        if self._blocks is None:
            return self._run(function, merge)
        return functools.reduce(merge, in_threads(function, self._blocks))

    def changed(self, change: Callable[[Matrix], Matrix]) -> "Design":
        """This design, which is in its encoding's coordinates, in others."""
        return replace(self, change=change, parent=self, own_builder=self.builder)

    def with_builder(self, builder: Builder) -> "Design":
        """The same rows as other terms."""
        return replace(self, own_builder=builder, change=None, parent=None)

    def without_group(self, group: int) -> "Design":
        """The same rows, less one of the encoding's groups of terms."""
        encoding, terms = self.encoding.without([group])
        return Design(self.rows, encoding, self.reach[terms])

    def on(self, rows: Rows) -> "Design":
        return replace(self, rows=rows, parent=None, own_builder=self.builder)

    def sample(self, size: int) -> "Design":
        return replace(self.on(self.rows.sample(size)), hold=True)

    def for_one_pass(self) -> "Design":
        """Blocks that are not kept can reuse one another's memory, and are summed while they are in the cache."""
        return replace(self, hold=False)

    @functools.cached_property
    def _blocks(self) -> list[Block] | None:
        small = self.rows.count * self.builder.row_cells * 8 <= HELD_BYTES
        is_held = small and self.rows.source.resident if self.hold is None else self.hold
        if not is_held:
            return None
        if self.parent and self.change and self.parent._blocks:
            return [block._replace(x=self.change(block.x)) for block in self.parent._blocks]
        return self._run(_listed, operator.iadd)

    def _run(self, function: Callable[[Block], Result], merge: Callable[[Any, Any], Any]) -> Result:
        work = Pass(functools.partial(_on_block, self.builder, self.change, function), merge, self._block_rows())
        result: Result = self.rows.source.run(work, self.rows.outcomes)
        return result

    def _block_rows(self) -> int:
        rows, cells = self.rows.count, self.builder.row_cells * max(1, self.classes // 2)
        size = min(max(_BLOCK_CELLS // cells, _LEAST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
        if rows * cells >= _SHARED_FROM_CELLS:  # An even number of blocks leaves no core idle in the last round.
            size = math.ceil(rows / (2 * math.ceil(rows / size / 2)))
        # Where terms are many, a block needs more rows, or making its sandwich would cost more than filling it.
        return max(size, min(2 * self.width**2, _MOST_BLOCK_CELLS) // cells)


def _listed(block: Block) -> list[Block]:
    return [block]


def _on_block(
    builder: Builder,
    change: Callable[[Matrix], Matrix] | None,
    function: Callable[[Block], Result],
    frame: Frame,
    outcomes: Outcomes,
) -> Result:
    x = builder(frame)
    return function(Block(change(x) if change else x, outcomes))
