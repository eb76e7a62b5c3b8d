"""Time `stochopt train` against pandas and scikit-learn, from a CSV file of mixed columns to a saved model.

    csv_to_model.py [ROWS]

Both fit logistic regression with C = 1 to raw numbers, one feature per category, and a mean and an indicator for what
is missing, to within 1e-4 of the optimum. stochopt runs at its defaults. The peer gets the pyarrow parser, and the
fastest of its solvers at the loosest tolerance that is enough, found in hindsight. Its imports are not timed.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from workloads import signs, zipf

TARGET = 1e-4
GOAL, MEMORY_GOAL = 5.0, 0.5
REPEATS = 3
SOLVERS = ("newton-cholesky", "newton-cg", "lbfgs", "liblinear", "saga")
LEVELS = (2, 5, 7, 12, 16, 40, 150, 600)
COMMAND = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve() / "stochopt"


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    objective: float


def write_table(path: Path, rows: int) -> None:
    """Six unscaled numbers, one with gaps, and eight categories that lean on a shared trait."""
    rng = np.random.default_rng(0)
    z = rng.standard_normal((rows, 6)) @ (np.eye(6) + 0.4 * rng.standard_normal((6, 6)))
    score = z @ rng.standard_normal(6) / 2
    frame = pd.DataFrame((z * [1, 3, 12, 40, 150, 900] + [0, 10, 40, 170, 500, 3000]).round(2)).add_prefix("number")
    frame.loc[rng.random(rows) < 0.05, "number2"] = np.nan
    trait = rng.random(rows) ** 2
    for levels in LEVELS:
        level = np.where(rng.random(rows) < 0.3, (trait * levels).astype(int), zipf(rng, rows, levels, 1.1, 1))
        frame[f"kind{levels}"] = pd.Categorical.from_codes(level, [f"type-{k}" for k in range(levels)])
        score += 0.5 * rng.standard_normal(levels)[level]
    frame["outcome"] = np.where(signs(rng, score, 2) > 0, "yes", "no")
    frame.to_csv(path, index=False)


def prepare(path: Path) -> tuple[Any, np.ndarray, object]:
    frame = pd.read_csv(path, engine="pyarrow")
    y = np.where(frame.pop("outcome") == "yes", 1.0, -1.0)
    imputer, encoder = SimpleImputer(add_indicator=True), OneHotEncoder()
    numbers = imputer.fit_transform(frame.select_dtypes("number"))
    categories = encoder.fit_transform(frame.select_dtypes(exclude="number"))
    return sp.hstack([sp.csr_matrix(numbers), categories], format="csr"), y, (imputer, encoder)


def peer(path: Path, solver: str, tolerance: float) -> None:
    """The peer's whole job, in a process of its own so that its memory can be measured."""
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    x, y, preparation = prepare(path)
    model = LogisticRegression(solver=solver, tol=tolerance, max_iter=100_000).fit(x, y)
    path.with_suffix(".pickle").write_bytes(pickle.dumps((preparation, model)))
    seconds = time.perf_counter() - start
    w = model.coef_[0]
    objective = np.logaddexp(0, -y * model.decision_function(x)).mean() + w @ w / (2 * len(y))
    print(json.dumps({"seconds": seconds, "objective": objective}))


def measure(words: list[str | Path]) -> tuple[Run, float]:
    """Gives the run as the program reports it, and the seconds that its process took."""
    start = time.perf_counter()
    done = subprocess.run(["time", "--format=%M", *words], check=True, capture_output=True, text=True)
    seconds, result = time.perf_counter() - start, json.loads(done.stdout)
    return Run(result["seconds"], 1024 * int(done.stderr.split()[-1]), result["objective"]), seconds


def run_stochopt(path: Path, *options: str) -> Run:
    run, seconds = measure([COMMAND, "train", path, "--label", "outcome", "-o", f"{path}.model", "--json", *options])
    return run._replace(seconds=seconds)


def run_peer(path: Path, solver: str, tolerance: float, patience: float = 600) -> Run:
    return measure(["timeout", f"{patience:.1f}", sys.executable, __file__, path, solver, str(tolerance)])[0]


def fastest_peer(path: Path, goal: float) -> tuple[str, float]:
    best = (300.0, "", 0.0)
    for solver in SOLVERS:
        for tolerance in 10.0 ** -np.arange(-2, 12):
            try:
                run = run_peer(path, solver, tolerance, patience=best[0] + 5)
            except subprocess.CalledProcessError as failure:
                if failure.returncode != 124:
                    raise
                print(f"  {solver}: stopped, being slower than the best so far")
                break
            if run.objective <= goal:
                print(f"  {solver}, tol {tolerance:g}: {run.seconds:.2f} s")
                best = min(best, (run.seconds, solver, tolerance))
                break
    return best[1:]


def race(path: Path, rows: int) -> bool:
    write_table(path, rows)
    print(f"{rows:,} rows of 6 numbers and {len(LEVELS)} categories, {path.stat().st_size / 1e6:.0f} MB; synthetic")
    goal = run_stochopt(path, "--tol", "1e-8").objective * (1 + TARGET)
    solver, tolerance = fastest_peer(path, goal)
    pairs = [(run_stochopt(path), run_peer(path, solver, tolerance)) for _ in range(REPEATS)]
    ours, theirs = (sorted(runs)[REPEATS // 2] for runs in zip(*pairs, strict=True))
    for name, run in (("stochopt", ours), (solver, theirs)):
        print(f"{name:15} {run.seconds:6.2f} s, objective {run.objective:.8f}, peak {run.peak_bytes / 1e6:.0f} MB")
    ratio, memory = theirs.seconds / ours.seconds, ours.peak_bytes / theirs.peak_bytes
    print(f"{ratio:.1f}x as fast (goal {GOAL:g}x), in {memory:.0%} of the memory (goal {MEMORY_GOAL:.0%})")
    return ours.objective <= goal and ratio >= GOAL and memory < MEMORY_GOAL


if __name__ == "__main__":
    if len(sys.argv) == 4:
        peer(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
        sys.exit(0)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if race(Path(scratch) / "table.csv", int(sys.argv[1]) if sys.argv[1:] else 1_000_000) else 1)
