"""Questions, answers and metadata in the Open Inference Protocol's terms."""

import random
from dataclasses import dataclass

from models.arrays import Json
from models.features.feature import Feature
from service.formats.json_tables import COST_OF_A_CELL, COST_OF_A_NAME
from service.formats.payload import Payload
from service.formats.tensors import data_from_tensors, datatype_of, parse_inference
from service.operations.questions import Question
from service.registry.catalog import Loaded
from service.registry.history import History
from service.schemas.scoring import Options
from service.work.host import Host

_ALL_OUTPUTS = Options(("predict", "predict_proba"))


@dataclass(slots=True)
class TensorQuestion(Question):
    id: str

    def body(self, results: Json, remarks: Json, rows: int) -> Json:
        version, model = self.loaded
        outputs = []
        for name, data in results.items():
            if name == "predict":
                outputs.append({"name": name, "datatype": datatype_of(model.classes), "shape": [rows], "data": data})
            else:
                outputs.append({"name": name, "datatype": "FP64", "shape": [rows, len(model.classes)], "data": data})
        return {
            "model_name": version.name,
            "model_version": str(version.number),
            "id": self.id,
            "outputs": tuple(outputs),
        }


def read_tensors(ref: str, header_length: str | None, host: Host, payload: Payload) -> Question:
    loaded = host.model(ref)
    request, binary = parse_inference(payload.read(), header_length)
    for tensor in request.inputs:
        if type(tensor.data) is list:
            host.afford(len(request.inputs) * COST_OF_A_NAME + len(tensor.data) * COST_OF_A_CELL)
    data = data_from_tensors(request, binary, loaded.model.encoding.names, host.settings.max_rows)
    options = Options(tuple({output.name: None for output in request.outputs})) if request.outputs else _ALL_OUTPUTS
    return TensorQuestion(loaded, options, data, None, request.id or f"{random.getrandbits(128):032x}")


def metadata(history: History, loaded: Loaded) -> Json:
    version, model = loaded
    return {
        "name": version.name,
        "versions": [str(number) for number in sorted(history.versions)],
        "platform": "oddsmith",
        "inputs": [
            {"name": feature.name, "datatype": _input_type(feature), "shape": [-1]}
            for feature in model.encoding.features
        ],
        "outputs": [
            {"name": "predict", "datatype": datatype_of(model.classes), "shape": [-1]},
            {"name": "predict_proba", "datatype": "FP64", "shape": [-1, len(model.classes)]},
        ],
    }


def _input_type(feature: Feature) -> str:
    if feature.levels:
        return datatype_of(feature.levels)
    return "BYTES" if feature.is_date else "FP64"
