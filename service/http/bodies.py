"""Receiving a body within its limit: into memory if it is small JSON, and otherwise onto the disk."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from models.errors import InvalidInputError, LimitError, over_limit, size_text
from service.errors import UnreadableError
from service.formats.payload import Payload
from service.http.calls import Call, DisconnectedError
from service.settings import Settings

SMALL_BYTES = 1_000_000
_WRITE_BYTES = 4_000_000
_MOST_PARTS = 5_000


def body_limit(headers: dict[bytes, bytes], settings: Settings) -> tuple[int, bool]:
    """The most bytes that a body may have, and whether it is a form. Any other is JSON, whatever its Content-Type."""
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise UnreadableError("content_encoding", "Compressed bodies are not read. Upload a gzip file as 'data'.")
    is_form = headers.get(b"content-type", b"")[:19].lower() == b"multipart/form-data"
    limit = settings.max_upload if is_form else settings.max_body
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit, is_form)
    return limit, is_form


async def receive_payload(call: Call) -> Payload:
    limit, is_form = body_limit(call.headers, call.services.settings)
    if is_form:
        return await _receive_form(call, _chunks(call, 0, limit, is_form))
    message = await call.receive()
    if message["type"] == "http.disconnect":
        raise DisconnectedError
    body = message.get("body", b"")
    if len(body) > limit:
        raise _too_large(limit, is_form)
    if not message.get("more_body") and len(body) <= SMALL_BYTES:
        return Payload(len(body), body)
    spool = _Spool(call)
    spool.add(body)
    if message.get("more_body"):
        async for chunk in _chunks(call, len(body), limit, is_form):
            spool.add(chunk)
            await spool.flush(above=_WRITE_BYTES)
    if spool.size <= SMALL_BYTES:
        return Payload(spool.size, b"".join(spool.pending))
    await spool.flush()
    return Payload(spool.size, file=spool.path)


async def _chunks(call: Call, size: int, limit: int, is_form: bool) -> AsyncIterator[bytes]:
    more = True
    while more:
        message = await call.receive()
        if message["type"] == "http.disconnect":
            raise DisconnectedError
        chunk, more = message.get("body", b""), message.get("more_body", False)
        size += len(chunk)
        if size > limit:
            raise _too_large(limit, is_form)
        yield chunk


def _too_large(limit: int, is_form: bool) -> LimitError:
    if is_form:
        return over_limit("The upload is too large", size_text(limit), "max_upload", "Send it in parts.")
    return over_limit("The body is too large", size_text(limit), "max_body", "Send it in parts, or as a file.")


class _Spool:
    """Bytes on their way to a scratch file, written off the event loop."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.pending: list[bytes | memoryview] = []
        self.size = self._written = 0

    @property
    def path(self) -> Path:
        return self._call.scratch.folder() / "data"

    def add(self, chunk: bytes | memoryview) -> None:
        self.pending.append(chunk)
        self.size += len(chunk)

    async def flush(self, above: int = -1) -> None:
        if self.size - self._written > above:
            chunks, self.pending, self._written = self.pending, [], self.size
            await asyncio.to_thread(_append, self.path, chunks)


def _append(path: Path, chunks: list[bytes | memoryview]) -> None:
    with path.open("ab") as file:
        file.writelines(chunks)


class _Form:
    """Sorts a multipart stream's parts: `data` to the spool, and the other fields into memory."""

    def __init__(self, spool: _Spool, most_bytes: int) -> None:
        self.fields: dict[str, list[bytes]] = {}
        self.has_data = self.ended = False
        self._spool, self._most_bytes, self._bytes, self._parts = spool, most_bytes, 0, 0
        self._header, self._name, self._value = bytearray(), "", bytearray()

    def callbacks(self) -> dict[str, Callable[..., None]]:
        return {
            "on_header_field": self._header_bytes,
            "on_header_value": self._header_bytes,
            "on_header_end": self._header_end,
            "on_part_data": self._part_data,
            "on_part_end": self._part_end,
            "on_end": lambda: setattr(self, "ended", True),
        }

    def _header_bytes(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _header_end(self) -> None:
        if self._header[:19].lower() == b"content-disposition":
            self._name = parse_options_header(bytes(self._header[19:]))[1].get(b"name", b"").decode(errors="replace")
            if self._name == "data" and self.has_data:
                raise InvalidInputError("invalid_request", "The form has 'data' twice. Send one file a request.")
            self.has_data |= self._name == "data"
        self._header.clear()

    def _part_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == "data":
            self._spool.add(memoryview(data)[start:end])
            return
        self._bytes += end - start
        if self._bytes > self._most_bytes:
            raise _too_large(self._most_bytes, is_form=False)
        self._value += data[start:end]

    def _part_end(self) -> None:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise UnreadableError("invalid_form", "The form has too many parts. Send a list as one JSON field.")
        if self._name != "data":
            self.fields.setdefault(self._name, []).append(bytes(self._value))
        self._name = ""
        self._value.clear()


async def _receive_form(call: Call, chunks: AsyncIterator[bytes]) -> Payload:
    spool = _Spool(call)
    form = _Form(spool, call.services.settings.max_body)
    size = 0
    try:
        boundary = parse_options_header(call.headers[b"content-type"])[1][b"boundary"]
        parser = MultipartParser(boundary, form.callbacks())  # type: ignore[arg-type]
        async for chunk in chunks:
            size += len(chunk)
            parser.write(chunk)
            await spool.flush(above=_WRITE_BYTES)
    except (FormParserError, KeyError, ValueError):
        form.ended = False
    if not form.ended:
        raise UnreadableError("invalid_form", "The multipart body is cut short, or does not match its boundary.")
    if form.has_data:
        await spool.flush()
    return Payload(size, file=spool.path if form.has_data else None, form=form.fields)
