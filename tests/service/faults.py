"""Faults that a test injects into a real server from outside, steered through files in a folder of its own."""

import contextlib
import errno
import io
import json
import os
import signal
import threading
import time
from pathlib import Path

VARIABLE = "TEST_FAULTS_FOLDER"


class Faults:
    def __init__(self, folder):
        self.folder = Path(folder)
        self._plan, self._hold, self._held = self.folder / "plan", self.folder / "hold", self.folder / "held"
        self._held.mkdir(parents=True, exist_ok=True)

    @contextlib.contextmanager
    def at_step(self, how, step):
        """`kill` the writer, or make the disk `full`, at this step. Yields a list that then holds the steps hit."""
        hit = []
        self._write_plan({"how": how, "left": step, "hit": []})
        try:
            yield hit
        finally:
            hit += json.loads(self._plan.read_text())["hit"]
            self._plan.unlink()

    def hold_fits(self):
        """From now on each fit stops as it reaches the stage `fitting`."""
        for earlier in self._held.iterdir():
            earlier.unlink()
        self._hold.touch()

    def release_fits(self):
        self._hold.unlink(missing_ok=True)

    def held(self):
        """The processes whose fits have been held."""
        return [int(path.name) for path in self._held.iterdir()]

    def wait_if_held(self):
        if self._hold.exists():
            (self._held / str(os.getpid())).touch()
        while self._hold.exists():
            time.sleep(0.02)

    def _write_plan(self, plan):
        """All at once, as other threads and processes read it."""
        draft = self.folder / f"plan-{os.getpid()}-{threading.get_ident()}"
        draft.write_text(json.dumps(plan))
        draft.rename(self._plan)

    def step(self, name):
        try:
            plan = json.loads(self._plan.read_text())
        except FileNotFoundError:
            return
        if plan["how"] == "full" and name == "unlink":
            return
        strikes = plan["left"] == 0 or (plan["left"] < 0 and plan["how"] == "full")
        if plan["left"] >= 0:
            self._write_plan(plan | {"left": plan["left"] - 1, "hit": [name] if strikes else []})
        if strikes and plan["how"] == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif strikes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def install():
    from service.registry import disk
    from service.registry.registry import Registry
    from service.work.child import Parent

    faults, registry, report = Faults(os.environ[VARIABLE]), os.environ["ODDSMITH_REGISTRY"], Parent.progress

    sweep, sweepers = Registry.sweep, set()

    def sweep_unharmed(*arguments):
        """A restarted server sweeps beside the write under test, and must not use up its steps."""
        sweepers.add(threading.get_ident())
        try:
            sweep(*arguments)
        finally:
            sweepers.remove(threading.get_ident())

    def as_a_step(name, call):
        def step(target, *arguments, **options):
            if (name == "fsync" or str(target).startswith(registry)) and threading.get_ident() not in sweepers:
                faults.step(name)
            return call(target, *arguments, **options)

        return step

    class TornFile(io.FileIO):
        def write(self, data):
            super().write(data[: len(data) // 2])
            faults.step("write")
            super().write(data[len(data) // 2 :])

    def progress(parent, stage, share):
        report(parent, stage, share)
        if stage == "fitting":
            faults.wait_if_held()

    for name in ("mkdir", "open", "fsync", "link", "replace", "unlink"):
        setattr(os, name, as_a_step(name, getattr(os, name)))
    disk.open, Parent.progress, Registry.sweep = TornFile, progress, sweep_unharmed
