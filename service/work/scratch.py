"""Folders for bodies and answers too large for memory. They go with their request, or at the next start."""

import asyncio
import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

SHARED_FOLDER = "_ODDSMITH_SHARED_FOLDER"
"""The variable that tells a server's workers of the folder that they share."""

_PREFIX = "oddsmith-run-"
_WRITE_BYTES = 4_000_000  # Each write is a trip to a thread.


@contextlib.contextmanager
def claimed_folder() -> Iterator[Path]:
    """A private folder, locked for as long as this process lives. Those of dead processes are removed."""
    for other in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if other.lstat().st_uid == os.getuid() and (lock := try_lock(other / "lock", create=False)):
                shutil.rmtree(other)
                os.close(lock)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    lock = try_lock(folder / "claiming")
    (folder / "claiming").rename(folder / "lock")  # Never seen unlocked under this name.
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock or 0)


def try_lock(path: Path, *, create: bool = True) -> int | None:
    """A descriptor that holds the file's lock until it is closed or its process dies; None if it is taken."""
    descriptor = os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


class Scratch:
    """One request's folder, made only if it is used."""

    __slots__ = ("_parent", "made")

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self.made: Path | None = None

    def folder(self) -> Path:
        if self.made is None:
            self._parent.mkdir(mode=0o700, exist_ok=True)  # Systems clear old temporary folders.
            self.made = Path(tempfile.mkdtemp(dir=self._parent))
        return self.made

    def hand_over(self) -> "Scratch":
        """Give the files to something that outlives the request."""
        heir = Scratch(self._parent)
        heir.made, self.made = self.made, None
        return heir

    async def remove(self) -> None:
        if self.made is not None:
            await asyncio.to_thread(shutil.rmtree, self.made, ignore_errors=True)


class Spool:
    """Bytes on their way to a scratch file, written off the event loop."""

    def __init__(self, scratch: Scratch, name: str) -> None:
        self._scratch, self._name = scratch, name
        self._pending: list[bytes | memoryview] = []
        self.size = self._written = 0

    def add(self, chunk: bytes | memoryview) -> None:
        self._pending.append(chunk)
        self.size += len(chunk)

    async def drain(self) -> None:
        """Write what has been added, if there is enough of it."""
        if self.size - self._written > _WRITE_BYTES:
            await self.to_file()

    async def finish(self, most_in_memory: int) -> bytes | Path:
        if self.size <= most_in_memory and not self._written:
            return b"".join(self._pending)
        return await self.to_file()

    async def to_file(self) -> Path:
        path = self._scratch.folder() / self._name
        chunks, self._pending, self._written = self._pending, [], self.size
        await asyncio.to_thread(_append, path, chunks)
        return path


def _append(path: Path, chunks: list[bytes | memoryview]) -> None:
    with path.open("ab") as file:
        file.writelines(chunks)
