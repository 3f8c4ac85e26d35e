"""A model server as people write one, with FastAPI, pydantic and onnxruntime:  python fastapi_server.py FOLDER PORT"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

folder, port = Path(sys.argv[1]), int(sys.argv[2])
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})

onnxruntime.disable_telemetry_events()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(folder / "model.onnx", options)


class Matrix(BaseModel):
    data: list[list[float]]


class Probabilities(BaseModel):
    probabilities: list[list[float]]


@app.get("/health")
async def health():
    return {}


@app.post("/matrix")
async def proba(body: Matrix) -> Probabilities:
    probabilities = session.run(["probabilities"], {"X": np.array(body.data, np.float32)})[0]
    return Probabilities(probabilities=probabilities.tolist())


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")
