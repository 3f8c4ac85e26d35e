"""What the entries of one name's log add up to."""

import functools
from dataclasses import dataclass, field, replace

from models.errors import listing, quote
from service.errors import DamagedError, NotFoundError
from service.registry.entries import Entry, Version
from service.schemas.models import Event


def entry_key(key: str, number: int) -> str:
    return f"models/{key}/log/{number:08}.json"


@dataclass(frozen=True)
class History:
    key: str
    entries: int = 0
    versions: dict[int, Version] = field(default_factory=dict)
    live: int | None = None
    held: bool = False
    """Whether a rollback holds."""
    last_number: int = 0
    erased: frozenset[str] = frozenset()
    """The files of deleted versions."""
    damaged: bool = False
    lost: frozenset[int] = frozenset()
    """The numbers that damaged entries may have given out."""
    events: tuple[Event, ...] = ()
    """Oldest first."""

    @functools.cached_property
    def next_entry(self) -> str:
        return entry_key(self.key, self.entries + 1)

    @property
    def exists(self) -> bool:
        return bool(self.versions or self.lost)

    def get(self, number: int | None) -> Version | None:
        """A version by its number, or the live one."""
        return self.versions.get((self.live or 0) if number is None else number)

    def find(self, number: int | None) -> Version:
        """As `get`, but an error says why there is none."""
        if found := self.get(number):
            return found
        if not self.exists:
            raise NotFoundError("model_not_found", f"There is no model {quote(self.key)}.")
        known = f"Its versions are {listing(sorted(self.versions)[-12:]) or 'none'}."
        if number is None or number in self.lost:
            detail = f"An entry in the log of {quote(self.key)} is damaged. {known} Promote one, or restore a backup."
            raise DamagedError("damaged_log", detail)
        raise NotFoundError("version_not_found", f"{quote(self.key)} has no version {quote(number)}. {known}")

    def after(self, entry: Entry | None) -> "History":
        """This history with one more entry. None stands for one that is damaged."""
        if entry is None:  # It may have given out a number, or made another version live.
            last = self.last_number + 1
            lost = self.lost | {last}
            return replace(self, entries=self.entries + 1, live=None, last_number=last, damaged=True, lost=lost)
        history = replace(
            self, entries=self.entries + 1, live=entry.live, held=entry.held, events=(*self.events, *_events(entry))
        )
        if entry.add:
            return history._with(entry.add)
        return history._without(set(entry.delete)) if entry.delete else history

    def _with(self, version: Version) -> "History":
        return replace(
            self,
            versions=self.versions | {version.number: version},
            last_number=max(self.last_number, version.number),
            lost=self.lost - {version.number},
        )

    def _without(self, numbers: set[int]) -> "History":
        return replace(
            self,
            versions={number: version for number, version in self.versions.items() if number not in numbers},
            erased=self.erased | {self.versions[number].saved.file for number in numbers & self.versions.keys()},
            lost=self.lost - numbers,
        )


def _events(entry: Entry) -> list[Event]:
    if entry.add:
        return [Event(event="added", version=entry.add.number, time=entry.add.created, live=entry.live)]
    if entry.delete or entry.live is None:
        return [Event(event="deleted", version=number, time=entry.time, live=entry.live) for number in entry.delete]
    return [Event(event="promoted", version=entry.live, time=entry.time, live=entry.live)]
