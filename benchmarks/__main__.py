"""Run the timings one after another, each in a process of its own:  python -m benchmarks [NAME ...]"""

import subprocess
import sys

for name in sys.argv[1:] or ("serving", "fits", "large_fits", "categories", "scoring", "uploads", "features", "accuracy", "cluster", "streaming"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
