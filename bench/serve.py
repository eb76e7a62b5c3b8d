"""Time the scoring of one raw record from C, beside the same job in pandas and scikit-learn."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from csv_to_model import COMMAND, run_stochopt, write_table


def peer_nanoseconds(path: Path) -> float:
    frame = pd.read_csv(path)
    y = frame.pop("outcome")
    numbers = (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number"))
    preparation = make_column_transformer(numbers, remainder=OneHotEncoder())
    model = make_pipeline(preparation, LogisticRegression(solver="newton-cholesky")).fit(frame, y)
    times = []
    for row in range(200):
        record = frame.iloc[[row]]
        start = time.perf_counter_ns()
        model.decision_function(record)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def race(path: Path) -> None:
    write_table(path, 100_000)
    run_stochopt(path)
    lines = subprocess.check_output([COMMAND.parent / "bench" / "serve", f"{path}.model", path], text=True).splitlines()
    theirs = peer_nanoseconds(path)
    print(f"one synthetic record of 14 columns; a scikit-learn pipeline takes {theirs / 1e3:.0f} µs")
    for name, line in zip(("sto_predict_line", "sto_predict_fields"), lines, strict=True):
        median, tail = map(float, line.split())
        print(f"{name:19} median {median / 1e3:.2f} µs, 99th percentile {tail / 1e3:.2f} µs: {theirs / median:.0f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch) / "table.csv")
