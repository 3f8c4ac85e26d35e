"""A numbered feed of the names whose logs have grown, so that one request tells a replica of any change.

Only a remote store has one. The logs are the truth; this says which of them to read. Every call may block.
"""

import itertools
import time
import uuid

from service.registry.store import Store

KEPT_SECONDS = 3_600
_FOLDER = "changes"


def announce(store: Store, key: str) -> None:
    notice = f"{key} {uuid.uuid4().hex}".encode()  # The random part lets the store tell this write from a rival's.
    for number in itertools.count(latest(store) + 1):
        if store.create(_notice_key(number), notice):
            return


def latest(store: Store) -> int:
    numbers = (key.removeprefix(f"{_FOLDER}/") for key in store.files(_FOLDER))
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def read(store: Store, number: int) -> str | None:
    """The name in a notice, if there is one of that number yet."""
    notice = store.read(_notice_key(number))
    return None if notice is None else notice.decode(errors="replace").partition(" ")[0]


def sweep(store: Store) -> None:
    """The last notice stays, so that numbers go on from it."""
    for key, written in sorted(store.files(_FOLDER).items())[:-1]:
        if written < time.time() - KEPT_SECONDS:
            store.delete(key)


def _notice_key(number: int) -> str:
    return f"{_FOLDER}/{number:012}"
