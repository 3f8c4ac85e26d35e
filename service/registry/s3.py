"""A store under a prefix of an S3 bucket. Its endpoint, region and keys come from the AWS_* variables."""

import contextlib
import itertools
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

_STORE = "The registry's store"
RETRIES = 3
RETRY_SECONDS = 2
_SILENT_SECONDS = 3
_TRANSFER_SECONDS = 600
_SMALL_BYTES = 250_000
_TURN_SECONDS = 0.25

WRITE_SECONDS = 15
"""A write that commits something is tried for this long, and at least `_LEAST_WRITES` times however slow each is."""
_LEAST_WRITES = 3
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1


def connect(place: str, *, patient: bool = False, retries: int = RETRIES) -> store.S3Store:
    """A client for s3://bucket/prefix. Unless it is `patient`, it gives up on a server that is silent."""
    bucket, _, prefix = place.removeprefix("s3://").partition("/")
    options: store.ClientConfig = {
        "allow_http": True,  # Only an endpoint that is itself given as http:// is reached so.
        "connect_timeout": timedelta(seconds=_SILENT_SECONDS),
        "read_timeout": timedelta(seconds=_TRANSFER_SECONDS if patient else _SILENT_SECONDS),
        "timeout": timedelta(seconds=_TRANSFER_SECONDS),
    }
    retry: store.RetryConfig = {"max_retries": retries, "retry_timeout": timedelta(seconds=RETRY_SECONDS)}
    with contextlib.suppress(exceptions.BaseError, ValueError):
        if bucket:
            return store.S3Store(bucket, prefix=prefix.strip("/") or None, client_options=options, retry_config=retry)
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
        self._one_try = connect(place, retries=0)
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
        """No failure says whether the write landed: it may have, and a conflict may only mean "try again".

        So after any failure the key is read back, and what is there decides.
        """
        deadline = time.monotonic() + WRITE_SECONDS
        for attempt in itertools.count(1):
            try:
                with self._call():
                    self._writer(data).put(key, data, mode="create", use_multipart=False)
            except UnavailableError as error:
                if error.code == "store_refused":
                    raise
            else:
                return True
            is_known_absent = False
            with contextlib.suppress(UnavailableError):
                if (found := self.read(key)) is not None:
                    return found == data
                is_known_absent = True
            if attempt >= _LEAST_WRITES and time.monotonic() > deadline:
                break
            time.sleep(min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS))
        if is_known_absent:
            raise unreachable(_STORE)
        detail = f"{_STORE} fell silent during a write, which may have landed. See whether it did before trying again."
        raise UnavailableError("write_unconfirmed", detail)

    def replace(self, key: str, data: bytes) -> None:
        with self._call():
            writer = self._bucket if len(data) <= _SMALL_BYTES else connect(self._place, patient=True)
            writer.put(key, data, use_multipart=False)

    def delete(self, key: str) -> None:
        with self._call(), contextlib.suppress(FileNotFoundError):
            self._bucket.delete(key)

    def delete_folder(self, prefix: str) -> None:
        for key in self.files(prefix):
            self.delete(key)

    def folders(self, prefix: str) -> list[str]:
        with self._call():
            return [path.rpartition("/")[2] for path in self._bucket.list_with_delimiter(prefix)["common_prefixes"]]

    def files(self, prefix: str, after: str = "") -> dict[str, float]:
        with self._call():
            found = self._bucket.list(prefix, offset=after or None).collect()
        directly_under = [file for file in found if file["path"].rpartition("/")[0] == prefix]
        return {file["path"]: file["last_modified"].timestamp() for file in directly_under}

    def _writer(self, data: bytes | memoryview) -> store.S3Store:
        """A server is silent for as long as an upload takes."""
        return self._one_try if len(data) <= _SMALL_BYTES else connect(self._place, patient=True, retries=0)

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        """While the server is silent only one call at a time waits for it, so that threads stay free for scoring."""
        with contextlib.ExitStack() as stack:
            if self._silent:
                if self._turn.acquire(timeout=_TURN_SECONDS):
                    stack.callback(self._turn.release)
                elif self._silent:
                    raise unreachable(_STORE)
            started = time.monotonic()
            try:
                with reaching(_STORE):
                    yield
            except UnavailableError:
                self._silent = time.monotonic() - started > RETRY_SECONDS
                raise
            self._silent = False
