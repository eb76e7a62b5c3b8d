"""stochopt.Optimizer against the update rules written out in NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stochopt import Optimizer

GRADIENTS = np.random.default_rng(0).standard_normal((8, 5, 3))


def plain_adam(x, gradients, step):
    m = v = 0
    for t, g in enumerate(gradients, 1):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        x = x - step * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return x


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_adam_updates_in_place(order, dtype, tolerance):
    x = np.ones((5, 3), dtype, order)
    optimizer = Optimizer(x, step=0.1)
    for gradient in GRADIENTS:
        optimizer.step(gradient)
    assert_allclose(x, plain_adam(1, GRADIENTS, 0.1), atol=tolerance)


def test_a_parameter_with_no_gradient_rests():
    a, b = np.ones((5, 3)), np.ones((5, 3))
    optimizer = Optimizer([a, b], step=0.1)
    for t, gradient in enumerate(GRADIENTS):
        optimizer.step([gradient, None if t % 2 else gradient])
    assert_allclose(b, plain_adam(1, GRADIENTS[::2], 0.1))
    assert optimizer.steps.tolist() == [8, 4]


def test_sparse_gradient_touches_only_its_rows():
    x = np.ones((5, 3))
    Optimizer(x, "sgd", step=0.5).step(GRADIENTS[0, :2], rows=[1, 4])
    assert_allclose(x[[1, 4]], 1 - 0.5 * GRADIENTS[0, :2])
    assert (x[[0, 2, 3]] == 1).all()


def test_settings_change_between_steps():
    x = np.zeros(2)
    optimizer = Optimizer(x, "sgd", step=1)
    optimizer.step([3, 4])
    optimizer.set(step=2, clip_norm=1)
    assert optimizer.step([3, 4]).gradient_norm == pytest.approx(5)
    assert_allclose(x, [-4.2, -5.6], rtol=1e-6)


def test_own_schedule_and_projection():
    x = np.zeros(2)
    optimizer = Optimizer(x, "sgd", step=1, schedule=lambda t: 1 / t, projection=lambda x, metric: np.maximum(x, -2))
    for _ in range(2):
        optimizer.step([1, 5])
    assert x.tolist() == [-1.5, -2]


def test_zero_gradient_and_skip_nonfinite():
    x, gradient = np.zeros(2), np.ones(2)
    optimizer = Optimizer(x, "sgd", step=1, zero_gradient=True, skip_nonfinite=True)
    assert optimizer.step(np.array([1, np.nan])).skipped
    assert not optimizer.step(gradient).skipped
    assert (x.tolist(), gradient.tolist()) == ([-1, -1], [0, 0])


def test_pickle_resumes_with_the_same_bits():
    optimizer = Optimizer(np.ones((5, 3)), amsgrad=True)
    optimizer.step(GRADIENTS[0])
    resumed = pickle.loads(pickle.dumps(optimizer))
    for gradient in GRADIENTS[1:]:
        optimizer.step(gradient)
        resumed.step(gradient)
    assert_array_equal(optimizer.parameters, resumed.parameters)


@pytest.mark.parametrize("count", [2**24, 2**31 - 1])
def test_large_step_counts_rise(count):
    optimizer = Optimizer(np.ones(1, np.float32))
    optimizer.steps[0] = count
    optimizer.step([1])
    assert optimizer.steps[0] == count + 1


@pytest.mark.parametrize("name", ["schedule", "projection"])
def test_exception_in_a_callback_reaches_the_caller(name):
    with pytest.raises(ZeroDivisionError):
        Optimizer(np.ones(2), **{name: lambda *_: 1 / 0}).step([1, 1])


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: Optimizer(np.ones(3, int)), "parameters"),
        (lambda: Optimizer(np.ones(6)[::2]), "parameters"),
        (lambda: Optimizer(np.frombuffer(bytes(8))), "parameters"),
        (lambda: Optimizer(np.ones(3), "sag"), "solver|sag"),
        (lambda: Optimizer(np.ones(3), lr=0.1), "lr"),
        (lambda: Optimizer(np.ones(3), l2=0.1), "l2"),
        (lambda: Optimizer(np.ones(3), beta1=1), "beta1"),
        (lambda: Optimizer(np.ones(3)).step(np.ones(4)), "gradient"),
        (lambda: Optimizer(np.ones(3)).step(["a", "b", "c"]), "gradient"),
        (lambda: Optimizer([np.ones(3)]).step([]), "gradients"),
        (lambda: Optimizer(np.ones(3)).step([1], rows=[3]), "row"),
        (lambda: Optimizer(np.ones(3), zero_gradient=True).step([1, 1, 1]), "zero_gradient"),
        (lambda: Optimizer(np.ones(3), projection=lambda x, metric: x[:2]).step([1, 1, 1]), "projection"),
    ],
)
def test_bad_input_is_named(call, named):
    with pytest.raises((TypeError, ValueError), match=named):
        call()
