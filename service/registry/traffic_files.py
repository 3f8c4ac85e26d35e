"""The counts of scored rows in the store, where those of all workers and replicas add up.

Under `traffic/<name>/<the version's file>/`:

    hour-<hour>-<worker>.json   one worker's counts in one hour, which it rewrites as they grow
    day-<day>.json              a past day's hours, merged; from then on that day's other files are passed over
    verdict.json                the features that have drifted, for the list of models

Hours and days are counted from 1970, in UTC. Every call may block.
"""

import re
import time
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from models.arrays import Ints
from service.registry.entries import Version
from service.registry.store import Store

ROOT = "traffic"
KEPT_DAYS = 30
VERDICT_HOURS = 24
LATE_HOURS = 2
"""For how long after an hour has ended its counts may still be written."""
_SETTLED_HOURS = LATE_HOURS + 1  # One more, for clocks that differ.
_FILE = re.compile(r"/(hour|day)-([0-9]+)[^/]*\.json$")


class _Hours(BaseModel):
    counts: dict[int, list[int]]
    """By hour, line after line."""


class _Verdict(BaseModel):
    hour: int
    drifted: list[str]


class _File(NamedTuple):
    key: str
    is_day: bool
    hours: range
    written: float

    @property
    def day(self) -> int:
        return self.hours.start // 24


def this_hour() -> int:
    return int(time.time() // 3_600)


def folder_of(file: str) -> str:
    """The folder for the version that has this file. Numbers would not do: a restored registry repeats them."""
    path = PurePosixPath(file)
    return f"{ROOT}/{path.parent.parent.name}/{path.stem}"


class TrafficFiles:
    """One version's counts."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._settled: dict[_File, dict[int, Ints]] = {}
        """The recent files that can no longer change, so that each is read once."""

    @classmethod
    def of(cls, store: Store, version: Version) -> "TrafficFiles":
        return cls(store, folder_of(version.saved.file))

    def write(self, worker: str, hour: int, counts: Ints) -> None:
        self._store.replace(f"{self._folder}/hour-{hour}-{worker}.json", _encoded({hour: counts}))

    def add_up(self, first_hour: int, total: Ints) -> Ints:
        """Add all counts from `first_hour` on to `total`."""
        files = self._files()
        merged_days = {file.day for file in files if file.is_day}
        wanted = [file for file in files if file.hours.stop > first_hour and file.is_day == (file.day in merged_days)]
        self._settled = {file: self._settled[file] for file in files if file in self._settled}
        for file in wanted:
            hours = self._settled.get(file) or self._read(file)
            if this_hour() - VERDICT_HOURS < file.hours.stop < this_hour():
                self._settled[file] = hours
            for hour, counts in hours.items():
                if hour >= first_hour and counts.size == total.size:
                    total += counts.reshape(total.shape)
        return total

    def write_verdict(self, drifted: list[str]) -> None:
        verdict = _Verdict(hour=this_hour(), drifted=drifted)
        self._store.replace(f"{self._folder}/verdict.json", verdict.model_dump_json().encode())

    def verdict(self) -> list[str] | None:
        """The features that had drifted when rows were last scored; None if that was over a day ago."""
        try:
            verdict = _Verdict.model_validate_json(self._store.read(f"{self._folder}/verdict.json") or b"")
        except (ValidationError, OSError):
            return None
        return verdict.drifted if verdict.hour >= this_hour() - VERDICT_HOURS else None

    def tidy(self) -> None:
        """Merge each past day into one file, and erase the days that are no longer kept."""
        days: dict[int, list[_File]] = defaultdict(list)
        for file in self._files():
            days[file.day].append(file)
        for day, files in days.items():
            hours_since_end = this_hour() - 24 * (day + 1)
            if hours_since_end >= 24 * KEPT_DAYS:
                for file in files:
                    self._store.delete(file.key)
            elif hours_since_end >= _SETTLED_HOURS:
                self._merge(day, files)

    def _merge(self, day: int, files: list[_File]) -> None:
        """Of workers that merge at once, the first to write wins. It read every part, as none goes before that."""
        parts = [file for file in files if not file.is_day]
        if len(parts) == len(files):
            merged: dict[int, Ints] = {}
            for part in parts:
                for hour, counts in self._read(part).items():
                    merged[hour] = merged.get(hour, 0) + counts
            self._store.create(f"{self._folder}/day-{day}.json", _encoded(merged))
        for part in parts:
            self._store.delete(part.key)

    def _files(self) -> list[_File]:
        files = []
        for key, written in self._store.files(self._folder).items():
            if found := _FILE.search(key):
                span, number = 24 if found[1] == "day" else 1, int(found[2])
                files.append(_File(key, found[1] == "day", range(span * number, span * (number + 1)), written))
        return files

    def _read(self, file: _File) -> dict[int, Ints]:
        try:
            stored = _Hours.model_validate_json(self._store.read(file.key) or b"")
        except ValidationError:  # Counts are not flushed, so a power cut may leave part of a file.
            return {}
        return {hour: np.array(counts, np.int64) for hour, counts in stored.counts.items()}


def _encoded(hours: dict[int, Ints]) -> bytes:
    return _Hours(counts={hour: counts.ravel().tolist() for hour, counts in hours.items()}).model_dump_json().encode()
