"""The contestants, each set up to minimise a workload's objective on every core that it can use.

A name is PACKAGE[:SOLVER][/32], where "/32" first converts the data to float32. Effort counts iterations, except for
a peer whose inner solves follow its tolerance: there each unit tightens the tolerance. Building a contestant does its
imports and compilation; the function that comes back is what is timed, with any conversion of the data.
"""

import importlib
import importlib.metadata
import importlib.util
import logging
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from sklearn import linear_model, svm

from workloads import HUBER_THRESHOLD, LOSSES, Workload

CORES = len(os.sched_getaffinity(0))
# Both builds of LIBLINEAR install a package called liblinear, so this one has a folder of its own.
MULTICORE = Path(os.environ.get("STOCHOPT_MULTICORE", Path(__file__).parents[1] / "build" / "liblinear-multicore"))

Fit = Callable[..., tuple[Any, Any]]  # from x, y and perhaps sample_weight to the weights and the intercept


class Entry(NamedTuple):
    solver: str
    effort: int
    work: Workload
    x: Any
    y: np.ndarray

    @property
    def strength(self) -> float:
        """The penalty on the sum of the losses; a workload has only one."""
        return self.work.l1_rows or self.work.l2_rows

    @property
    def alpha(self) -> float:
        """The penalty on the mean loss."""
        return self.strength / len(self.y)

    @property
    def penalty(self) -> str:
        return "l1" if self.work.l1_rows else "l2"

    @property
    def tolerance(self) -> float:
        return 4 * 0.7**self.effort


def fit_of(model: Any) -> Fit:
    def fit(x: Any, y: np.ndarray, **weights: np.ndarray) -> tuple[Any, Any]:
        model.fit(x, y, **weights)
        return model.coef_, getattr(model, "intercept_", 0.0)

    return fit


def path_of(model: Any, entry: Entry) -> Fit:
    def fit(x: Any, y: np.ndarray) -> tuple[Any, Any]:
        x, steps = np.asfortranarray(x), []
        for l1_rows in entry.work.path:
            model.alpha = l1_rows / len(y)
            steps.append(model.fit(x, y).coef_.copy())
        return steps, 0.0

    return fit


def build_stochopt(entry: Entry) -> Fit:
    import stochopt

    work, rows = entry.work, len(entry.y)
    kind = stochopt.LinearClassifier if work.classifies else stochopt.LinearRegressor
    model = kind(loss=work.loss, l2=work.l2_rows / rows, l1=work.l1_rows / rows, fit_intercept=work.intercept)
    if entry.solver == "tight" or work.target != Workload.target:
        model.tol = work.target / (100 if entry.solver == "tight" else 1)
    if work.path:
        penalties = np.divide(work.path, rows)
        return lambda x, y: ([step.coef_ for step in stochopt.fit_path(model, x, y, penalties=penalties)], 0.0)
    return fit_of(model)


def build_sklearn(entry: Entry) -> Fit:
    work, solver = entry.work, entry.solver
    if work.path:
        settings = {"alphas": np.divide(work.path, len(entry.y)), "tol": entry.tolerance, "max_iter": 100_000}
        return lambda x, y: (linear_model.lasso_path(x, y, **settings)[1].T, 0.0)
    common = {"fit_intercept": work.intercept, "max_iter": entry.effort, "tol": 1e-14}
    if solver.endswith("-tol"):
        common |= {"max_iter": 100_000, "tol": entry.tolerance}
    if work.loss == "poisson":
        return fit_of(linear_model.PoissonRegressor(alpha=entry.alpha, solver=solver, **common))
    common["random_state"] = 0
    if work.loss == "squared":
        return fit_of(linear_model.Ridge(alpha=entry.strength, solver=solver, **common))
    common |= {"C": 1 / entry.strength, "dual": "dual" in solver}
    if work.loss == "quantile":
        return fit_of(svm.LinearSVR(**common | {"C": 0.5 / entry.strength}))
    if work.loss != "logistic":
        return fit_of(svm.LinearSVC(loss=work.loss, **common))
    solver = "liblinear" if solver.startswith("liblinear") else solver
    return fit_of(linear_model.LogisticRegression(l1_ratio=int(entry.penalty == "l1"), solver=solver, **common))


def build_cyanure(entry: Entry) -> Fit:
    from cyanure.estimators import Classifier, Regression

    logging.disable(logging.INFO)
    alpha = entry.alpha / 2 if entry.work.loss == "squared_hinge" else entry.alpha  # it halves this loss
    common = {"fit_intercept": entry.work.intercept, "max_iter": entry.effort, "tol": 1e-14, "random_state": 0}
    common |= {"penalty": entry.penalty, "lambda_1": alpha, "verbose": False}
    common |= {"duality_gap_interval": entry.effort + 1}  # no stopping tests
    if entry.work.loss == "squared":
        return fit_of(Regression(**common))
    many = len(np.unique(entry.y)) > 2
    return fit_of(Classifier(loss=entry.work.loss, multi_class="multinomial" if many else "auto", **common))


def build_snapml(entry: Entry) -> Fit:
    import snapml

    common = {"fit_intercept": entry.work.intercept, "max_iter": entry.effort, "tol": 1e-14, "random_state": 0}
    common |= {"regularizer": entry.strength, "n_jobs": CORES}
    if entry.work.loss.endswith("hinge"):
        return fit_of(snapml.SupportVectorMachine(loss=entry.work.loss, **common))
    kind = {"logistic": snapml.LogisticRegression, "squared": snapml.LinearRegression}[entry.work.loss]
    return fit_of(kind(dual=entry.solver == "dual", penalty=entry.penalty, **common))


def build_glum(entry: Entry) -> Fit:
    from glum import GeneralizedLinearRegressor

    family = {"logistic": "binomial", "squared": "normal", "poisson": "poisson"}[entry.work.loss]
    common = {"fit_intercept": entry.work.intercept, "max_iter": entry.effort, "gradient_tol": 1e-14}
    common |= {"alpha": entry.alpha, "l1_ratio": int(entry.penalty == "l1"), "solver": entry.solver}
    fit = fit_of(GeneralizedLinearRegressor(family=family, **common))
    return (lambda x, y, **weights: fit(x, (y + 1) / 2, **weights)) if entry.work.classifies else fit


def build_skglm(entry: Entry) -> Fit:
    import skglm
    from skglm import datafits, penalties, solvers

    def build(tol: float) -> Fit:
        work, lasso = entry.work, entry.penalty == "l1"
        common = {"fit_intercept": work.intercept, "max_iter": 1000, "tol": tol}
        if work.path:
            return path_of(skglm.Lasso(warm_start=True, **common), entry)
        if work.loss == "hinge":
            return fit_of(skglm.LinearSVC(C=1 / entry.strength, p0=len(entry.y), **common))
        if not lasso:
            common["p0"] = entry.x.shape[1]  # a working set is no use when no weight is 0
        solver, datafit = {
            "logistic": (solvers.ProxNewton, datafits.Logistic()),
            "poisson": (solvers.ProxNewton, datafits.Poisson()),
            "squared": (solvers.AndersonCD, datafits.Quadratic()),
            "huber": (solvers.AndersonCD, datafits.Huber(HUBER_THRESHOLD)),
        }[work.loss]
        penalty = penalties.L1_plus_L2(entry.alpha, float(lasso))
        return fit_of(skglm.GeneralizedLinearEstimator(datafit, penalty, solver(**common)))

    few = np.linspace(0, len(entry.y) - 1, 20, dtype=int)
    build(1e-3)(entry.x[few][:, :200], entry.y[few])  # compiles
    return build(entry.tolerance)


def build_scipy(entry: Entry) -> Fit:
    """L-BFGS on a loss written in NumPy, for the two losses that few packages have."""
    slope = {
        "huber": lambda miss: miss.clip(-HUBER_THRESHOLD, HUBER_THRESHOLD),
        "quantile": lambda miss: np.sign(miss) / 2,
    }

    def value_and_gradient(w: np.ndarray, x: Any, y: np.ndarray) -> tuple[float, np.ndarray]:
        z = x @ w
        value = LOSSES[entry.work.loss](y, z).mean() + entry.alpha / 2 * w @ w
        return value, slope[entry.work.loss](z - y) @ x / len(y) + entry.alpha * w

    settings = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": entry.effort, "ftol": 0, "gtol": 0}}
    return lambda x, y: (minimize(value_and_gradient, np.zeros(x.shape[1]), (x, y), **settings).x, 0.0)


@cache
def load_liblinear(package: str) -> ModuleType:
    if package == "multicore":
        spec = importlib.util.spec_from_file_location(package, MULTICORE / "liblinear" / "__init__.py")
        sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{package}.liblinearutil")


def build_liblinear(package: str, entry: Entry) -> Fit:
    library, work = load_liblinear(package), entry.work
    library.problem(entry.y[:2], sp.csr_matrix(entry.x[:2]))  # compiles
    number = {
        "logistic": {"primal": 6 if entry.penalty == "l1" else 0, "dual": 7},
        "hinge": {"dual": 3},
        "squared_hinge": {"primal": 2, "dual": 1},
        "squared": {"primal": 11, "dual": 12},
        "quantile": {"dual": 13},
    }[work.loss][entry.solver]
    cost = (1 if work.classifies else 0.5) / entry.strength  # its regression losses are twice ours
    tolerance = entry.tolerance * (10 if entry.solver == "dual" else 1)  # the dual's test is strict even when loose
    options = f"-q -s {number} -c {cost} -p 0 -e {tolerance}"
    if package == "multicore":
        options += f" -m {CORES}"
    if work.intercept:
        options += " -B 1 -R" if entry.solver == "primal" else " -B 1"

    def fit(x: Any, y: np.ndarray) -> tuple[Any, Any]:
        model = library.train(y, sp.csr_matrix(x), options)
        features = x.shape[1]
        w = np.ctypeslib.as_array(model.w, (features + work.intercept,)) * (model.label[0] if work.classifies else 1)
        return w[:features], w[features:].sum()

    return fit


PACKAGES = {
    "stochopt": ("stochopt", build_stochopt),
    "sklearn": ("scikit-learn", build_sklearn),
    "scipy": ("scipy", build_scipy),
    "cyanure": ("cyanure", build_cyanure),
    "snapml": ("snapml", build_snapml),
    "glum": ("glum", build_glum),
    "skglm": ("skglm", build_skglm),
    "liblinear": ("liblinear-official", partial(build_liblinear, "liblinear")),
    "multicore": ("liblinear-multicore", partial(build_liblinear, "multicore")),
}


def parse(name: str) -> tuple[str, str]:
    package, _, solver = name.removesuffix("/32").partition(":")
    return package, solver


def follows_tolerance(name: str) -> bool:
    package, solver = parse(name)
    return package in ("liblinear", "multicore", "skglm") or solver.endswith("-tol")


def version(name: str) -> str:
    """Name a peer's distribution and its version."""
    wanted = PACKAGES[parse(name)[0]][0]
    for found in importlib.metadata.distributions(name=wanted, path=[*sys.path, str(MULTICORE)]):
        return f"{wanted} {found.version}"
    raise ModuleNotFoundError(f"{wanted} is not installed; `make bench` installs it")


def contestant(name: str, effort: int, work: Workload, x: Any, y: np.ndarray) -> Callable[[], tuple[Any, Any]]:
    """Return the call to time."""
    package, solver = parse(name)
    fit = PACKAGES[package][1](Entry(solver, effort, work, x, y))
    weights = {"sample_weight": work.row_weights(len(y))} if work.weighted else {}
    if name.endswith("/32"):
        return lambda: fit(x.astype(np.float32), y.astype(np.float32), **weights)
    return lambda: fit(x, y, **weights)
