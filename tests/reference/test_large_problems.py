"""What `auto` does only on data too large for the random problems, against scikit-learn's exact solvers."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Lasso, LogisticRegression

import stochopt


def documents(rows, words, length):
    """Unit rows of positive counts, in which a few words are common."""
    rng = np.random.default_rng(0)
    chances = 1 / (np.arange(words) + 10.0)
    ids = rng.choice(words, rows * length, p=chances / chances.sum())
    x = sp.csr_matrix((np.ones(len(ids)), ids, np.arange(rows + 1) * length), (rows, words))
    x.sum_duplicates()
    x.data *= np.log(rows / np.bincount(x.indices)[x.indices]) + 1
    x.data /= np.repeat(np.sqrt(np.add.reduceat(x.data**2, x.indptr[:-1])), np.diff(x.indptr))
    score = x @ rng.standard_normal(words)
    return x, np.sign(score - np.median(score) + 0.2 * rng.logistic(size=rows))


def logistic_objective(model, x, y, l2):
    w = model.coef_[0]
    return np.logaddexp(0, -y * (x @ w + model.intercept_)).mean() + l2 / 2 * w @ w


def assert_gap_holds(model, objective, best):
    assert model.stop_reason_ == "converged"
    assert objective / best - 1 <= model.gap_ + 1e-12


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_dual_ascent_converges_on_any_number_of_threads(loss):
    x, y = documents(30_000, 8_000, 90)
    alone = stochopt.LinearClassifier(loss=loss, fit_intercept=False, n_jobs=1).fit(x, y)
    for threads in (2, 3, 4, 16):
        model = stochopt.LinearClassifier(loss=loss, fit_intercept=False, n_jobs=threads, max_epochs=80).fit(x, y)
        assert model.stop_reason_ == "converged"
        assert model.objective_ == pytest.approx(alone.objective_, rel=1e-4)


@pytest.mark.parametrize("intercept", [False, True])
def test_a_gap_from_a_sample_of_rows_holds(intercept):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((30_000, 30)) * (rng.random((30_000, 30)) < np.geomspace(1, 1e-3, 30))
    y = np.sign(x @ rng.standard_normal(30) + rng.logistic(size=len(x)))
    x[:, :5] = 1000 * x[:, :5] + 3000
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-12, fit_intercept=intercept).fit(x, y)
    for tol in (1e-2, 1e-4, 1e-7):
        model = stochopt.LinearClassifier(tol=tol, fit_intercept=intercept).fit(x, y)
        assert_gap_holds(model, *(logistic_objective(fitted, x, y, 1 / len(y)) for fitted in (model, exact)))


def test_dense_and_wide_rows_reach_the_optimum():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((400, 3000))
    y = np.sign(x[:, :20].sum(axis=1))
    exact = LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=1000).fit(x, y)
    model = stochopt.LinearClassifier().fit(x, y)
    assert_gap_holds(model, *(logistic_objective(fitted, x, y, 1 / len(y)) for fitted in (model, exact)))


def test_a_path_finds_a_feature_that_matters_only_once_another_is_in():
    words, _ = documents(4_000, 5_000, 20)
    signal, noise = np.random.default_rng(3).standard_normal((2, 4_000))
    x = sp.hstack([np.c_[signal + noise, noise], words], format="csr")
    strengths = [1.5, 0.2, 0.1, 0.003, 0.001]
    path = stochopt.fit_path(stochopt.LinearRegressor(), x, signal, penalties=strengths)
    assert path[1].coef_[1] < 0
    for l1, model in zip(strengths, path, strict=True):
        exact = Lasso(alpha=l1, tol=1e-13, max_iter=100_000).fit(x, signal)
        objectives = [np.mean((m.predict(x) - signal) ** 2) / 2 + l1 * np.abs(m.coef_).sum() for m in (model, exact)]
        assert_gap_holds(model, *objectives)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("loss", "classes", "l2", "l1"),
    [("logistic", 2, 2e-8, 0), ("logistic", 3, 0, 1e-6), ("squared_hinge", 2, 2e-6, 0), ("hinge", 2, 2e-6, 0)],
)
def test_a_weak_penalty_on_separable_rows_does_not_run_away(loss, classes, l2, l1):
    x, y = documents(5_000, 5_000, 30)
    y = y if classes == 2 else np.arange(len(y)) % classes
    model = stochopt.LinearClassifier(loss=loss, l2=l2, l1=l1, n_jobs=1, max_epochs=40).fit(x, y)
    objectives = model.history_["objective"]
    assert objectives.max() <= 2 * objectives[0]
    assert model.objective_ <= objectives[0] / 10


def test_a_weak_logistic_fit_needs_no_second_engine():
    x, y = documents(5_000, 5_000, 30)
    exact = LogisticRegression(C=1e4, solver="newton-cg", tol=1e-12, max_iter=1000).fit(x, y)
    model = stochopt.LinearClassifier(l2=1e-4 / len(y), n_jobs=1).fit(x, y)
    assert model.engine_ == "sdca"
    assert_gap_holds(model, *(logistic_objective(fitted, x, y, model.l2) for fitted in (model, exact)))
