"""A data root under a prefix of an S3 bucket."""

import contextlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from service.datasets.root import Found, is_data
from service.registry.s3 import connect, reaching

if TYPE_CHECKING:
    from obstore import ObjectMeta

_WHAT = "The data root"


class BucketRoot:
    def __init__(self, place: str) -> None:
        self._place, self._bucket = place.rstrip("/"), connect(place)

    def walk(self, source: PurePosixPath) -> Iterator[Found]:
        with reaching(_WHAT):
            key = "/".join(source.parts)
            below = [self._found(meta) for page in self._bucket.list(key or None) for meta in page]
            if key and not below:
                with contextlib.suppress(FileNotFoundError):
                    return iter([self._found(self._bucket.head(key))])
        return (file for file in below if is_data(file.name.relative_to(source), file.size))

    def tail(self, file: Found, length: int) -> bytes:
        with reaching(_WHAT):
            return bytes(self._bucket.get_range(str(file.name), start=file.size - length, end=file.size))

    def _found(self, meta: "ObjectMeta") -> Found:
        return Found(PurePosixPath(meta["path"]), f"{self._place}/{meta['path']}", meta["size"], meta["e_tag"] or "")
