"""Uploads handled with pandas and scikit-learn:  python pandas_server.py FOLDER PORT"""

import io
import sys
from pathlib import Path
from typing import Annotated

import joblib
import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI, Form, Response, UploadFile
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

folder, port = Path(sys.argv[1]), int(sys.argv[2])
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
models = {}


def read(data):
    """pandas' pyarrow engine is its fastest that rounds correctly."""
    return pd.read_parquet(data.file) if data.filename.endswith("parquet") else pd.read_csv(data.file, engine="pyarrow")


@app.get("/health")
def health():
    return {}


@app.post("/train", status_code=201)
def train(data: UploadFile, name: Annotated[str, Form()], target: Annotated[str, Form()]):
    frame = read(data)
    labels = frame.pop(target)
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(drop="first", sparse_output=False),
    )
    solver = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6)
    models[name] = make_pipeline(columns, solver).fit(frame, labels)
    joblib.dump(models[name], folder / f"{name}.joblib")
    return {"name": name}


@app.post("/proba")
def proba(data: UploadFile, model: Annotated[str, Form()]):
    pipeline = models[model]
    scores = pd.DataFrame(pipeline.predict_proba(read(data)), columns=[f"probability_{c}" for c in pipeline.classes_])
    scores.insert(0, "prediction", pipeline.classes_[scores.to_numpy().argmax(axis=1)])
    out = io.BytesIO()
    scores.to_csv(out, index=False)
    return Response(out.getvalue(), media_type="text/csv")


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")
