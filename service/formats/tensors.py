"""The Open Inference Protocol's tensors, as JSON or binary, to a table."""

import math
from itertools import chain
from typing import Any

import numpy as np

from models.errors import InvalidInputError, quote
from models.tables.table import ColumnTable, Table, match_names
from service.errors import UnreadableError
from service.formats.json_arrays import FROM_BYTES, loads_with_array
from service.formats.json_tables import table_from_json
from service.formats.json_text import loads
from service.formats.requests import check_rows
from service.schemas.inference import InferRequest, InputTensor

_EXACT = 2**53


def parse_inference(body: bytes, header_length: str | None) -> tuple[InferRequest, memoryview]:
    """The request, and the binary tensors that follow its JSON."""
    if header_length is None:
        parsed = loads_with_array(body, "inputs", 0, "data") if len(body) > FROM_BYTES else None
        return InferRequest.parse(parsed or loads(body)), memoryview(b"")
    if not (header_length.isdecimal() and len(header_length) < 12 and int(header_length) <= len(body)):
        raise UnreadableError("invalid_tensor", "Inference-Header-Content-Length is not a length within the body.")
    return InferRequest.parse(loads(body[: int(header_length)])), memoryview(body)[int(header_length) :]


def table_from_tensors(request: InferRequest, binary: memoryview, features: list[str], max_rows: int) -> Table:
    flats = []
    for tensor in request.inputs:
        check_rows(tensor.shape[0] if tensor.shape else 1, max_rows)
        size = (tensor.parameters or {}).get("binary_data_size")
        if size is None:
            flat = _from_json(tensor)
        elif type(size) is int and 0 <= size <= len(binary):
            flat, binary = _from_binary(tensor, binary[:size]), binary[size:]
        else:
            raise _bad(tensor, "has a binary_data_size that the body does not hold")
        if len(flat) != math.prod(tensor.shape):
            raise _bad(tensor, f"has {len(flat):,} elements, which is not the shape {tensor.shape}")
        flats.append(flat)
    if binary:
        detail = f"{len(binary):,} bytes follow the last tensor. Give each binary tensor its binary_data_size."
        raise InvalidInputError("invalid_tensor", detail)

    first, flat = request.inputs[0], flats[0]
    is_column = [tensor.shape[1:] in ([], [1]) for tensor in request.inputs]
    if len(flats) > 1 or (is_column[0] and any(match_names(features, [first.name]))):
        if not all(is_column):
            raise _bad(request.inputs[is_column.index(False)], "must have the shape [rows] or [rows, 1]")
        return ColumnTable([tensor.name for tensor in request.inputs], flats)
    width = first.shape[1] if len(first.shape) == 2 else 1 if len(features) == 1 else len(flat)
    if not width:
        raise _bad(first, "has no features")
    if isinstance(flat, np.ndarray) and flat.dtype.kind == "i" and not np.array_equal(flat, flat.clip(-_EXACT, _EXACT)):
        flat = flat.tolist()  # These may be a category's codes, which floats would round.
    if isinstance(flat, np.ndarray):
        return table_from_json(flat.astype(np.float64, copy=False).reshape(-1, width), features)
    return table_from_json([flat[start : start + width] for start in range(0, len(flat), width)], features)


def _from_json(tensor: InputTensor) -> Any:
    data = tensor.data
    if isinstance(data, np.ndarray):
        if data.ndim == 1 or tensor.shape[1:] == [data.shape[1]]:
            return data.ravel()
        data = data.tolist()
    if not isinstance(data, list):
        raise _bad(tensor, "has no list under 'data'")
    if not data or set(map(type, data)) != {list}:
        return data
    if len(set(map(len, data))) > 1 or tensor.shape[1:] not in ([], [len(data[0])]):
        raise _bad(tensor, f"has rows that do not fit the shape {tensor.shape}")
    return list(chain.from_iterable(data))


def _from_binary(tensor: InputTensor, raw: memoryview) -> Any:
    try:
        if tensor.datatype != "BYTES":
            dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
            values = np.frombuffer(raw, dtype)
            if dtype.kind == "b" or dtype.name == "uint64":
                return values.tolist()
            return values.astype(np.float64 if dtype.kind == "f" else np.int64)
        texts, start = [], 0
        while start < len(raw):  # Each is its length in four bytes, then its text.
            end = start + 4 + int.from_bytes(raw[start : start + 4], "little")
            texts.append(str(raw[start + 4 : end], "utf-8"))
            start = end
        if start == len(raw):
            return texts
    except ValueError:
        pass
    raise _bad(tensor, f"does not hold whole {tensor.datatype} elements")


def _bad(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError("invalid_tensor", f"The tensor {quote(tensor.name)} {fault}.")
