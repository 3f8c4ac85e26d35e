"""How large Parquet and Arrow files are once unpacked. They record it, but polars does not pass it on."""

import io
import struct
from collections import Counter
from typing import Any, BinaryIO

_VALUE_BYTES = 8


def parquet_sizes(file: BinaryIO) -> tuple[int, Counter[str]]:
    """The rows, and the bytes of each column: its pages unpacked, or 8 a value if that is more."""
    rows, sizes, _ = parquet_layout(file)
    return rows, sizes


def parquet_layout(file: BinaryIO) -> tuple[int, Counter[str], list[int]]:
    """As `parquet_sizes`, with the rows of each row group."""
    file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, io.SEEK_END)
    footer = _Thrift(file.read(length)).fields()
    groups, sizes = [], Counter[str]()
    # The numbers are field ids in parquet.thrift.
    for group in footer.get(4, ()):
        groups.append(group[3])
        for chunk in group[1]:
            path, values, unpacked = (chunk[3][field] for field in (3, 5, 6))
            sizes[path[0].decode()] += max(unpacked, max(values, group[3]) * _VALUE_BYTES)
    return max(sum(groups), footer[3]), sizes, groups


class _Thrift:
    """Thrift's compact protocol, as far as a Parquet footer uses it."""

    def __init__(self, data: bytes) -> None:
        self._read = io.BytesIO(data).read

    def fields(self) -> dict[int, Any]:
        found, field = {}, 0
        while head := self._read(1)[0]:
            field = field + (head >> 4) if head >> 4 else self._value(4)
            found[field] = None if head & 15 <= 2 else self._value(head & 15)
        return found

    def _value(self, kind: int) -> Any:
        if kind <= 3:
            return self._read(1)[0]
        if kind <= 6:
            zigzag = self._varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind <= 8:
            return self._read(8 if kind == 7 else self._varint())
        if kind <= 10:
            head = self._read(1)[0]
            return [self._value(head & 15) for _ in range(self._varint() if head >> 4 == 15 else head >> 4)]
        return self.fields()

    def _varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._read(1)[0]
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("an endless integer")


def arrow_size(file: BinaryIO, has_footer: bool) -> tuple[int, int]:
    """The rows of an Arrow IPC file or stream, and its bytes: its buffers unpacked, or one a value."""
    end = file.seek(0, io.SEEK_END)
    if has_footer:
        file.seek(-10, io.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        file.seek(-10 - length, io.SEEK_END)
        footer = _Flat.root(_take(file, length, end))
        starts = [block[0] for field in (2, 3) for block in footer.structs(field, "<qqq")]
        batches = [_message(file, start, end) for start in starts]
    else:
        batches = [_message(file, 0, end)]
        while batches[-1][2] < end:
            batches.append(_message(file, batches[-1][2], end))
    return sum(batch[0] for batch in batches), sum(batch[1] for batch in batches)


def _message(file: BinaryIO, start: int, end: int) -> tuple[int, int, int]:
    """The rows and bytes of one message, and where the next starts. Field numbers are from Message.fbs."""
    file.seek(start)
    length = int.from_bytes(file.read(4), "little")
    if length == 0xFFFFFFFF:
        length = int.from_bytes(file.read(4), "little")
    if not length:
        return 0, 0, end
    message = _Flat.root(_take(file, length, end))
    body, body_length, kind = file.tell(), message.number(3), message.number(1, "<B")
    if body + body_length > end:
        raise ValueError("a body past the end")
    if kind not in (2, 3):
        return 0, 0, body + body_length
    batch = message.table(2) if kind == 3 else message.table(2).table(1)
    size = 0
    for offset, stored in batch.structs(2, "<QQ"):
        unpacked = 0
        if stored and batch.place(3):
            file.seek(body + offset)
            unpacked = int.from_bytes(file.read(8), "little", signed=True)
        size += max(stored, unpacked)
    values = sum(count for count, _ in batch.structs(1, "<QQ"))
    return batch.number(0) if kind == 3 else 0, max(size, values), body + body_length


def _take(file: BinaryIO, length: int, end: int) -> bytes:
    if file.tell() + length > end:
        raise ValueError("a message past the end")
    return file.read(length)


class _Flat:
    """One table of a FlatBuffer."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = pointer + self._at(pointer, "<I")

    @classmethod
    def root(cls, data: bytes) -> "_Flat":
        return cls(data, 0)

    def place(self, field: int) -> int:
        """Where a field is; 0 if it is absent."""
        fields = self._start - self._at(self._start, "<i")
        offset = self._at(fields + 4 + 2 * field, "<H") if 4 + 2 * field < self._at(fields, "<H") else 0
        return offset and self._start + offset

    def number(self, field: int, form: str = "<Q") -> int:
        return self._at(place, form) if (place := self.place(field)) else 0

    def table(self, field: int) -> "_Flat":
        return _Flat(self._data, self.place(field))

    def structs(self, field: int, form: str) -> list[tuple[int, ...]]:
        if not self.place(field):
            return []
        start, size = self.table(field)._start, struct.calcsize(form)
        return [struct.unpack_from(form, self._data, start + 4 + size * n) for n in range(self._at(start, "<I"))]

    def _at(self, place: int, form: str) -> int:
        return int(struct.unpack_from(form, self._data, place)[0])
