"""The fastest model server that we could write in Python: Granian's RSGI, orjson, and no checks at all.

python granian_server.py onnx|lightgbm FOLDER PORT
"""

import sys
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson
from granian import Granian

kind, folder, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
HEADERS = [("content-type", "application/json")]


def onnx_routes():
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    cells_of = itemgetter(*(f"x{j}" for j in range(20)))

    def matrix(rows):
        return session.run(["probabilities"], {"X": np.array(rows, np.float32)})[0]

    return {"/matrix": matrix, "/records": lambda records: matrix(list(map(cells_of, records)))}


def lightgbm_routes():
    import lightgbm

    booster = lightgbm.Booster(model_file=folder / "lightgbm.txt")
    levels = orjson.loads((folder / "levels.json").read_bytes())
    codes = {name: {level: code for code, level in enumerate(each)} for name, each in levels.items()}
    numbers_of = itemgetter(*(name for name in booster.feature_name() if name not in codes))

    def records(sent):
        rows = [(*numbers_of(record), *(code[record[name]] for name, code in codes.items())) for record in sent]
        return booster.predict(np.array(rows, np.float64), num_threads=1)

    return {"/records": records}


class App:
    def __init__(self):
        self.routes = onnx_routes() if kind == "onnx" else lightgbm_routes()

    async def __rsgi__(self, scope, protocol):
        score = self.routes.get(scope.path)
        answer = {"probabilities": score(orjson.loads(await protocol.read())["data"])} if score else {}
        protocol.write_bytes(200, HEADERS, orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY))


if __name__ == "__main__":
    server = Granian("unused", "127.0.0.1", port, interface="rsgi", log_enabled=False, websockets=False)
    server.serve(target_loader=App, wrap_loader=False)
