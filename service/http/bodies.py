"""Receiving a body within its limit: into memory if it is small, and otherwise onto the disk."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from pathlib import Path

from models.errors import LimitError, over_limit, quote, size_text
from service.errors import UnreadableError
from service.formats.payload import SMALL_BYTES, Payload
from service.http.calls import Call, DisconnectedError
from service.http.forms import receive_form
from service.work.scratch import Spool

_GZIP = 16 + zlib.MAX_WBITS  # How zlib is told to expect gzip's header and checksum.
_UNPACKED_AT_ONCE = 1_000_000


def is_form(headers: dict[bytes, bytes]) -> bool:
    """Any other body is JSON, whatever its Content-Type."""
    return headers.get(b"content-type", b"").lower().startswith(b"multipart/form-data")


async def receive_payload(call: Call) -> Payload:
    settings, as_form = call.services.settings, is_form(call.headers)
    limit = settings.max_upload if as_form else settings.max_body
    if int(call.headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit, as_form)
    chunks = _within(limit, as_form, _received(call))
    encoding = (call.header(b"content-encoding") or "identity").lower()
    if encoding in ("gzip", "x-gzip"):
        chunks = _within(limit, as_form, _unpacked(chunks))
    elif encoding != "identity":
        raise UnreadableError("content_encoding", f"A body packed with {quote(encoding)} is not read. Use gzip.")
    if as_form:
        return await receive_form(chunks, call.headers[b"content-type"], call.scratch, settings.max_body)
    spool = Spool(call.scratch, "data")
    async for chunk in chunks:
        spool.add(chunk)
        await spool.drain()
    body = await spool.finish(SMALL_BYTES)
    return Payload(spool.size, file=body) if isinstance(body, Path) else Payload(spool.size, body)


async def _received(call: Call) -> AsyncIterator[bytes]:
    more = True
    while more:
        message = await call.receive()
        if message["type"] == "http.disconnect":
            raise DisconnectedError
        more = message.get("more_body", False)
        yield message.get("body", b"")


async def _within(limit: int, as_form: bool, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise _too_large(limit, as_form)
        yield chunk


async def _unpacked(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A piece at a time, as a few packed bytes may stand for gigabytes."""
    unpacker = zlib.decompressobj(_GZIP)
    try:
        async for packed in chunks:
            while packed:
                if unpacker.eof:  # A gzip stream may have several members.
                    unpacker = zlib.decompressobj(_GZIP)
                yield unpacker.decompress(packed, _UNPACKED_AT_ONCE)
                packed = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
                await asyncio.sleep(0)
    except zlib.error:
        raise _not_gzip() from None
    if not unpacker.eof:
        raise _not_gzip()


def _not_gzip() -> UnreadableError:
    return UnreadableError("content_encoding", "The body is cut short, or is not the gzip that Content-Encoding says.")


def _too_large(limit: int, as_form: bool) -> LimitError:
    if as_form:
        return over_limit("The upload is too large", size_text(limit), "max_upload", "Send it in parts.")
    return over_limit("The body is too large", size_text(limit), "max_body", "Send it in parts, or as a file.")
