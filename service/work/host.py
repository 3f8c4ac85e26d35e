"""What an operation may ask of the place where it runs: the event loop, or a child."""

from typing import Protocol

from models.arrays import Floats
from models.reading import Reading
from service.registry.catalog import Loaded
from service.settings import Settings


class OutgrownError(Exception):
    """The work is too long for where it runs. It has changed nothing, and starts again in a place for longer work."""


class Host(Protocol):
    settings: Settings

    def model(self, ref: str) -> Loaded:
        """The model that a ref means now."""

    def afford(self, cost: float) -> None:
        """Announce work of about so many multiplications. Raises OutgrownError if that is too long for this place."""

    def count(
        self, loaded: Loaded, reading: Reading, probabilities: Floats, threshold: float | None, watch: bool
    ) -> None:
        """Count scored rows, for Prometheus, and with `watch` for drift."""

    def count_refused(self, loaded: Loaded, rows: int) -> None:
        """Count rows whose faulty cells had a request refused."""
