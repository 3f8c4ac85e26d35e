"""Where a registry's files are kept."""

from typing import Protocol

from models.errors import InvalidInputError
from service.registry.disk import DiskStore


class Store(Protocol):
    """Files by keys such as `models/loans/log/000001.json`. No reader ever sees part of a file."""

    local: bool
    """Whether `exists` is quick enough to ask on every request."""

    def check(self) -> None:
        """Refuse, at start-up, a store that cannot keep these promises."""

    def read(self, key: str) -> bytes | None: ...

    def exists(self, key: str) -> bool: ...

    def create(self, key: str, data: bytes | memoryview) -> bool:
        """Write durably unless the key exists; say whether this call wrote it. Rivals must differ in `data`."""

    def replace(self, key: str, data: bytes) -> None:
        """Write whether or not the key exists. A crash may lose this."""

    def delete(self, key: str) -> None:
        """Remove a file if it is there."""

    def delete_folder(self, prefix: str) -> None:
        """Remove the files directly under `prefix`."""

    def folders(self, prefix: str) -> list[str]:
        """The names of the folders directly under `prefix`."""

    def files(self, prefix: str, after: str = "") -> dict[str, float]:
        """The keys directly under `prefix` that sort after `after`, with the times at which they were written."""


def open_store(place: str) -> Store:
    if place.startswith("s3://"):
        from service.registry.s3 import S3Store

        return S3Store(place)
    if "://" in place:
        raise InvalidInputError("invalid_registry", "The registry must be a folder or s3://bucket/prefix.")
    return DiskStore(place)
