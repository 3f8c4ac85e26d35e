"""A request's body, as it was received."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

SMALL_BYTES = 1_000_000
"""A body up to this size is kept in memory, and can be parsed in a few milliseconds."""


@dataclass(slots=True)
class Payload:
    size: int
    body: bytes | None = None
    file: Path | None = None
    """A large body, or a form's `data`."""
    form: dict[str, list[bytes | Path]] | None = None
    """A form's other fields. Large ones are files."""

    @property
    def parsed_size(self) -> int:
        """The bytes to be parsed before the request's fields are known: all but a form's `data`."""
        if self.form is None:
            return self.size
        values = [value for values in self.form.values() for value in values]
        return sum(value.stat().st_size if isinstance(value, Path) else len(value) for value in values)

    def read(self) -> bytes:
        return self.file.read_bytes() if self.file else self.body or b""

    def digest(self) -> str:
        """The same for the same request, whatever boundary its form was sent with."""
        fields = sorted((name, list(map(contents, values))) for name, values in (self.form or {}).items())
        digest = hashlib.sha256(self.body or repr(fields).encode())
        if self.file:
            with self.file.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


def contents(value: bytes | Path) -> bytes:
    return value.read_bytes() if isinstance(value, Path) else value
