#!/usr/bin/env python3
"""Time an epoch of sgd, sag and saga against scikit-learn's, and Adam's step as its state decays.

    epochs.py [WORKLOAD ...]

Each time is a whole fit of ten epochs, set-up included, over their number. stochopt also measures the objective
after every epoch. Exits 1 unless every epoch is at least twice as fast and Adam's step time holds steady.
"""

import statistics
import sys
import time
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier

import stochopt
from workloads import WORKLOADS

EPOCHS = 10
REPEATS = 2
GOAL = 2.0
STEADY = 1.5


def contestants(solver: str, rows: int) -> tuple[Any, Any]:
    """Both minimise the mean logistic loss with l2 = 1 / rows, and choose their own steps."""
    ours = stochopt.LinearClassifier(solver=solver, fit_intercept=False, max_epochs=EPOCHS, tol=0)
    common = {"fit_intercept": False, "max_iter": EPOCHS, "random_state": 0}
    if solver == "sgd":
        return ours, SGDClassifier(loss="log_loss", alpha=1 / rows, tol=None, **common)
    return ours, LogisticRegression(solver=solver, tol=0, **common)


def seconds_per_epoch(estimator: Any, x: Any, y: np.ndarray) -> float:
    started = time.perf_counter()
    estimator.fit(x, y)
    return (time.perf_counter() - started) / int(np.max(estimator.n_iter_))


def race(name: str, x: Any, y: np.ndarray, solver: str) -> bool:
    pair = contestants(solver, len(y))
    ours, theirs = np.min([[seconds_per_epoch(each, x, y) for each in pair] for _ in range(REPEATS)], axis=0)
    reached = [WORKLOADS[name].objective(x, y, each.coef_) for each in pair]
    print(
        f"{name:<10} {solver:<5} {ours:6.3f} s against {theirs:6.3f} s: {theirs / ours:4.1f}x;"
        f" objective {reached[0]:.5f} against {reached[1]:.5f}",
        flush=True,
    )
    return bool(theirs / ours >= GOAL)


def adam_holds_steady() -> bool:
    """After one gradient of 1 and 1,500 of 0, Adam's mean would be subnormal in float32 from about step 800."""
    x, gradient = np.zeros(16_384, np.float32), np.ones(16_384, np.float32)
    optimizer = stochopt.Optimizer(x, solver="adam", zero_gradient=True)
    times = []
    for _ in range(1501):
        started = time.perf_counter()
        optimizer.step(gradient)
        times.append(time.perf_counter() - started)
    medians = [statistics.median(times[first : first + 100]) for first in range(1, 1501, 100)]
    ratio = max(medians) / medians[0]
    print(f"Adam with a vanishing gradient: its slowest 100 steps take {ratio:.2f} times its first")
    return ratio <= STEADY


def main() -> int:
    warnings.simplefilter("ignore", ConvergenceWarning)
    passed = [adam_holds_steady()]
    for name in sys.argv[1:] or ("text", "clicks", "fashion-2"):
        x, y = WORKLOADS[name].data()
        passed += [race(name, x, y, solver) for solver in ("sgd", "sag", "saga")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
