"""Run the speed benchmarks in sequence: python -m tests.benchmarks"""

import subprocess
import sys

from tests.benchmarks.datasets import DATA_DIRECTORY

# Each entry is a module name followed by its arguments.
SYNTHETIC_BENCHMARKS = [
    ["decision_latency"],
    ["commands"],
    ["document_indexing"],
    ["list_editing"],
    ["window", "--rows", "10000"],
    ["window", "--rows", "100000"],
]
DATASET_BENCHMARKS = [
    ["linking_scale"],
    *(["local_index", str(DATA_DIRECTORY / "biomed" / "corpus.jsonl.gz"), copies] for copies in ("1", "10")),
    ["themes"],
    ["attributes", "--speed"],
]

for name, *arguments in SYNTHETIC_BENCHMARKS + (DATASET_BENCHMARKS if DATA_DIRECTORY.is_dir() else []):
    print(f"\n## {name}", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *arguments], check=True)
