"""How a server's workers pool their figures: each keeps a snapshot of its own in a folder that they share.

prometheus_client's own way maps files into memory, so that a full folder kills the worker that counts.
"""

import contextlib
import uuid
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from service.monitoring.figures import Series

_SNAPSHOT = TypeAdapter(list[Series])


class Snapshots:
    """A folder that is full or has been cleared only makes the others' figures late. Every call may block."""

    def __init__(self, folder: Path) -> None:
        self._own = folder / f"figures-{uuid.uuid4().hex}.json"
        self._latest: dict[Path, list[Series]] = {}
        """Each worker's figures as last seen. Those of a worker that has died stay in the sums."""
        self._is_written = False

    def publish(self, series: list[Series]) -> None:
        if self._is_written and series == self._latest[self._own] and self._own.exists():
            return
        self._latest[self._own], self._is_written = series, False
        with contextlib.suppress(OSError):
            self._own.parent.mkdir(mode=0o700, exist_ok=True)
            draft = self._own.with_suffix(".draft")
            draft.write_bytes(_SNAPSHOT.dump_json(series))
            draft.replace(self._own)
            self._is_written = True

    def gather(self) -> list[Series]:
        """What every worker last published, this one too, so that no sum falls when another worker is asked."""
        with contextlib.suppress(OSError):
            for file in set(self._own.parent.glob("figures-*.json")) - {self._own}:
                with contextlib.suppress(OSError, ValidationError):
                    self._latest[file] = _SNAPSHOT.validate_json(file.read_bytes())
        return [series for snapshot in list(self._latest.values()) for series in snapshot]
