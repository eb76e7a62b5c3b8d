import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

import stochopt
from stochopt import LinearClassifier, LinearRegressor, fit_path


@pytest.mark.parametrize("l1_ratio", [1, 0.4])
def test_a_path_is_scikit_learns(rows, l1_ratio):
    asked = {"alphas": [0.01, 1, 0.1, 0.4], "l1_ratio": l1_ratio}
    alphas, coefs, _ = enet_path(*rows, **asked, tol=1e-14)
    path = fit_path(LinearRegressor(fit_intercept=False), *rows, penalties=asked["alphas"], l1_ratio=l1_ratio)
    np.testing.assert_allclose([model.l1 + model.l2 for model in path], alphas)
    np.testing.assert_allclose([model.coef_ for model in path], coefs.T, atol=1e-9)


def test_a_proposed_path_starts_where_the_first_weight_is_about_to_leave_zero(rows):
    x, y = rows
    path = fit_path(LinearRegressor(), x, y, penalties=7)
    assert len(path) == 7
    assert path[0].l1 == pytest.approx(np.abs(x.T @ (y - y.mean())).max() / len(y))
    assert [np.count_nonzero(path[place].coef_) for place in (0, -1)] == [0, 5]


def test_each_model_is_the_fit_that_its_parameters_give(rows, tmp_path):
    x, y = rows
    labels, weights = np.array(["a", "b", "c"])[np.digitize(y, [0, 1])], np.arange(200.0)
    template = LinearClassifier("squared_hinge", l2=5, class_weight={"a": 2})
    for model in fit_path(template, x, labels, penalties=[0.1, 0.01], l1_ratio=0.5, sample_weight=weights):
        model.save(tmp_path / "model")
        for twin in clone(model), stochopt.load(tmp_path / "model"):
            np.testing.assert_allclose(twin.fit(x, labels, weights).coef_, model.coef_, atol=1e-7)
        np.testing.assert_array_equal(model.predict(x), twin.predict(x))
        assert set(model.history_["part"]) <= {0, 1, 2}
        assert 0 < model.history_["epoch"].max() <= model.n_iter_
    assert template.l2 == 5
    assert not hasattr(template, "coef_")


def test_stopping_short_warns_the_caller(rows):
    with pytest.warns(ConvergenceWarning, match="gap") as caught:
        fit_path(LinearRegressor(solver="saga", max_epochs=1, tol=1e-12), *rows, penalties=[0.01])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("bad", [{"penalties": 0}, {"penalties": []}, {"penalties": [-1]}, {"l1_ratio": 2}])
def test_a_bad_argument_is_named(rows, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fit_path(LinearRegressor(), *rows, **bad)


def test_other_estimators_are_refused(rows):
    with pytest.raises(TypeError, match="estimator"):
        fit_path(stochopt.Lasso(), *rows)
