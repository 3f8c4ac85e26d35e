"""The README's flow through the client that openapi-python-client makes:  python flow_generated.py URL CSV"""

import csv
import json
import sys
from pathlib import Path

from generated import Client
from generated.api.score import metrics, proba
from generated.api.train import train
from generated.models import MetricsRequest, ProbaRequest, TrainRequest

url, table = sys.argv[1:]
client = Client(url, raise_on_unexpected_status=True)
rows = list(csv.DictReader(Path(table).read_text().splitlines()))
loan = {"balance": 1900, "income": 30000, "student": "No"}
steps = [
    (train, TrainRequest(name="generated", target="default", data=rows)),
    (proba, ProbaRequest(model="generated", data=[loan])),
    (metrics, MetricsRequest.from_dict({"model": "generated", "threshold": {"min_recall": 0.9}})),
]
for operation, body in steps:
    print(json.dumps(operation.sync(client=client, body=body).to_dict()))
