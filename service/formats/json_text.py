"""JSON text to values and back."""

from typing import Any

import orjson
import pydantic_core

from service.errors import UnreadableError

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def loads(text: bytes, what: str = "The body") -> Any:
    """Parse JSON, with integers of any length exact, and with the NaN and Infinity that Python clients write."""
    try:
        return pydantic_core.from_json(text.removeprefix(_BYTE_ORDER_MARK))
    except ValueError as error:
        raise UnreadableError("invalid_json", f"{what} is not valid JSON in UTF-8: {error}.") from None


def dumps(value: Any) -> bytes:
    """Write JSON. Arrays become lists, and what is not finite becomes null."""
    try:
        return orjson.dumps(value, _as_list, orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # An integer beyond 64 bits.
        return pydantic_core.to_json(value, inf_nan_mode="null", fallback=_as_list)


def _as_list(array: Any) -> Any:
    return array.tolist()
