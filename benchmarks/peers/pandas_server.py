"""Uploads handled with pandas and scikit-learn:  python pandas_server.py FOLDER PORT"""

import io
import sys
from pathlib import Path
from typing import Annotated

import joblib
import numpy as np
import pandas as pd
import pyarrow.csv
import uvicorn
from fastapi import FastAPI, Form, Response, UploadFile
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

folder, port = Path(sys.argv[1]), int(sys.argv[2])
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
models = {}


def read(data):
    """pandas' pyarrow engine is its fastest that rounds correctly."""
    return pd.read_parquet(data.file) if data.filename.endswith("parquet") else pd.read_csv(data.file, engine="pyarrow")


def validate(pipeline, frame, labels):
    """As oddsmith by default: five stratified folds, or one 20% holdout above 100,000 rows.

    The terms are made once for all folds, which is quicker and changes no unpenalised fit.
    """
    terms, labels, solver = pipeline[0].fit_transform(frame), labels.to_numpy(), pipeline[-1]
    many = len(labels) > 100_000
    folds = StratifiedShuffleSplit(1, test_size=0.2, random_state=0) if many else StratifiedKFold(5)
    truths, scores = [], []
    for fitted, held_out in folds.split(terms, labels):
        scores.append(solver.fit(terms[fitted], labels[fitted]).predict_proba(terms[held_out])[:, 1])
        truths.append(labels[held_out])
    truths, scores = np.concatenate(truths), np.concatenate(scores)
    return {"roc_auc": roc_auc_score(truths, scores), "log_loss": log_loss(truths, scores)}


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
    pipeline = make_pipeline(columns, solver)
    validation = validate(pipeline, frame, labels)
    models[name] = pipeline.fit(frame, labels)
    joblib.dump(models[name], folder / f"{name}.joblib")
    return {"name": name, "validation": validation}


@app.post("/proba")
def proba(data: UploadFile, model: Annotated[str, Form()]):
    pipeline = models[model]
    scores = pipeline.predict_proba(read(data))
    columns = {"prediction": pipeline.classes_[scores.argmax(axis=1)]}
    columns |= {f"probability_{label}": column for label, column in zip(pipeline.classes_, scores.T, strict=True)}
    out = io.BytesIO()
    pyarrow.csv.write_csv(pyarrow.table(columns), out)
    return Response(out.getvalue(), media_type="text/csv")


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")
