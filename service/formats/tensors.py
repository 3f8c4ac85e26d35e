"""The Open Inference Protocol's tensors, as JSON or binary, to a table."""

import math
from itertools import chain
from typing import Any, cast

import numpy as np

from models.errors import InvalidInputError, quote
from models.tables.cells import Label, spelling
from models.tables.table import clean_names, match_names
from service.errors import UnreadableError
from service.formats.json_arrays import FROM_BYTES, loads_with_array
from service.formats.json_text import loads
from service.formats.requests import check_rows
from service.schemas.inference import InferRequest, InputTensor

_EXACT = 2**53  # A float holds every whole number up to this.
_FEW = 256  # So few elements are quicker to handle as a list, which can be stacked with others.


def parse_inference(body: bytes, header_length: str | None) -> tuple[InferRequest, memoryview]:
    """The request, and the binary tensors that follow its JSON."""
    if header_length is None:
        parsed = loads_with_array(body, "inputs", 0, "data") if len(body) > FROM_BYTES else None
        return InferRequest.parse(parsed or loads(body)), memoryview(b"")
    if not (header_length.isdecimal() and len(header_length) < 12 and int(header_length) <= len(body)):
        raise UnreadableError("invalid_tensor", "Inference-Header-Content-Length is not a length within the body.")
    return InferRequest.parse(loads(body[: int(header_length)])), memoryview(body)[int(header_length) :]


def data_from_tensors(request: InferRequest, binary: memoryview, features: list[str], max_rows: int) -> Any:
    """The table that the tensors hold, as an object of columns or as a matrix."""
    tensors, flats = request.inputs, _elements(request, binary, max_rows)
    first, flat = tensors[0], flats[0]
    if len(tensors) > 1 or (_is_column(first) and any(match_names(features, [first.name]))):
        for tensor in tensors:
            if not _is_column(tensor):
                raise _bad(tensor, "must have the shape [rows] or [rows, 1]")
        return dict(zip(clean_names([tensor.name for tensor in tensors]), flats, strict=True))
    flat_width = 1 if len(features) == 1 else len(flat)  # A tensor with one axis is one column, or else one row.
    width = first.shape[1] if len(first.shape) == 2 else flat_width
    if not width:
        raise _bad(first, "has no features")
    if isinstance(flat, np.ndarray):
        if flat.dtype.kind == "f" or np.array_equal(flat, flat.clip(-_EXACT, _EXACT)):
            return flat.astype(np.float64, copy=False).reshape(-1, width)
        flat = flat.tolist()  # These may be a category's codes, which floats would round.
    if len(flat) == width:
        return [flat]
    return [flat[start : start + width] for start in range(0, len(flat), width)]


def datatype_of(labels: list[Label]) -> str:
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return "BOOL"
    if kinds == {int}:
        return "INT64" if max(map(abs, cast("list[int]", labels))) < 2**63 else "BYTES"
    return "FP64" if kinds <= {int, float} else "BYTES"


def tensor_labels(labels: list[Label]) -> list[Label]:
    """Labels as elements of their datatype."""
    return list(map(spelling, labels)) if datatype_of(labels) == "BYTES" else labels


def _is_column(tensor: InputTensor) -> bool:
    return len(tensor.shape) < 2 or tensor.shape[1] == 1


def _elements(request: InferRequest, binary: memoryview, max_rows: int) -> list[Any]:
    """Each tensor's elements, as a flat list or array."""
    flats = []
    for tensor in request.inputs:
        check_rows(tensor.shape[0] if tensor.shape else 1, max_rows)
        size = tensor.parameters.get("binary_data_size") if tensor.parameters else None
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
    return flats


def _from_json(tensor: InputTensor) -> Any:
    data = tensor.data
    if isinstance(data, np.ndarray):
        if data.ndim == 1 or tensor.shape[1:] == [data.shape[1]]:
            return data.ravel()
        data = data.tolist()
    if not isinstance(data, list):
        raise _bad(tensor, "has no list under 'data'")
    if not data or type(data[0]) is not list or set(map(type, data)) != {list}:
        return data
    if len(set(map(len, data))) > 1 or tensor.shape[1:] not in ([], [len(data[0])]):
        raise _bad(tensor, f"has rows that do not fit the shape {tensor.shape}")
    return list(chain.from_iterable(data))


def _from_binary(tensor: InputTensor, raw: memoryview) -> Any:
    try:
        if tensor.datatype != "BYTES":
            dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
            values = np.frombuffer(raw, dtype)
            if dtype.kind == "b" or dtype.name == "uint64" or len(values) <= _FEW:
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
