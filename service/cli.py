"""The `oddsmith` command."""

import argparse
import contextlib
import os
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from service.settings import Settings

_ANSWER_SECONDS = 4  # After the drain, for clients to be told that their fits were stopped.


def main() -> None:
    parser = argparse.ArgumentParser(prog="oddsmith", epilog="Every setting is also an ODDSMITH_* variable.")
    parser.add_argument("--version", action="version", version=version("oddsmith"))
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="run the service")
    serve.add_argument("--host", help="the address to listen on (127.0.0.1)")
    serve.add_argument("--port", help="the port to listen on (8000)")
    serve.add_argument("--workers", help="the number of serving processes (1)")
    key = commands.add_parser("key", help="print the API key that the server made for itself")
    for command in (serve, key):
        command.add_argument("--registry", help="a folder or s3://bucket/prefix (your data directory)")
    options = vars(parser.parse_args())
    action = {"serve": _serve, "key": _show_key}[options.pop("command")]

    # Workers and their children read the environment, and numpy reads these before it starts any threads.
    os.environ.update({f"ODDSMITH_{name.upper()}": value for name, value in options.items() if value})
    os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

    from pydantic import ValidationError

    from models.errors import OddsmithError
    from service.settings import Settings

    try:
        action(Settings())
    except ValidationError as error:
        sys.exit("\n".join(f"ODDSMITH_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()))
    except (OddsmithError, OSError) as error:
        sys.exit(f"oddsmith: {error}")


def _serve(settings: "Settings") -> None:
    import uvicorn
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    from service.http.access import ensure_key
    from service.monitoring import logs
    from service.registry.store import open_store
    from service.work.scratch import SHARED_FOLDER, claimed_folder

    logs.configure(settings.log_level)
    store = open_store(settings.registry)
    store.check()
    key, is_new = ensure_key(settings, store)
    if key:
        os.environ["ODDSMITH_API_KEY"] = key
        shown = f"Its API key, shown only this once: {key}" if is_new else "`oddsmith key` prints its API key."
        print(f"This server needs `Authorization: Bearer <key>`. {shown}", flush=True)
    with contextlib.ExitStack() as stack:
        if settings.workers > 1:
            os.environ[SHARED_FOLDER] = str(stack.enter_context(claimed_folder()))
        config = uvicorn.Config(
            "service.app:create_server_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            loop="uvloop",
            http="service.http.connection:Connection",
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            timeout_worker_healthcheck=30,  # On a busy machine, a worker that is starting misses the usual 5.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=settings.drain_seconds + _ANSWER_SECONDS,
        )
        if settings.workers > 1:
            supervisor = Multiprocess(config, [config.bind_socket()])
            supervisor.run()
            has_failed = any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes)
        else:
            server = uvicorn.Server(config)
            with contextlib.suppress(KeyboardInterrupt):
                server.run()
            has_failed = not server.started
    if has_failed:  # `uvicorn.run` would end with status 0 when its supervisor gives up, and nothing would restart it.
        sys.exit("oddsmith: a serving process could not start. The log above says why.")


def _show_key(settings: "Settings") -> None:
    from service.http.access import stored_key
    from service.registry.store import open_store

    key = stored_key(open_store(settings.registry))
    if key is None:
        sys.exit("oddsmith: this registry has no key of its own. One is made only when a server needs it.")
    print(key)
