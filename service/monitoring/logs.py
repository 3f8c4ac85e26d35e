"""Logs as one JSON object a line. Only fields that the code names are written: never a key, never data."""

import logging
import sys
import warnings
from datetime import UTC, datetime
from typing import Any

import orjson

log = logging.getLogger("oddsmith")

_TRUSTED = ("oddsmith", "uvicorn.error")
"""Any other library's message may quote data, so only its place is written."""


def event(level: int, name: str, **fields: Any) -> None:
    log.log(level, name, extra={"fields": fields})


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {"time": timestamp(record.created), "level": record.levelname.lower()}
        if record.name in _TRUSTED:
            line |= {"event": record.getMessage(), "pid": record.process}
        else:
            line |= {"event": "library_message", "pid": record.process, "at": f"{record.pathname}:{record.lineno}"}
        if record.exc_info and record.exc_info[0]:
            line["type"] = record.exc_info[0].__name__
        return orjson.dumps(line | getattr(record, "fields", {}), default=str).decode()


def _show_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, file: Any = None, line: Any = None
) -> None:
    event(logging.WARNING, "library_message", type=category.__name__, at=f"{filename}:{lineno}")


def configure(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    warnings.showwarning = _show_warning
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # A bad form is the client's to hear of.
    for name in _TRUSTED:
        logging.getLogger(name).setLevel(level.upper())
