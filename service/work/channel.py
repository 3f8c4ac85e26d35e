"""Messages between a serving process and its own child. Arrays travel beside the pickle, uncopied.

`multiprocessing.connection` would block the event loop, and even on a thread it copies a large model while it holds
the interpreter's lock, so that one-row scores would wait.
"""

import asyncio
import pickle
import socket
import struct
from collections.abc import Generator
from typing import Any, NamedTuple

_SIZE = struct.Struct("<Q")


class Message(NamedTuple):
    """From a child to its parent."""

    subject: str
    arguments: tuple[Any, ...]
    wants_answer: bool


def _encode(message: Any) -> list[bytes | memoryview]:
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    sizes = [len(views) + 1, len(head), *map(len, views)]
    return [b"".join(map(_SIZE.pack, sizes)) + head, *filter(len, views)]


def _decode() -> Generator[memoryview, None, Any]:
    """Yields each buffer that must be filled next, and returns the message."""
    yield memoryview(count := bytearray(_SIZE.size))
    yield memoryview(sizes := bytearray(_SIZE.size * _SIZE.unpack(count)[0]))
    head, *buffers = (bytearray(size) for (size,) in _SIZE.iter_unpack(sizes))
    yield from (memoryview(buffer) for buffer in (head, *buffers))
    return pickle.loads(head, buffers=buffers)


def send(connection: socket.socket, message: Any) -> None:
    for part in _encode(message):
        connection.sendall(part)


def receive(connection: socket.socket) -> Any:
    decoder = _decode()
    try:
        while True:
            view = next(decoder)
            while view:
                view = view[_some(connection.recv_into(view)) :]
    except StopIteration as end:
        return end.value


async def send_async(connection: socket.socket, message: Any) -> None:
    for part in _encode(message):
        await asyncio.get_running_loop().sock_sendall(connection, part)


async def receive_async(connection: socket.socket) -> Any:
    decoder = _decode()
    try:
        while True:
            view = next(decoder)
            while view:
                view = view[_some(await asyncio.get_running_loop().sock_recv_into(connection, view)) :]
    except StopIteration as end:
        return end.value


def _some(received: int) -> int:
    if not received:
        raise ConnectionError("The other process has gone.")
    return received
