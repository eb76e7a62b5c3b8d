"""Time stochopt-mpi from a LIBSVM file to a saved model, and count what its workers send.

    mpi.py [times | traffic] [FOLDER]

`times` sets two workers of one thread against plain stochopt on one thread, with mpirun's own start included.
`traffic` needs no quiet machine. The data files are kept in FOLDER, if one is given.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.datasets import dump_svmlight_file

from workloads import WORKLOADS

SPEED_GOAL, MEMORY_GOAL = 1.5, 0.6
REPEATS = 5
TEAMS = (2, 4, 8, 16)
BUILD = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve()
MPIRUN = os.environ.get("STOCHOPT_MPIRUN", "mpirun.mpich")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int  # of the largest worker
    report: Any


def data_file(folder: Path, name: str) -> Path:
    path = folder / f"{name}.svm"
    if not path.exists():
        x, y = WORKLOADS[name].data()
        x.data = x.data.round(6)  # as such files are published
        dump_svmlight_file(x, y, str(path), zero_based=False)
    return path


def train(data: Path, workers: int) -> Run:
    """With no workers, run the plain command."""
    peaks = data.with_suffix(".peaks")
    peaks.unlink(missing_ok=True)
    launcher, program = ([MPIRUN, "-n", str(workers)], "stochopt-mpi") if workers else ([], "stochopt")
    words = [*launcher, "time", "--format=%M", "--append", f"--output={peaks}", BUILD / program, "train", data]
    start = time.perf_counter()
    printed = subprocess.check_output([*words, "--threads=1", "--json", "--quiet", "-o", data.with_suffix(".model")])
    seconds = time.perf_counter() - start
    return Run(seconds, 1024 * max(map(int, peaks.read_text().split())), json.loads(printed))


def times(folder: Path) -> bool:
    data = data_file(folder, "text")
    repeats = [[train(data, workers) for workers in (0, 1, 2)] for _ in range(REPEATS)]
    plain, one, two = (sorted(runs, key=lambda run: run.seconds)[REPEATS // 2] for runs in zip(*repeats, strict=True))
    print(f"text: {data.stat().st_size / 1e6:.0f} MB; synthetic")
    for name, run in (("stochopt", plain), ("1 worker", one), ("2 workers", two)):
        fit = f"{run.report['seconds']:.2f} s and {run.report['epochs']} epochs to fit"
        print(f"  {name:10} {run.seconds:5.2f} s, with {fit}; peak {run.peak_bytes / 1e6:.0f} MB")
    speed, memory = plain.seconds / two.seconds, two.peak_bytes / plain.peak_bytes
    print(f"  {speed:.2f}x as fast as stochopt (goal {SPEED_GOAL}x), and {one.seconds / two.seconds:.2f}x one worker")
    print(f"  each in {memory:.0%} of the memory (goal {MEMORY_GOAL:.0%})")
    return speed >= SPEED_GOAL and memory <= MEMORY_GOAL and two.report["stop"] == "converged"


def traffic(folder: Path) -> bool:
    print("| Data | Workers | Epochs | Rounds | Messages | MB sent by each | Gap |")
    print("|---|" + "---:|" * 6)
    converged = True
    for name in ("text", "clicks"):
        for workers in TEAMS:
            report = train(data_file(folder, name), workers).report
            counts = " | ".join(str(report[key]) for key in ("workers", "epochs", "rounds", "messages"))
            print(f"| {name} | {counts} | {report['bytes_sent'] / 1e6:.0f} | {report['gap']:.0e} |", flush=True)
            converged &= report["stop"] == "converged"
    return converged


if __name__ == "__main__":
    parts = [{"times": times, "traffic": traffic}[sys.argv[1]]] if sys.argv[1:] else [times, traffic]
    with tempfile.TemporaryDirectory() as scratch:
        met = [part(Path(sys.argv[2] if sys.argv[2:] else scratch)) for part in parts]
    sys.exit(0 if all(met) else 1)
