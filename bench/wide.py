#!/usr/bin/env python3
"""Time stochopt against its fastest peer on what the race leaves out, under the race's rules.

Every fit is scored on the true objective, so a peer that penalises its intercept counts only if it still reaches the
target. The rows named after LIBSVM files need STOCHOPT_TEST_DATA, a folder that has them in libsvm/.
Exits 1 if a peer is faster, an intercept costs over 30% more, or ten times the rows cost over 12 times as much.
"""

import math
import pickle
import statistics
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

import stochopt
import wide_data as data
from race_table import parser_for, report
from race_track import Result, Run, Track
from workloads import Workload, clicks

MOST_FOR_INTERCEPT = 1.3
MOST_FOR_TEN_TIMES = 12

WEIGHTED = ("sklearn:liblinear-dual", "sklearn:lbfgs", "sklearn:newton-cg", "glum:lbfgs", "sklearn:sag")
SPARSE = ("cyanure", "liblinear:dual", "snapml:dual", "cyanure/32", "multicore:primal", *WEIGHTED)
NEWTON = ("sklearn:newton-cholesky", "glum:irls-ls", "sklearn:lbfgs")
DENSE = (*NEWTON, "multicore:primal", "cyanure", "snapml:dual")
SOFTMAX = ("sklearn:newton-cg", "sklearn:lbfgs", "cyanure")
HINGE = ("snapml:dual", "multicore:dual", "liblinear:dual", "sklearn:liblinear-dual", "sklearn:liblinear-dual-tol")
RIDGE = ("sklearn:cholesky", "glum:closed-form", "sklearn:lsqr", "cyanure", "snapml:primal")
FILES = {
    **dict.fromkeys(
        ("a9a", "heart_scale", "german.numer", "mushrooms", "svmguide1"), ("logistic", (*DENSE, "liblinear:dual"))
    ),
    **dict.fromkeys(("abalone_scale", "cpusmall"), ("squared", RIDGE)),
    **dict.fromkeys(("dna.scale", "letter.scale"), ("logistic", (*SOFTMAX, "sklearn:newton-cholesky"))),
}
FITS = {
    "intercept-sparse": Workload(data.documents, SPARSE, intercept=True),
    "weights-sparse": Workload(data.documents, WEIGHTED, weighted=True),
    "tol-sparse": Workload(data.documents, SPARSE, target=1e-8),
    "hinge": Workload(data.documents, HINGE, "hinge"),
    "squared-hinge": Workload(data.documents, (*HINGE, "multicore:primal", "cyanure/32"), "squared_hinge"),
    "float32-sparse": Workload(lambda: data.narrowed(data.documents()), SPARSE),
    "intercept-dense": Workload(data.measurements, DENSE, intercept=True),
    "weights-dense": Workload(data.measurements, NEWTON, weighted=True),
    "tol-dense": Workload(data.measurements, DENSE, target=1e-8),
    "float32-dense": Workload(lambda: data.narrowed(data.samples()), (*DENSE, "snapml:primal")),
    "more-features-sparse": Workload(data.few_documents, SPARSE),
    "more-features-dense": Workload(partial(data.samples, 500, 10_000), (*SPARSE, "sklearn:lbfgs/32")),
    "100-classes": Workload(data.topics, (*SOFTMAX, "sklearn:newton-cg/32", "cyanure/32", "sklearn:sag/32")),
    "lasso-path": Workload(
        data.lasso, ("skglm", "sklearn:cd-tol"), "squared", 0, path=tuple(2_000 * np.geomspace(1, 0.01, 20))
    ),
    "squared": Workload(data.amounts, (*RIDGE, "sklearn:cholesky/32"), "squared"),
    "huber": Workload(data.amounts, ("scipy:lbfgs", "skglm"), "huber"),
    "quantile": Workload(data.amounts, ("scipy:lbfgs", "liblinear:dual", "sklearn:liblinear-dual"), "quantile"),
    "poisson": Workload(data.counts, (*NEWTON, "sklearn:lbfgs/32", "glum:lbfgs"), "poisson"),
    **{
        name: Workload(partial(data.real_file, name), field, loss, intercept=True)
        for name, (loss, field) in FILES.items()
    },
}
SCALED = {
    "rows-text": (Workload(data.documents, ()), 40_000),
    "rows-clicks": (Workload(partial(clicks, seed=1), ()), 50_000),
    "rows-table": (Workload(data.measurements, ()), 100_000),
}


class WideTrack(Track):
    """Takes the optimum from a far tighter fit of stochopt, which is quicker, and has a peer try to get below it."""

    first_cut_off = 20.0
    least_seconds = 0.03

    def find_optimum(self) -> Any:
        return self.run("stochopt:tight").objective

    def challenge_optimum(self, peer: str, effort: int) -> None:
        self.excess(peer, self.run(peer, 2 * effort, limit=5))


def median_run(track: Track, rounds: int) -> Run:
    return Run(*map(statistics.median, zip(*(track.run("stochopt") for _ in range(rounds)), strict=True)))


def intercept_is_cheap(name: str, rounds: int) -> bool:
    tracks = [WideTrack(name, replace(FITS[name], intercept=wanted)) for wanted in (True, False)]
    cost = statistics.median(
        tracks[0].run("stochopt").seconds / tracks[1].run("stochopt").seconds for _ in range(3 * rounds)
    )
    print(f"{name}: {cost:.2f} times the time of a fit with no intercept (goal {MOST_FOR_INTERCEPT})")
    return cost <= MOST_FOR_INTERCEPT


def race_fit(name: str, rounds: int, again: bool) -> Result:
    track = WideTrack(name, FITS[name])
    rivals = track.search(again)
    result = track.race(rivals, rounds)
    track.challenge_optimum(result.peer, rivals[result.peer])
    return result


def scales_well(name: str, rounds: int) -> bool:
    work, rows = SCALED[name]
    small = median_run(Track(name, work, rows=rows), rounds)
    track = Track(name, work, rows=10 * rows)
    large, x = median_run(track, rounds), track.x
    size = x.data.nbytes + x.indices.nbytes + x.indptr.nbytes if sp.issparse(x) else x.nbytes
    time, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    print(
        f"{name}: from {rows:,} to {10 * rows:,} rows, {time:.1f} times the time ({large.seconds:.3g} s) and "
        f"{memory:.1f} times the memory ({large.peak_bytes / 1e6:.0f} MB beside {size / 1e6:.0f} MB of data)"
    )
    return max(time, memory) <= MOST_FOR_TEN_TIMES


def race_calls(name: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any], rounds: int) -> Result:
    laps = [
        [statistics.median(timeit.repeat(call, number=1, repeat=5)) for call in (ours, theirs)] for _ in range(rounds)
    ]
    seconds, peer_seconds = map(statistics.median, zip(*laps, strict=True))
    return Result(name, seconds, peer, peer_seconds, peer_seconds / seconds, math.nan)


def twin_models(x: Any, y: np.ndarray) -> tuple[Any, Any]:
    """Return a fitted model, and scikit-learn's with the same weights."""
    ours, theirs = stochopt.LinearClassifier().fit(x, y), LogisticRegression()
    theirs.coef_, theirs.intercept_, theirs.classes_ = np.array(ours.coef_), np.array(ours.intercept_), ours.classes_
    return ours, theirs


def race_predict(source: Callable[[], Any], rows: int | None, name: str, rounds: int) -> Result:
    x, y = source()
    ours, theirs = twin_models(x, y)
    x = x[:rows]
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-9)
    return race_calls(name, partial(ours.predict_proba, x), "sklearn", partial(theirs.predict_proba, x), rounds)


def race_storage(name: str, rounds: int) -> Result:
    ours, theirs = twin_models(*data.topics())
    with tempfile.TemporaryDirectory() as scratch:
        model, pickled = Path(scratch) / "model", Path(scratch) / "pickle"
        saves = partial(ours.save, model), lambda: pickled.write_bytes(pickle.dumps(theirs, protocol=5))
        loads = partial(stochopt.load, model), lambda: pickle.loads(pickled.read_bytes())
        for save in saves:
            save()
        np.testing.assert_array_equal(*(load().coef_ for load in loads))
        calls = saves if name == "save" else loads
        return race_calls(name, calls[0], "sklearn:pickle", calls[1], rounds)


CALLS = {
    "predict-sparse": partial(race_predict, data.documents, None),
    "predict-dense": partial(race_predict, data.measurements, None),
    "predict-100-classes": partial(race_predict, data.topics, None),
    "predict-one-row": partial(race_predict, data.measurements, 1),
    "save": race_storage,
    "load": race_storage,
}


def main() -> int:
    names = [*FITS, *CALLS, *SCALED]
    options = parser_for(__doc__, names).parse_args()
    warnings.simplefilter("ignore")
    results, missed = [], []
    for name in options.names or names:
        if name in FILES and not data.REAL:
            print(f"{name}: skipped, since STOCHOPT_TEST_DATA is not set")
            continue
        if name in SCALED:
            met = scales_well(name, options.rounds)
        else:
            results.append(
                CALLS[name](name, options.rounds) if name in CALLS else race_fit(name, options.rounds, options.again)
            )
            report(results, options.output)
            met = results[-1].ratio >= 1
        if name.startswith("intercept"):
            met &= intercept_is_cheap(name, options.rounds)
        missed += [] if met else [name]
    print(f"short of the goal: {', '.join(missed) or 'none'}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
