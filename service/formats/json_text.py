"""JSON text to values and back."""

from typing import Any

import orjson
import pydantic_core

from service.errors import UnreadableError

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def loads(text: bytes, what: str = "The body", exact: bool = False) -> Any:
    """Parse JSON, with the NaN and Infinity that Python clients write.

    orjson is fastest, but refuses those words and rounds integers beyond 64 bits; `exact` avoids it.
    """
    if not exact:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            pass
    try:
        return pydantic_core.from_json(text.removeprefix(_BYTE_ORDER_MARK), allow_inf_nan=True)
    except ValueError as error:
        raise UnreadableError("invalid_json", f"{what} is not valid JSON in UTF-8: {error}.") from None


def dumps(value: Any) -> bytes:
    """Write JSON. Arrays become lists, and what is not finite becomes null."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=_as_list)
    except orjson.JSONEncodeError:  # An integer beyond 64 bits.
        return pydantic_core.to_json(value, inf_nan_mode="null", fallback=_as_list)


def _as_list(array: Any) -> Any:
    return array.tolist()
