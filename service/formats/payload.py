"""A request's body, as it was received."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(slots=True)
class Payload:
    size: int
    body: bytes | None = None
    file: Path | None = None
    """A large body, or a form's `data`."""
    form: dict[str, list[bytes]] | None = None
    """A form's other fields."""

    def read(self) -> bytes:
        return self.file.read_bytes() if self.file else self.body or b""

    def digest(self) -> str:
        """The same for the same request, whatever boundary its form was sent with."""
        digest = hashlib.sha256(self.body or repr(sorted((self.form or {}).items())).encode())
        if self.file:
            with self.file.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()
