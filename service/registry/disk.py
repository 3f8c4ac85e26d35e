"""A store in a local folder. A file is written under another name, flushed, and only then linked in."""

import contextlib
import errno
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from models.errors import InvalidInputError

UNFINISHED = "tmp"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


class DiskStore:
    local = True

    def __init__(self, folder: str) -> None:
        self._root = Path(folder).expanduser().absolute()
        self._prefix = f"{self._root}/"

    def check(self) -> None:
        self._make_folder(self._root / UNFINISHED)
        key = f"{UNFINISHED}/{uuid.uuid4().hex}"
        try:
            self.create(key, b"")
            self.delete(key)
        except OSError as error:  # A registry that is only full or read-only can still be scored from.
            if error.errno in _NO_HARD_LINKS:
                detail = (
                    "The registry's folder is on a file system without hard links, so no version could be stored"
                    " safely. Use a folder on another disk or volume, or s3://bucket/prefix."
                )
                raise InvalidInputError("invalid_registry", detail) from None

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        return os.access(self._prefix + key, os.F_OK)

    def create(self, key: str, data: bytes | memoryview) -> bool:
        path = self._root / key
        with self._written(path, data, durable=True) as draft:
            try:
                os.link(draft, path)
            except FileExistsError:
                return False
        _flush_folder(path.parent)
        return True

    def replace(self, key: str, data: bytes) -> None:
        with self._written(self._root / key, data, durable=False) as draft:
            draft.replace(self._root / key)

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, prefix: str) -> None:
        shutil.rmtree(self._root / prefix, ignore_errors=True)

    def folders(self, prefix: str) -> list[str]:
        return [path.name for path in (self._root / prefix).glob("*") if path.is_dir()]

    def files(self, prefix: str, after: str = "") -> dict[str, float]:
        found = {}
        for path in (self._root / prefix).glob("*"):
            key = f"{prefix}/{path.name}"
            with contextlib.suppress(FileNotFoundError):
                if key > after and path.is_file():
                    found[key] = path.stat().st_mtime
        return found

    @contextlib.contextmanager
    def _written(self, path: Path, data: bytes | memoryview, *, durable: bool) -> Iterator[Path]:
        draft = self._root / UNFINISHED / uuid.uuid4().hex
        self._make_folder(draft.parent)
        self._make_folder(path.parent)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
                file.flush()
                if durable:
                    _flush(file.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _flush_folder(folder.parent)


def _flush_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is flushed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's own cache. F_FULLFSYNC does not, where a file system has it."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)
