"""Choosing the form of an answer by the request's `Accept` header."""

import functools

import mimeparse

_LONGEST_ACCEPT = 1_000  # Browsers send about 150 bytes. What follows is not read.


def best_type(accept: bytes, offered: tuple[str, ...]) -> str:
    """The offered media type that the client likes best: the first, on a tie or if it likes none."""
    return _best_type(accept[:_LONGEST_ACCEPT], offered)


@functools.lru_cache(maxsize=256)  # A client sends the same header every time.
def _best_type(accept: bytes, offered: tuple[str, ...]) -> str:
    try:
        return mimeparse.best_match(offered[::-1], accept.decode("latin-1").lower()) or offered[0]
    except mimeparse.MimeTypeParseException:
        return offered[0]
