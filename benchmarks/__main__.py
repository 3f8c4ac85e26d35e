"""Run the timings one after another, each in a process of its own:  python -m benchmarks [NAME ...]"""

import subprocess
import sys

SCORING = ("serving", "scoring")
FITTING = ("fits", "large_fits", "categories", "accuracy")
WHOLE_JOBS = ("uploads", "features", "cluster", "streaming")

for name in sys.argv[1:] or (*SCORING, *FITTING, *WHOLE_JOBS):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
