"""`oddsmith serve`, with the faults of `faults.py` in it and in its children, started again whenever it is killed."""

import os
import signal
import sys

import faults

from service import cli
from service.work import pool

pool._START = f"import faults; faults.install(); {pool._START}"  # Workers import this file too.


def restart_when_killed():
    import service.app  # noqa: F401  Loaded once, so that each restart is quick.

    while server := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.kill(server, signal.SIGTERM))
        if os.waitstatus_to_exitcode(os.waitpid(server, 0)[1]) != -signal.SIGKILL:
            sys.exit()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


if __name__ == "__main__":
    if "restart" in sys.argv:
        sys.argv.remove("restart")
        restart_when_killed()
    faults.install()
    cli.main()
