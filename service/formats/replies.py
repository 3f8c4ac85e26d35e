"""An answer, ready to be sent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from service.formats.json_text import dumps

JSON = "application/json"
CSV = "text/csv"
TEXT = "text/plain"
ARROW = "application/vnd.apache.arrow.stream"
_IN_MEMORY_BYTES = 1_000_000


@dataclass(slots=True)
class Reply:
    body: bytes | Path
    status: int = 200
    media_type: str = JSON
    headers: dict[str, str] | None = None

    @classmethod
    def of(cls, value: Any, status: int = 200, headers: dict[str, str] | None = None) -> "Reply":
        return cls(dumps(value), status, headers=headers)

    def taken_in(self) -> "Reply":
        """Move a small body out of its scratch file, as streaming it would take longer than sending it."""
        if isinstance(self.body, Path) and self.body.stat().st_size <= _IN_MEMORY_BYTES:
            self.body = self.body.read_bytes()
        return self

    def set_aside(self, folder: Path | None) -> "Reply":
        """Move a large body to a scratch file, from which the serving process streams it."""
        if folder and isinstance(self.body, bytes) and len(self.body) > _IN_MEMORY_BYTES:
            (folder / "reply").write_bytes(self.body)
            self.body = folder / "reply"
        return self
