"""A multipart form's parts: `data` onto the disk, and the other fields into memory while they are small.

Starlette's form parser is not used. It spools to files without a name, which a child could read only from a second
copy of each upload, and it holds in memory any part that lacks a file name.
"""

from collections.abc import AsyncIterator
from pathlib import Path

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from models.errors import InvalidInputError, over_limit, quote, size_text
from service.errors import UnreadableError
from service.formats.payload import SMALL_BYTES, Payload
from service.work.scratch import Scratch, Spool

_MOST_PARTS = 5_000
_DISPOSITION = b"content-disposition"


async def receive_form(chunks: AsyncIterator[bytes], content_type: bytes, scratch: Scratch, max_body: int) -> Payload:
    form, size = _Form(scratch, max_body), 0
    try:
        parser = form.parser(parse_options_header(content_type)[1][b"boundary"])
        async for chunk in chunks:
            size += len(chunk)
            parser.write(chunk)
            await form.store()
    except (FormParserError, KeyError, ValueError):
        form.has_ended = False
    if not form.has_ended:
        raise UnreadableError("invalid_form", "The multipart body is cut short, or does not match its boundary.")
    return Payload(size, file=form.file, form=form.fields)


class _Form:
    def __init__(self, scratch: Scratch, max_body: int) -> None:
        self.fields: dict[str, list[bytes | Path]] = {}
        self.file: Path | None = None
        self.has_ended = False
        self._scratch, self._max_body = scratch, max_body
        self._parts = self._field_bytes = 0
        self._memory_left = SMALL_BYTES
        self._header, self._name = bytearray(), ""
        self._spool = Spool(scratch, "part-0")
        self._finished: list[tuple[str, Spool]] = []

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_bytes,
                "on_header_value": self._on_header_bytes,
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_part_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    async def store(self) -> None:
        """Write what the parser's callbacks, which cannot wait for the disk, have gathered."""
        for name, spool in self._finished:
            if name != "data":
                value = await spool.finish(self._memory_left)
                self._memory_left -= len(value) if isinstance(value, bytes) else 0
                self.fields.setdefault(name, []).append(value)
            elif self.file is None:
                self.file = await spool.to_file()
            else:
                raise InvalidInputError("invalid_request", "The form has 'data' twice. Send one file a request.")
        self._finished.clear()
        await self._spool.drain()

    def _on_header_bytes(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower().startswith(_DISPOSITION):
            options = parse_options_header(bytes(self._header[len(_DISPOSITION) :]))[1]
            self._name = options.get(b"name", b"").decode(errors="replace")
        self._header.clear()

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._name != "data":
            self._field_bytes += end - start
            if self._field_bytes > self._max_body:
                what, remedy = f"The form's field {quote(self._name)} is too large", "A file goes in the field 'data'."
                raise over_limit(what, size_text(self._max_body), "max_body", remedy)
        self._spool.add(memoryview(data)[start:end])

    def _on_part_end(self) -> None:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise UnreadableError("invalid_form", "The form has too many parts. Send a list as one JSON field.")
        self._finished.append((self._name, self._spool))
        self._name, self._spool = "", Spool(self._scratch, f"part-{self._parts}")

    def _on_end(self) -> None:
        self.has_ended = True
