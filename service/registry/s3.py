"""A store under a prefix of an S3 bucket. Its endpoint, region and keys come from the AWS_* variables."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta

from models.errors import InvalidInputError
from service.errors import UnavailableError
from service.registry.disk import UNFINISHED

try:
    from obstore import exceptions, store
except ImportError:
    raise UnavailableError("extra_missing", "S3 needs an extra: pip install 'oddsmith[s3]'.") from None

RETRIES = 3
RETRY_SECONDS = 2
_SILENT_SECONDS = 3
_TRANSFER_SECONDS = 600
_SMALL_BYTES = 250_000
_TURN_SECONDS = 0.25


def connect(place: str, *, patient: bool = False) -> store.S3Store:
    """A client for s3://bucket/prefix. Unless it is `patient`, it gives up on a server that is silent."""
    bucket, _, prefix = place.removeprefix("s3://").partition("/")
    options: store.ClientConfig = {
        "allow_http": True,  # Only an endpoint that is itself given as http:// is reached so.
        "connect_timeout": timedelta(seconds=_SILENT_SECONDS),
        "read_timeout": timedelta(seconds=_TRANSFER_SECONDS if patient else _SILENT_SECONDS),
        "timeout": timedelta(seconds=_TRANSFER_SECONDS),
    }
    retries: store.RetryConfig = {"max_retries": RETRIES, "retry_timeout": timedelta(seconds=RETRY_SECONDS)}
    with contextlib.suppress(exceptions.BaseError, ValueError):
        if bucket:
            return store.S3Store(bucket, prefix=prefix.strip("/") or None, client_options=options, retry_config=retries)
    raise UnavailableError("invalid_store", "Write an S3 place as s3://bucket/prefix, and check the AWS_* variables.")


@contextlib.contextmanager
def reaching(what: str) -> Iterator[None]:
    """Turn obstore's failures into ours, without their text, which holds addresses and may hold keys."""
    try:
        yield
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        detail = f"{what} refused access. Check the AWS_* keys, and what they may do in the bucket."
        raise UnavailableError("store_refused", detail) from None
    except (exceptions.BaseError, OSError):
        raise unreachable(what) from None


def unreachable(what: str) -> UnavailableError:
    detail = f"{what} cannot be reached. Try again; if it lasts, check that its bucket exists, and the AWS_* variables."
    return UnavailableError("store_unavailable", detail)


class S3Store:
    local = False

    def __init__(self, place: str) -> None:
        self._place, self._bucket = place, connect(place)
        self._silent = False
        self._turn = threading.Lock()

    def check(self) -> None:
        key = f"{UNFINISHED}/{uuid.uuid4().hex}"
        written = self.read(key), self.create(key, b"first"), self.create(key, b"second"), self.read(key)
        self.delete(key)
        if written != (None, True, False, b"first"):
            detail = (
                "This S3 server ignores conditional writes (If-None-Match), so replicas would overwrite"
                " each other's versions. Upgrade it, or keep the registry in a folder."
            )
            raise InvalidInputError("invalid_registry", detail)

    def read(self, key: str) -> bytes | None:
        with self._call(), contextlib.suppress(FileNotFoundError):
            return bytes(self._bucket.get(key).bytes())
        return None

    def exists(self, key: str) -> bool:
        with self._call(), contextlib.suppress(FileNotFoundError):
            return bool(self._bucket.head(key))
        return False

    def create(self, key: str, data: bytes | memoryview) -> bool:
        with self._call(), contextlib.suppress(exceptions.AlreadyExistsError):
            self._writer(data).put(key, data, mode="create", use_multipart=False)
            return True
        return False

    def replace(self, key: str, data: bytes) -> None:
        with self._call():
            self._writer(data).put(key, data, use_multipart=False)

    def delete(self, key: str) -> None:
        with self._call(), contextlib.suppress(FileNotFoundError):
            self._bucket.delete(key)

    def folders(self, prefix: str) -> list[str]:
        with self._call():
            return [path.rpartition("/")[2] for path in self._bucket.list_with_delimiter(prefix)["common_prefixes"]]

    def files(self, prefix: str) -> dict[str, float]:
        with self._call():
            found = self._bucket.list_with_delimiter(prefix)["objects"]
        return {file["path"]: file["last_modified"].timestamp() for file in found}

    def _writer(self, data: bytes | memoryview) -> store.S3Store:
        """A server is silent for as long as an upload takes."""
        return self._bucket if len(data) <= _SMALL_BYTES else connect(self._place, patient=True)

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        """While the server is silent only one call at a time waits for it, so that threads stay free for scoring."""
        what = "The registry's store"
        with contextlib.ExitStack() as stack:
            if self._silent:
                if self._turn.acquire(timeout=_TURN_SECONDS):
                    stack.callback(self._turn.release)
                elif self._silent:
                    raise unreachable(what)
            started = time.monotonic()
            try:
                with reaching(what):
                    yield
            except UnavailableError:
                self._silent = time.monotonic() - started > RETRY_SECONDS
                raise
            self._silent = False
