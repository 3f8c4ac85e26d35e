"""A data root in a local folder. Links are followed only as long as they stay within it."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from models.errors import InvalidInputError, quote
from service.datasets.root import Found, is_data, is_hidden, no_such_source
from service.errors import UnavailableError

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


class FolderRoot:
    def __init__(self, folder: str) -> None:
        self._root = Path(os.path.realpath(Path(folder).expanduser()))
        if not self._root.is_dir():
            raise UnavailableError("data_root_missing", "ODDSMITH_DATA_ROOT names no folder on this server.")

    def walk(self, source: PurePosixPath) -> Iterator[Found]:
        seen: set[Path] = set()
        waiting = [source]
        while waiting:
            name = waiting.pop()
            try:
                path = self._resolve(name)
                if path in seen:  # A second way to the same rows, or a loop.
                    continue
                status = path.stat()
                if stat.S_ISDIR(status.st_mode):
                    seen.add(path)
                    entries = [entry.name for entry in path.iterdir() if not is_hidden(PurePosixPath(entry.name))]
                    waiting += [name / entry for entry in sorted(entries, reverse=True)]
                elif stat.S_ISREG(status.st_mode) and (
                    name == source or is_data(name.relative_to(source), status.st_size)
                ):
                    seen.add(path)
                    yield Found(name, str(path), status.st_size, str(status.st_mtime_ns))
            except OSError as error:
                if error.errno in _ABSENT:
                    raise no_such_source(name) from None
                raise InvalidInputError("unreadable_file", f"The server may not read {quote(str(name))}.") from None

    def tail(self, file: Found, length: int) -> bytes:
        with Path(file.address).open("rb") as opened:
            opened.seek(-length, io.SEEK_END)
            return opened.read(length)

    def _resolve(self, name: PurePosixPath) -> Path:
        """The answer is the same whether or not a link's target outside exists."""
        path = Path(os.path.realpath(self._root / name))
        # At a loop of links `realpath` leaves the rest unresolved, which a second round shows.
        if not path.is_relative_to(self._root) or os.path.realpath(path) != str(path):
            detail = f"{quote(str(name))} is a link that leads out of the data root. Put the files within it."
            raise InvalidInputError("invalid_source", detail)
        return path
