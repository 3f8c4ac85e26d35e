"""R's figures, which make.R writes."""

import json
from pathlib import Path

R = json.loads(Path(__file__).with_name("r.json").read_text())
