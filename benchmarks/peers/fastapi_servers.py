"""Model servers as people write them with FastAPI:  python fastapi_servers.py onnx|sklearn FOLDER PORT"""

import sys
from pathlib import Path

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

kind, folder, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
NAMES = [f"x{j}" for j in range(20)]


class Matrix(BaseModel):
    data: list[list[float]]


class Records(BaseModel):
    data: list[dict[str, float]]


class Probabilities(BaseModel):
    probabilities: list[list[float]]


class Predictions(BaseModel):
    predictions: list[int]


@app.get("/health")
async def health():
    return {}


if kind == "onnx":
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def run(output, rows):
        return session.run([output], {"X": np.array(rows, np.float32)})[0]

    def add_routes(form, body_type, rows_of):
        @app.post(f"/proba/{form}")
        async def proba(body: body_type) -> Probabilities:
            return Probabilities(probabilities=run("probabilities", rows_of(body)).tolist())

        @app.post(f"/predict/{form}")
        async def predict(body: body_type) -> Predictions:
            return Predictions(predictions=run("label", rows_of(body)).tolist())

    @app.post("/unchecked")
    async def unchecked(request: Request):
        answer = {"probabilities": run("probabilities", orjson.loads(await request.body())["data"])}
        return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")

    add_routes("matrix", Matrix, lambda body: body.data)
    add_routes("records", Records, lambda body: [[record[name] for name in NAMES] for record in body.data])
else:
    import joblib
    import pandas as pd

    @app.post("/{algorithm}")
    async def scikit(algorithm: str, request: Request):
        rows = pd.DataFrame(orjson.loads(await request.body())["data"])
        answer = {"probabilities": np.ascontiguousarray(pipelines[algorithm].predict_proba(rows))}
        return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")

    pipelines = joblib.load(folder / "pipelines.joblib")

uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")
