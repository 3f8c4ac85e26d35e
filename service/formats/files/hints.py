"""What a request knows about a file before it is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from models.errors import LimitError, over_limit, size_text
from models.tables.numbers import Mark
from models.tables.table import clean_name, match_names


@dataclass(frozen=True)
class Hints:
    """Names here match a file's as they do everywhere: without regard to spaces and, where clear, case."""

    columns: Sequence[str] | None = None
    """The columns that the request uses, besides `target`; None for all but the `excluded`."""
    excluded: Sequence[str] = ()
    target: str | None = None
    keep: Sequence[str] | Literal[True] = ()
    """To be handed back untouched; True for all."""
    loads_all: bool = False
    """Whether the columns that are neither used nor kept are wanted too."""
    categories: Sequence[str] = ()
    """Known to be categories, so their spelling stays."""
    decimal_commas: Sequence[str] = ()
    """Known to have been written with decimal commas, so 1.234 must stay text until it is judged."""
    literal_na: Sequence[str] = ()
    """A bare NA is a level here, not a gap."""
    features: list[str] | None = None
    """Names for a JSON matrix."""

    # As the request's fields of these names.
    sheet: str | None = None
    header: int | Literal[False] | None = None
    decimal: Mark | None = None
    encoding: str | None = None

    max_bytes: int = 2_000_000_000
    """The limit once unpacked."""
    max_rows: int | None = None

    @property
    def expected(self) -> set[str]:
        """The names that the header should hold, each as its `name_key`."""
        kept = () if self.keep is True else self.keep
        names = [*(self.columns or ()), *self.excluded, *self.categories, *kept, self.target or ""]
        return set(map(name_key, names)) - {""}

    def used(self, names: Sequence[str]) -> set[str]:
        """Which of a file's columns bear on the answer. The others change nothing about how it is read."""
        chosen = set(names) - among(self.excluded, names) if self.columns is None else among(self.columns, names)
        return chosen | among([] if self.target is None else [self.target], names)

    def kept(self, names: Sequence[str]) -> set[str]:
        return set(names) if self.keep is True else among(self.keep, names)

    def needed(self, names: Sequence[str]) -> set[str]:
        """Which of a file's columns to load."""
        return set(names) if self.loads_all else self.used(names) | self.kept(names)

    def check_rows(self, rows: int) -> None:
        """Refuse a file that has, so far, more rows than may be scored."""
        if self.max_rows is not None and rows > self.max_rows:
            what = f"The file has at least {rows:,} rows"
            raise over_limit(what, self.max_rows, "max_rows", "Send it in parts.")

    def check_bytes(self, size: int, remedy: str | None = None) -> None:
        """Refuse a file that takes, so far, too much room once unpacked."""
        if size > self.max_bytes:
            raise self.too_large(size, remedy)

    def too_large(self, size: int, remedy: str | None = None) -> LimitError:
        what = f"The file takes at least {size_text(size)} once unpacked"
        return over_limit(what, size_text(self.max_bytes), "max_upload", remedy or "Send fewer rows or columns.")


def name_key(name: str) -> str:
    """A name, the same whatever its surrounding spaces and letter case."""
    return clean_name(name).casefold()


def among(wanted: Sequence[str], names: Sequence[str]) -> set[str]:
    """Those of `names` that `wanted` mean."""
    return {name for name in match_names(wanted, names) if name is not None} if wanted else set()
