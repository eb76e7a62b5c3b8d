"""Time the readers: LIBSVM against scikit-learn's loader, and numeric CSV against pyarrow.

    parse.py [ROWS]

Each file is in the page cache, and each figure is the best of three runs on all cores. scikit-learn's loader has one
thread, and is run once.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import load_svmlight_file

from workloads import clicks, table, text

GOAL_MB_PER_SECOND = 600
PARSE = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve() / "bench" / "parse"


def write_sparse(path: Path, x: Any, y: np.ndarray, pair: str, bar: str = "") -> Path:
    with path.open("w") as file:
        for label, begin, end in zip(y, x.indptr[:-1], x.indptr[1:], strict=True):
            pairs = map(pair.format, (x.indices[begin:end] + 1).tolist(), x.data[begin:end].tolist())
            file.write(f"{label:g} {bar}{' '.join(pairs)}\n")
    return path


def sparse_files(folder: Path, rows: int) -> Iterator[Path]:
    documents, log = text(rows), clicks(3 * rows)
    yield write_sparse(folder / "17-digits.svm", *documents, "{}:{:.17g}")
    yield write_sparse(folder / "3-digits.svm", *documents, "{}:{:.3f}")
    yield write_sparse(folder / "ones.svm", *log, "{}:{:g}")
    yield write_sparse(folder / "6-digits.vw", *documents, "{}:{:.6f}", "|f ")


def numeric_tables(folder: Path, rows: int) -> Iterator[Path]:
    x, y = table(10 * rows)
    for name, values in (("17-digits", x[:, :10]), ("2-decimals", x[:, :10].round(2)), ("mostly-zeros", x.round(2))):
        columns = {f"x{j}": column for j, column in enumerate(values.T)}
        pyarrow.csv.write_csv(pa.table({**columns, "y": y}), folder / f"{name}.csv")
        yield folder / f"{name}.csv"


def our_speed(path: Path, *settings: str) -> float:
    seconds = float(subprocess.check_output([PARSE, path, "threads", "0", *settings]).split()[0])
    return path.stat().st_size / 1e6 / seconds


def their_speed(path: Path, read: Callable[[str], object], runs: int) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        read(str(path))
        seconds.append(time.perf_counter() - start)
    return path.stat().st_size / 1e6 / min(seconds)


def report(path: Path, ours: float, peer: str = "", theirs: float = 0) -> None:
    versus = f", {peer} {theirs:.0f} MB/s: {ours / theirs:.1f}x" if peer else ""
    print(f"{path.name:17} {path.stat().st_size / 1e6:4.0f} MB: stochopt {ours:5.0f} MB/s{versus}")


def race(folder: Path, rows: int) -> bool:
    met = True
    for path in sparse_files(folder, rows):
        if path.suffix == ".vw":
            report(path, our_speed(path))
            continue
        ours = our_speed(path)
        report(path, ours, "scikit-learn", their_speed(path, partial(load_svmlight_file, zero_based=False), 1))
        met &= ours >= GOAL_MB_PER_SECOND
    for path in numeric_tables(folder, rows):
        ours, theirs = our_speed(path, "label", "y"), their_speed(path, pyarrow.csv.read_csv, 3)
        report(path, ours, "pyarrow", theirs)
        met &= ours >= theirs
    print(f"goals: {GOAL_MB_PER_SECOND} MB/s on LIBSVM, and 1x pyarrow; synthetic data")
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if race(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000) else 1)
