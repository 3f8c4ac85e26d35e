"""What a request knows about a file before it is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.errors import over_limit, size_text
from models.tables.table import clean_name, match_names


@dataclass(frozen=True)
class Hints:
    """Names here match a file's as they do everywhere: without regard to spaces and, where clear, case."""

    columns: Sequence[str] | None = None
    """Only these, `keep` and `target` are loaded; None is all."""
    numbers: Sequence[str] = ()
    """Known to be numbers, even with leading zeros or many words."""
    categories: Sequence[str] = ()
    """Known to be categories, so their spelling stays."""
    literal_na: Sequence[str] = ()
    """A bare NA is a level here, not a gap."""
    keep: Sequence[str] = ()
    """To be handed back untouched."""
    target: str | None = None
    features: list[str] | None = None
    """Names for a JSON matrix."""
    max_bytes: int = 2_000_000_000
    """The limit once unpacked."""
    max_rows: int | None = None

    @property
    def expected(self) -> set[str]:
        """The names that the header should hold, each as its `name_key`."""
        names = [*(self.columns or ()), *self.numbers, *self.categories, *self.keep, self.target or ""]
        return set(map(name_key, names)) - {""}

    def needed(self, names: Sequence[str]) -> set[str]:
        """Which of a file's columns to load."""
        if self.columns is None:
            return set(names)
        target = [] if self.target is None else [self.target]
        return among(self.columns, names) | among(self.keep, names) | among(target, names)

    def check_rows(self, rows: int) -> None:
        """Refuse a file that has, so far, more rows than may be scored."""
        if self.max_rows is not None and rows > self.max_rows:
            what = f"The file has at least {rows:,} rows"
            raise over_limit(what, self.max_rows, "max_rows", "Send it in parts.")

    def check_bytes(self, size: int, remedy: str = "Send fewer rows or columns.") -> None:
        """Refuse a file that takes, so far, too much room once unpacked."""
        if size > self.max_bytes:
            what = f"The file takes at least {size_text(size)} once unpacked"
            raise over_limit(what, size_text(self.max_bytes), "max_upload", remedy)


def name_key(name: str) -> str:
    """A name, the same whatever its surrounding spaces and letter case."""
    return clean_name(name).casefold()


def among(wanted: Sequence[str], names: Sequence[str]) -> set[str]:
    """Those of `names` that `wanted` mean."""
    return {name for name in match_names(wanted, names) if name is not None}
