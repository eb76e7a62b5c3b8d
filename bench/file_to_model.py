"""Time `stochopt train` against LIBLINEAR's, from a LIBSVM file to a saved model, and measure its peak memory.

    file_to_model.py [ROWS]

Both fit logistic regression with C = 1 and no intercept, to within 1e-4 of the optimum. stochopt runs at its defaults.
Each LIBLINEAR solver gets the loosest tolerance that is enough, found in hindsight.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import dump_svmlight_file

from workloads import WORKLOADS, text

TARGET = 1e-4
GOAL = 6.0
REPEATS = 3
BYTES_PER_NONZERO, BYTES_PER_ROW_OR_FEATURE = 20, 100
COMMAND = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve() / "stochopt"


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    objective: float


class Track:
    def __init__(self, folder: Path, rows: int) -> None:
        self.x, self.y = text(rows)
        self.x.data = self.x.data.round(6)  # as such files are published
        self.data, self.model = folder / "text.svm", folder / "model"
        dump_svmlight_file(self.x, self.y, str(self.data), zero_based=False)

    def run(self, words: list[str | Path], read_weights: Callable[[], np.ndarray]) -> Run:
        start = time.perf_counter()
        done = subprocess.run(["time", "--format=%M", *words], check=True, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        objective = WORKLOADS["text"].objective(self.x, self.y, read_weights())
        return Run(seconds, 1024 * int(done.stderr.split()[-1]), objective)

    def stochopt_weights(self) -> np.ndarray:
        model = json.loads(subprocess.check_output([COMMAND, "inspect", self.model, "--json"]))
        weights = np.zeros(self.x.shape[1])
        weights[np.array(model["features"], dtype=int) - 1] = model["coef"][0]
        return weights

    def liblinear_weights(self) -> np.ndarray:
        weights = np.array(self.model.read_text().split("\nw\n")[1].split(), dtype=float)
        return np.pad(weights, (0, self.x.shape[1] - len(weights)))

    def stochopt(self, *options: str) -> Run:
        words = [COMMAND, "train", self.data, "--no-intercept", "-o", self.model, *options]
        return self.run(words, self.stochopt_weights)

    def liblinear(self, solver: int, tolerance: float) -> Run:
        words = ["liblinear-train", "-q", "-s", str(solver), "-e", str(tolerance), self.data, self.model]
        return self.run(words, self.liblinear_weights)

    def loosest(self, solver: int, tolerance: float, goal: float) -> tuple[Run, int, float]:
        while (run := self.liblinear(solver, tolerance)).objective > goal:
            tolerance /= 2
        for factor in (2**0.5, 2**0.25):
            if (looser := self.liblinear(solver, tolerance * factor)).objective <= goal:
                run, tolerance = looser, tolerance * factor
        print(f"  LIBLINEAR -s {solver} -e {tolerance:g}: {run.seconds:.2f} s")
        return run, solver, tolerance


def race(track: Track) -> bool:
    (rows, features), nonzeros = track.x.shape, track.x.nnz
    print(f"text: {rows:,} rows, {nonzeros:,} non-zeros, {track.data.stat().st_size / 1e6:.0f} MB; synthetic")
    goal = track.stochopt("--tol", "1e-9").objective * (1 + TARGET)
    _, solver, tolerance = min(track.loosest(0, 0.16, goal), track.loosest(7, 12.8, goal))
    pairs = [(track.stochopt(), track.liblinear(solver, tolerance)) for _ in range(REPEATS)]
    ours, theirs = (sorted(runs)[REPEATS // 2] for runs in zip(*pairs, strict=True))

    for name, run in (("stochopt", ours), (f"LIBLINEAR -s {solver}", theirs)):
        print(
            f"{name:15} {run.seconds:6.2f} s, objective {run.objective:.8f}, "
            f"peak {run.peak_bytes / 1e6:.0f} MB = {run.peak_bytes / nonzeros:.1f} bytes per non-zero"
        )
    ratio = theirs.seconds / ours.seconds
    allowed = BYTES_PER_NONZERO * nonzeros + BYTES_PER_ROW_OR_FEATURE * (rows + features)
    print(f"{ratio:.1f}x as fast (goal {GOAL:g}x), in {ours.peak_bytes / allowed:.0%} of the memory allowed")
    return ours.objective <= goal and ratio >= GOAL and ours.peak_bytes <= allowed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if race(Track(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 400_000)) else 1)
