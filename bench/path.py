#!/usr/bin/env python3
"""Time a warm-started path of 20 penalties against 20 cold fits, and fit ten-class Fashion-MNIST.

    path.py [text | table | fashion ...]

Exits 1 if a path costs more than half of the cold fits, or Fashion-MNIST fails to converge to 84% test accuracy.
"""

import gzip
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import stochopt
import workloads

PROGRAM = Path(os.environ.get("STOCHOPT_BUILD", "build/bench")) / "bench" / "path"
ROWS = 100_000
GOAL = 0.5
ACCURACY = 0.84


def as_bytes(data: workloads.Data) -> bytes:
    """Lay the data out as path.c reads it."""
    x, y = data
    arrays = [x.data, x.indptr.astype(np.int32), x.indices.astype(np.int32)] if sp.issparse(x) else [x]
    shape = np.array([*x.shape, x.nnz if sp.issparse(x) else 0], dtype=np.int64)
    return b"".join(array.tobytes() for array in [shape, y, *arrays])


def time_path(name: str, data: bytes, l1_ratio: float) -> bool:
    output = subprocess.run([PROGRAM, str(l1_ratio)], input=data, stdout=subprocess.PIPE, check=True).stdout
    rounds = np.array(output.split(), dtype=float).reshape(-1, 6)
    path, path_epochs, path_short, cold, cold_epochs, cold_short = np.median(rounds, axis=0)
    print(
        f"{name}, {'L1' if l1_ratio else 'L2'}: path {path:.2f} s ({path_epochs:.0f} epochs), "
        f"cold {cold:.2f} s ({cold_epochs:.0f} epochs), ratio {path / cold:.2f} (goal {GOAL}); "
        f"{path_short + cold_short:.0f} fits short of tol",
        flush=True,
    )
    return path <= GOAL * cold and not path_short


def fit_fashion() -> bool:
    x, y = workloads.fashion()
    start = time.perf_counter()
    model = stochopt.LinearClassifier().fit(x, y)
    seconds = time.perf_counter() - start
    images, labels = (
        np.frombuffer(gzip.decompress((workloads.FASHION / name).read_bytes()), np.uint8, offset=header)
        for name, header in (("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8))
    )
    accuracy = model.score(images.reshape(len(labels), -1) / 255, labels)
    print(
        f"fashion, ten classes: {model.stop_reason_} in {seconds:.1f} s ({model.n_iter_} epochs), "
        f"gap {model.gap_:.1e}, test accuracy {accuracy:.2%} (goal {ACCURACY:.0%})"
    )
    return bool(model.stop_reason_ == "converged" and accuracy >= ACCURACY)


def run(name: str) -> bool:
    if name == "fashion":
        return fit_fashion()
    data = as_bytes({"text": workloads.text, "table": workloads.table}[name](ROWS))
    return time_path(name, data, 0) & time_path(name, data, 1)


if __name__ == "__main__":
    reached = [run(name) for name in sys.argv[1:] or ("text", "table", "fashion")]
    sys.exit(not all(reached))
