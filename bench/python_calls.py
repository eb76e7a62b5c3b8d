"""Time short calls and load_svmlight against scikit-learn's. Exits 1 if a ratio is short of its goal."""

import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, linear_model, svm

import stochopt
from workloads import text

ROUNDS = 7
SECONDS_PER_ROUND = 0.1


def seconds_per_call(call: Callable[[], Any]) -> float:
    time.sleep(0.02)  # lets the other side's threads stop spinning
    first = timeit.timeit(call, number=1)
    repeats = int(SECONDS_PER_ROUND / first)
    return timeit.timeit(call, number=repeats) / repeats if repeats else first


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], goal: float, rounds: int = ROUNDS) -> bool:
    """Time the two in turn, print the ratio of their medians, and say whether it meets the goal."""
    times = [(seconds_per_call(ours), seconds_per_call(theirs)) for _ in range(rounds)]
    mine, other = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"{name}: {other / mine:.1f}x ({mine * 1e3:.3f} ms against {other * 1e3:.3f} ms; goal {goal:g}x)")
    return other / mine >= goal


def short_calls() -> Iterator[bool]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1000, 20))
    amounts = x @ rng.standard_normal(20) / 2 + rng.logistic(size=1000)
    labels = (amounts > 0).astype(int)
    for peer, y in [
        (linear_model.LogisticRegression(), labels),
        (svm.LinearSVC(), labels),
        (linear_model.Ridge(), amounts),
        (linear_model.Lasso(alpha=0.05), amounts),
    ]:
        name = type(peer).__name__
        ours = getattr(stochopt, name)(**({"alpha": peer.alpha} if hasattr(peer, "alpha") else {}))
        yield compare(f"{name}.fit, 1,000 x 20", partial(ours.fit, x, y), partial(peer.fit, x, y), 2)
        yield compare(f"{name}.predict, one row", partial(ours.predict, x[:1]), partial(peer.predict, x[:1]), 2)


def reading() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.svm")
        x, y = text(rows=20_000)
        x.data = x.data.round(7)  # as many digits as RCV1's file has
        datasets.dump_svmlight_file(x, y, str(path), zero_based=False)
        name = f"load_svmlight, {path.stat().st_size / 1e6:.0f} MB"
        return compare(name, partial(stochopt.load_svmlight, path), partial(datasets.load_svmlight_file, path), 10, 3)


if __name__ == "__main__":
    sys.exit(int(not all([*short_calls(), reading()])))
