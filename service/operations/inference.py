"""Scoring and metadata in the Open Inference Protocol's terms."""

import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from models.arrays import Json
from models.tables.cells import Label, spelling
from models.tables.table import Table
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.tensors import parse_inference, table_from_tensors
from service.operations.scoring import read_rows, score
from service.registry.catalog import Loaded
from service.registry.history import History
from service.schemas.inference import InferRequest
from service.schemas.scoring import ScoreRequest

if TYPE_CHECKING:
    from service.work.child import Parent


def metadata(history: History, loaded: Loaded) -> Json:
    version, model = loaded
    return {
        "name": version.name,
        "versions": [str(number) for number in sorted(history.versions)],
        "platform": "oddsmith",
        "inputs": [
            {"name": feature.name, "datatype": _datatype(feature.levels or [0.5]), "shape": [-1]}
            for feature in model.encoding.features
        ],
        "outputs": [
            {"name": "predict", "datatype": _datatype(model.classes), "shape": [-1]},
            {"name": "predict_proba", "datatype": "FP64", "shape": [-1, len(model.classes)]},
        ],
    }


def read(loaded: Loaded, payload: Payload, header_length: str | None, max_rows: int) -> tuple[InferRequest, Table]:
    request, binary = parse_inference(payload.read(), header_length)
    return request, table_from_tensors(request, binary, loaded.model.encoding.names, max_rows)


def answer(loaded: Loaded, request: InferRequest, table: Table) -> Reply:
    version, model = loaded
    scores = score(loaded, _PLAIN, read_rows(loaded, table, "error"))
    outputs: list[Json] = []
    for name in dict.fromkeys(output.name for output in request.outputs or ()) or ["predict"]:
        if name == "predict":
            datatype = _datatype(model.classes)
            labels = list(map(spelling, model.classes)) if datatype == "BYTES" else model.classes
            data = list(map(labels.__getitem__, scores.predicted.tolist()))
            outputs.append({"name": name, "datatype": datatype, "shape": [table.rows], "data": data})
        else:
            shape = [table.rows, len(model.classes)]
            outputs.append({"name": name, "datatype": "FP64", "shape": shape, "data": scores.probabilities.T.ravel()})
    body = {
        "model_name": version.name,
        "model_version": str(version.number),
        "id": request.id or uuid.uuid4().hex,
    }
    reply = Reply.of(body | {"outputs": outputs})
    reply.tally = scores.tally()
    return reply


def in_child(parent: "Parent", ref: str, payload: Payload, header_length: str | None, folder: Path) -> Reply:
    loaded = parent.model(ref)
    return answer(loaded, *read(loaded, payload, header_length, parent.settings.max_rows)).set_aside(folder)


def _datatype(labels: list[Label]) -> str:
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return "BOOL"
    if kinds == {int} and all(abs(int(label)) < 2**63 for label in labels):
        return "INT64"
    return "FP64" if kinds <= {int, float} and float in kinds else "BYTES"


_PLAIN = ScoreRequest.model_construct(model="", data=None)
