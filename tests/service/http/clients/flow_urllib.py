"""The README's flow from Python's urllib at its defaults:  python flow_urllib.py URL CSV"""

import csv
import json
import sys
from pathlib import Path
from urllib.request import urlopen

url, table = sys.argv[1:]


def post(path, **fields):
    with urlopen(url + path, json.dumps(fields).encode()) as response:
        print(response.read().decode())


post("/train", name="urllib", target="default", data=list(csv.DictReader(Path(table).read_text().splitlines())))
post("/proba", model="urllib", data=[{"balance": 1900, "income": 30000, "student": "No"}])
post("/metrics", model="urllib", threshold={"min_recall": 0.9})
