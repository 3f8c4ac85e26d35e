"""KServe's model server around a scikit-learn model, on loopback:  python kserve_server.py FOLDER PORT"""

import sys
from pathlib import Path

import joblib
import kserve
import numpy as np
import uvicorn

folder, port = Path(sys.argv[1]), int(sys.argv[2])


class Model(kserve.Model):
    def __init__(self):
        super().__init__("model")
        self._model = joblib.load(folder / "model.joblib")
        self.ready = True

    async def predict(self, payload, headers=None):
        return {"predictions": self._model.predict_proba(np.array(payload["instances"])).tolist()}


class LoopbackConfig(uvicorn.Config):
    """KServe has no setting for the address that it binds."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options | {"host": "127.0.0.1", "access_log": False})


uvicorn.Config = LoopbackConfig
kserve.ModelServer(http_port=port, enable_grpc=False, enable_latency_logging=False).start([Model()])
