"""stochopt.minimize on least squares, whose answer is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import OptimizeResult, nnls
from sklearn.exceptions import ConvergenceWarning

from stochopt import minimize

ROWS = 60
A = np.random.default_rng(0).standard_normal((ROWS, 4))
B = A @ [1, -2, 3, 0.5] + np.random.default_rng(1).standard_normal(ROWS)
START = np.zeros(4)


def least_squares(x, samples):
    residuals = A[samples] @ x.ravel() - B[samples]
    return residuals @ residuals / 2 / len(samples), (residuals @ A[samples] / len(samples)).reshape(x.shape)


@pytest.mark.parametrize("solver", ["auto", "gd", "sag", "saga", "svrg"])
def test_finds_the_optimum(solver):
    result = minimize(least_squares, START, ROWS, solver=solver, tol=1e-10)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert_allclose(result.x, np.linalg.lstsq(A, B, rcond=None)[0], atol=1e-3)
    assert result.fun == pytest.approx(least_squares(result.x, np.arange(ROWS))[0])
    assert result.history["epoch"][-1] == result.nit
    assert not START.any()


@pytest.mark.parametrize("constraint", [{"lower": 0}, {"projection": lambda x, metric: np.maximum(x, 0)}])
def test_constraints(constraint):
    result = minimize(least_squares, START, ROWS, solver="gd", tol=1e-10, **constraint)
    assert_allclose(result.x, nnls(A, B)[0], atol=1e-3)


def test_x_keeps_its_shape_and_the_seed_decides_the_run():
    runs = [
        minimize(least_squares, np.zeros((2, 2)), ROWS, solver="sgd", step=0.01, max_epochs=2, tol=0, random_state=seed)
        for seed in (1, 1, 2)
    ]
    assert runs[0].x.shape == (2, 2)
    assert_array_equal(runs[0].x, runs[1].x)
    assert (runs[0].x != runs[2].x).any()


def test_endless_sampler_averages_its_draws():
    draws = np.random.default_rng(0).normal(3, 1, 2000)
    result = minimize(
        lambda x, samples: (np.mean((x - draws[samples]) ** 2) / 2, x - draws[samples].mean()),
        [0.0],
        None,
        solver="sgd",
        step=1,
        schedule=lambda t: 1 / t,
        max_epochs=2,
        tol=0,
    )
    assert result.x[0] == pytest.approx(draws.mean())


def test_sampling_weights_keep_the_objective():
    result = minimize(least_squares, START, ROWS, solver="saga", tol=1e-10, sampling_weights=(A**2).sum(axis=1) + 4)
    assert_allclose(result.x, np.linalg.lstsq(A, B, rcond=None)[0], atol=1e-3)


def test_stopping_short_warns(capsys):
    with pytest.warns(ConvergenceWarning, match="gap"):
        result = minimize(least_squares, START, ROWS, solver="sgd", step=1e-4, max_epochs=2, verbose=1)
    assert (result.success, result.message) == (False, "epoch_limit")
    assert "epoch 2" in capsys.readouterr().err


def test_callback_can_stop_the_run():
    def raising(state):
        if state.nit == 2:
            raise StopIteration

    for callback in (raising, lambda state: state.nit == 2):
        result = minimize(least_squares, START, ROWS, solver="sgd", step=1e-4, callback=callback)
        assert (result.message, result.nit) == ("cancelled", 2)


@pytest.mark.parametrize("name", ["fun", "callback", "schedule", "projection"])
def test_exception_in_a_callback_reaches_the_caller(name):
    arguments = {"fun": least_squares, "x0": START, "n_samples": ROWS, name: lambda *_: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        minimize(**arguments, solver="sgd", step=0.01)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"fun": lambda x, samples: 1.0}, "fun"),
        ({"fun": lambda x, samples: (1.0, np.ones(3))}, "gradient"),
        ({"fun": lambda x, samples: (np.nan, x)}, "NaN"),
        ({"x0": [np.nan]}, "x0"),
        ({"n_samples": 0}, "n_samples"),
        ({"sampling_weights": [1, 2]}, "sampling_weights"),
        ({"max_epochs": 0}, "max_epochs"),
        ({"loss": "hinge"}, "loss"),
    ],
)
def test_bad_input_is_named(change, named):
    with pytest.raises((TypeError, ValueError), match=named):
        minimize(**{"fun": least_squares, "x0": START, "n_samples": ROWS, **change})
