"""`auto` against an interior-point solver. STOCHOPT_SEEDS=FIRST:COUNT runs other seeds."""

import os

import numpy as np
import pytest
import scipy.sparse as sp
from conic import conic_optimum
from problems import draw_problem

from stochopt import LinearClassifier, LinearRegressor

COUNTS = {"small": 70, "fat": 28, "tall": 14, "sparse": 14}


def seeds(count):
    first, _, given_count = os.environ.get("STOCHOPT_SEEDS", f"0:{count}").partition(":")
    return range(int(first), int(first) + int(given_count or 1))


def fit(problem, x, **settings):
    settings |= {"loss": problem.loss, "l2": problem.l2, "l1": problem.l1, "fit_intercept": problem.intercept}
    settings |= {"penalty_factors": problem.factors, "lower": problem.lower, "upper": problem.upper}
    if problem.classifies:
        model = LinearClassifier(**settings)
        y = problem.y.argmax(axis=1) if problem.y.shape[1] > 1 else problem.y[:, 0]
    else:
        model, y = LinearRegressor(huber_threshold=problem.threshold, quantile=problem.quantile, **settings), problem.y
    return model.fit(x, y, sample_weight=problem.weights, offset=problem.offsets if problem.offsets.any() else None)


def check(problem, model, best):
    """Returns the model's true objective."""
    coef, intercept = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
    objective = problem.objective(coef, intercept)
    rounding = problem.rounding(coef, intercept) + 1e-12 * objective
    story = (
        f"{model.stop_reason_} by {model.engine_} after {model.n_iter_} epochs at tol {model.tol}; "
        f"gap {model.gap_:.3g}, true {objective / best - 1:.3g}; objective {objective:.3g}; {problem}"
    )
    assert ((problem.lower <= coef) & (coef <= problem.upper)).all(), f"out of bounds: {story}"
    assert abs(model.objective_ - objective) <= rounding + 1e-10 * objective, f"misreported: {story}"
    if model.stop_reason_ != "converged_estimate":
        assert objective - best <= model.gap_ * best + rounding, f"gap too low: {story}"
    assert model.stop_reason_ in ("converged", "converged_estimate", "precision_floor"), story
    assert objective - best <= model.tol * best + rounding, f"not within tol: {story}"
    return objective


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("shape", "seed"), [(shape, seed) for shape, count in COUNTS.items() for seed in seeds(count)])
def test_auto_is_within_tol_of_the_optimum(shape, seed):
    problem = draw_problem(shape, seed)
    best = conic_optimum(problem)
    x = problem.x.astype(problem.dtype)
    index_type = [np.int32, np.int64][seed % 2]
    x.indices, x.indptr = x.indices.astype(index_type), x.indptr.astype(index_type)
    other = x.toarray(order="CF"[seed % 2]) if shape != "sparse" else sp.csc_array(x)
    objectives = [
        check(problem, fit(problem, x, n_jobs=1), best),
        check(problem, fit(problem, other, n_jobs=2, random_state=seed), best),
        check(problem, fit(problem, x, n_jobs=1, tol=1e-7), best),
    ]
    if best > min(objectives) * (1 + 1e-5):
        pytest.skip(f"the model is better than the reference, by {best / min(objectives) - 1:.1g}, so little is proved")


def test_the_problems_reach_more_than_one_engine():
    problems = [draw_problem(shape, seed) for shape in ("tall", "sparse") for seed in range(7)]
    assert len({fit(problem, problem.x, tol=0.1).engine_ for problem in problems}) >= 2
