"""partial_fit and regret, against online gradient descent written out in NumPy."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import stochopt
from stochopt import LinearClassifier, LinearRegressor, SGDClassifier, SGDRegressor

CLASSES = np.array(["a", "b", "c"])


def plain_descent(x, y, step):
    w, losses = np.zeros(x.shape[1]), []
    for row, target in zip(x, y, strict=True):
        losses.append((row @ w - target) ** 2 / 2)
        w = w - step * (row @ w - target) * row
    return w, np.array(losses)


def test_weights_loss_and_regret_match_a_plain_loop(rows):
    x, y = rows
    model = LinearRegressor(solver="sgd", step=0.05, fit_intercept=False)
    model.partial_fit(x[:37], y[:37]).partial_fit(x[37:], y[37:])
    w, losses = plain_descent(x, y, 0.05)
    assert_allclose(model.coef_, w)
    assert model.objective_ == pytest.approx(losses.mean())
    regret = pickle.loads(pickle.dumps(model)).regret(x, y)
    assert regret.regret == pytest.approx(losses.sum() - np.linalg.lstsq(x, y, rcond=None)[1][0] / 2)
    assert regret.average == pytest.approx(regret.regret / 200)


@pytest.mark.parametrize("kind", [LinearClassifier, SGDClassifier])
def test_pickled_midway_gives_the_same_bits(rows, kind):
    order = np.argsort(rows[1] > 0, kind="stable")  # so that the first batch lacks classes
    x, y = rows[0][order], CLASSES[np.digitize(rows[1], [0, 2])][order]
    whole = kind(class_weight={"c": 2}).partial_fit(x, y, CLASSES)
    begun = kind(class_weight={"c": 2}).partial_fit(x[:37], y[:37], CLASSES[::-1])
    assert_array_equal(pickle.loads(pickle.dumps(begun)).partial_fit(x[37:], y[37:]).coef_, whole.coef_)
    assert_array_equal(whole.classes_, CLASSES)


def test_the_defaults_learn(rows):
    x, y = rows
    assert SGDRegressor().partial_fit(x, y).score(x, y) > 0.9 * LinearRegressor().fit(x, y).score(x, y)
    assert SGDClassifier().partial_fit(x, y > 0, [False, True]).score(x, y > 0) > 0.75


def test_goes_on_from_a_fit_and_follows_set_params(rows):
    x, y = rows
    model = LinearRegressor(fit_intercept=False, l2=0).fit(x, y).set_params(solver="sgd")
    for step in (0.1, 0.5):
        expected = model.coef_ - step * (x[0] @ model.coef_ - y[0]) * x[0]
        assert_allclose(model.set_params(step=step).partial_fit(x[:1], y[:1]).coef_, expected)


def test_a_saved_model_learns_from_the_next_file(rows, tmp_path):
    x, y = rows[0][:, :1], CLASSES[np.digitize(rows[1], [0, 2])]
    later = y != "a"
    for name, chosen in (("first", slice(None)), ("second", later)):
        lines = (f"{value},{label}\n" for value, label in zip(x[chosen, 0], y[chosen], strict=True))
        (tmp_path / f"{name}.csv").write_text("size,kind\n" + "".join(lines))
    LinearClassifier().fit(stochopt.load_table(tmp_path / "first.csv", label="kind")).save(tmp_path / "model")
    model = stochopt.load(tmp_path / "model")
    model.partial_fit(stochopt.load_table(tmp_path / "second.csv", model=model, labelled=True))
    plain = LinearClassifier().fit(x, y).partial_fit(x[later], y[later])
    assert_array_equal(model.predict(stochopt.load_table(tmp_path / "first.csv", model=model)), plain.predict(x))


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_a_bad_row_late_in_a_long_call_keeps_those_before_it(layout):
    x = np.random.default_rng(0).random((25_000, 100))
    y, weights = x.sum(axis=1), x[:, 0].copy()
    model, expected = LinearRegressor().partial_fit(layout(x[:1]), y[:1]), LinearRegressor()
    expected.partial_fit(layout(x[:1]), y[:1])
    for rows in (slice(0, 12_000), slice(12_000, 24_000)):
        expected.partial_fit(layout(x[rows]), y[rows], weights[rows])
    x[24_000, 3] = np.inf
    with pytest.raises(ValueError, match="X: row 24000"):
        model.partial_fit(layout(x), y, weights)
    assert_array_equal(model.coef_, expected.coef_)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda x: LinearClassifier().partial_fit(x, [0, 1]), "classes"),
        (lambda x: LinearClassifier().partial_fit(x, [0, 2], [0, 1]), "y holds the label 2"),
        (lambda x: LinearClassifier().partial_fit(x, [0, np.nan], [0, 1]), "y holds NaN"),
        (lambda x: LinearClassifier().fit(x, [0, 1]).partial_fit(x, [0, 1], [0, 1, 2]), "classes"),
        (lambda x: LinearClassifier(solver="sag").partial_fit(x, [0, 1], [0, 1]), "solver"),
        (lambda x: LinearRegressor().partial_fit(x, [0, np.nan]), "y holds NaN"),
        (lambda x: LinearRegressor().fit(x, [0, 1]).regret(x, [0, 1]), "partial_fit"),
    ],
)
def test_bad_input_is_named(call, named):
    with pytest.raises(ValueError, match=named):
        call(np.eye(2))


def test_regret_of_the_callers_own_losses():
    costs = np.random.default_rng(0).random((50, 3))
    regret, best = stochopt.measure_regret(
        lambda x, rounds: (np.mean(costs[rounds] @ x), costs[rounds].mean(axis=0)),
        np.full(3, 1 / 3),
        50,
        suffered=costs.mean(axis=1).sum(),
        constraint="simplex",
    )
    assert_allclose(best, np.eye(3)[costs.sum(axis=0).argmin()], atol=1e-3)
    assert regret.regret == pytest.approx(costs.mean(axis=1).sum() - costs.sum(axis=0).min(), abs=1e-2)


def test_a_learner_with_many_dense_weights_survives_pickling():
    x = np.random.default_rng(0).standard_normal((6, 20_000))
    model = LinearRegressor().partial_fit(x[:3], x[:3, 0])
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(*(each.partial_fit(x[3:], x[3:, 0]).coef_ for each in (model, twin)))
