"""A real Dask scheduler and workers on loopback, for tests and benchmarks."""

import os
import subprocess
import sys
from pathlib import Path

from tests.servers import free_port, wait_until

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Workers have one thread each and no nanny, so one that is killed stays dead."""

    def __init__(self, folder, workers=2, memory="2GB"):
        self.folder, self.port, self.processes = Path(folder), free_port(), []
        self.address = f"tcp://127.0.0.1:{self.port}"
        self._count, self._memory = workers, memory

    def __enter__(self):
        from distributed import Client

        try:
            self.scheduler = self._start("dask_scheduler", "--port", str(self.port))
            self.workers = [self.add_worker() for _ in range(self._count)]
            self.client = Client(self.address, timeout=60, set_as_default=False)
            wait_until(lambda: len(self.client.nthreads()) == self._count, 60)
        except BaseException:
            self._kill()
            raise
        return self

    def __exit__(self, *error):
        try:
            self.client.close(timeout=5)
        finally:
            self._kill()

    def add_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", self._memory]
        return self._start("dask_worker", self.address, *options, "--local-directory", str(self.folder))

    def tasks(self):
        """The state of each task that the scheduler knows."""
        return self.client.run_on_scheduler(
            lambda dask_scheduler: {key: task.state for key, task in dask_scheduler.tasks.items()}
        )

    def _start(self, module, *options):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *options, *_LOOPBACK]
        # What Dask's nanny would set.
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        with (self.folder / "dask.log").open("ab") as log:
            self.processes.append(subprocess.Popen(command, env=env, stdout=log, stderr=log))
        return self.processes[-1]

    def _kill(self):
        for process in self.processes:
            process.kill()
            process.wait()
