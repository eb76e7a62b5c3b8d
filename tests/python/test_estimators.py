"""What the estimators pass to the library, and how they sit among scikit-learn's tools."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, PoissonRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stochopt import LinearClassifier, LinearClassifierCV, LinearRegressor, LinearRegressorCV


def test_ridge_has_its_closed_form_and_record(rows):
    x, y = rows
    factors = np.arange(5.0)
    model = LinearRegressor(l2=0.5, penalty_factors=factors, fit_intercept=False).fit(x, y, offset=x[:, 0])
    w = np.linalg.solve(x.T @ x / 200 + np.diag(0.5 * factors), x.T @ (y - x[:, 0]) / 200)
    assert_allclose(model.coef_, w, atol=1e-8)
    assert_allclose(model.predict(x, offset=x[:, 0]), x @ w + x[:, 0], atol=1e-7)
    assert model.objective_ == pytest.approx(np.mean((y - x[:, 0] - x @ w) ** 2) / 2 + factors @ w**2 / 4)
    assert (model.l2_, model.l1_, model.intercept_) == (0.5, 0, 0)
    assert model.gap_ <= model.tol
    assert model.history_["epoch"][-1] == model.n_iter_


def test_default_penalty(rows):
    assert LinearRegressor().fit(*rows, sample_weight=2).l2_ == pytest.approx(1 / 400)
    assert LinearRegressor(l1=0.1).fit(*rows).l2_ == 0


def test_parameters_of_the_losses(rows):
    x, y = rows
    assert np.mean(y < LinearRegressor("quantile", quantile=0.9).fit(x, y).predict(x)) == pytest.approx(0.9, abs=0.03)
    model = LinearRegressor("huber", huber_threshold=0.2, l2=0).fit(x, y)
    assert_allclose(np.clip(y - model.predict(x), -0.2, 0.2) @ x, 0, atol=1e-6)
    counts = np.exp(y / 2).round()
    expected = PoissonRegressor(alpha=0.1, tol=1e-10).fit(x, counts).predict(x)
    assert_allclose(LinearRegressor("poisson", l2=0.1).fit(x, counts).predict(x), expected, rtol=1e-6)


def test_bounds(rows):
    model = LinearRegressor(lower=0, upper=[0.3, 9, 9, 9, 9]).fit(*rows)
    assert model.coef_[:2].tolist() == [0.3, 0]


def test_class_weights_are_row_weights(rows):
    x, y = rows[0], np.array(["c", "a", "b"])[np.digitize(rows[1], [0, 2])]
    by_class = LinearClassifier(class_weight={"c": 5}).fit(x, y)
    assert_allclose(by_class.coef_, LinearClassifier().fit(x, y, np.where(y == "c", 5, 1)).coef_, atol=1e-7)
    assert_allclose(by_class.predict_proba(x), softmax(x @ by_class.coef_.T + by_class.intercept_, axis=1))
    balanced = LinearClassifier(class_weight="balanced", l2=1e9).fit(x, y)
    assert_allclose(balanced.predict_proba(x), 1 / 3, atol=1e-6)


def test_named_solver_takes_its_options(rows):
    x, y = rows
    model = LinearRegressor(solver="adam", step=0.1, batch_size=200, max_epochs=1, options={"epsilon": 1.0})
    with pytest.warns(ConvergenceWarning):
        model.set_params(fit_intercept=False).fit(x, y)
    descent = x.T @ y / 200
    assert_allclose(model.coef_, 0.1 * descent / (abs(descent) + 1))


def test_stopping_short_warns_with_the_gap(rows, capsys):
    model = LinearRegressor(solver="sgd", step=1e-4, max_epochs=2, verbose=1)
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(*rows)
    assert f"gap of {model.gap_:.2e}" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert model.stop_reason_ == "epoch_limit"
    assert "epoch 2: objective" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_start_goes_on(rows):
    once = LinearRegressor(solver="gd", step=0.1, max_epochs=2, warm_start=True).fit(*rows)
    assert_allclose(once.fit(*rows).coef_, LinearRegressor(solver="gd", step=0.1, max_epochs=4).fit(*rows).coef_)


def test_edited_weights_are_used(rows):
    x, y = rows
    model = LinearRegressor().fit(x, y)
    first = model.coef_
    first[1:] = 0
    assert_allclose(model.predict(x), x[:, 0] * first[0] + model.intercept_)
    model.coef_, model.intercept_ = np.ones(5), 2
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(x), x.sum(axis=1) + 2)
    assert_allclose(model.predict(x), x.sum(axis=1) + 2)
    assert first[1] == 0

    made = LinearClassifier()
    made.coef_, made.intercept_, made.classes_ = np.ones((1, 5)), np.zeros(1), np.array(["no", "yes"])
    assert_array_equal(made.predict(x), np.where(x.sum(axis=1) > 0, "yes", "no"))


def test_copies_are_exact_and_separate(rows):
    model = LinearClassifier().fit(rows[0], np.where(rows[1] > 0, "yes", "no"))
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(twin.predict_proba(rows[0]), model.predict_proba(rows[0]))
        assert (twin.gap_, twin.classes_.tolist()) == (model.gap_, ["no", "yes"])
        twin.coef_[:] = 0
        assert model.coef_.all()


def test_grid_search_over_a_pipeline(rows):
    pipeline = make_pipeline(StandardScaler(), LinearRegressor())
    search = GridSearchCV(pipeline, {"linearregressor__l2": [100, 0.01]}, n_jobs=2, error_score="raise").fit(*rows)
    assert search.best_params_ == {"linearregressor__l2": 0.01}
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, *rows).mean())


def test_cross_validation_matches_lasso_cv(rows):
    strengths, folds = [0.001, 0.3, 0.03], KFold(4)
    ours = LinearRegressorCV(penalties=strengths, l1_ratio=1, cv=folds).fit(*rows)
    theirs = LassoCV(alphas=strengths, cv=folds, tol=1e-12).fit(*rows)
    assert_allclose(ours.cv_results_["loss"], theirs.mse_path_.mean(axis=1) / 2, rtol=1e-6)
    assert ours.l1_ == ours.cv_results_["l1"][ours.best_index_] == theirs.alpha_
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)


def test_cross_validation_by_groups(rows):
    x, y, groups = rows[0], np.where(rows[1] > 0, "yes", "no"), np.arange(200) % 7
    model = LinearClassifierCV(penalties=3, cv=GroupKFold(3)).fit(x, y, groups=groups)
    held_out = cross_val_predict(LinearClassifier(l2=model.l2_), x, y, groups=groups, cv=GroupKFold(3))
    assert len(model.cv_results_["l2"]) == 3
    assert model.cv_results_["accuracy"][model.best_index_] == pytest.approx(np.mean(held_out == y))


@pytest.mark.parametrize(
    ("name", "value"),
    [("cv", 1), ("cv", "five"), ("cv", [([0], [999])]), ("penalties", 0), ("penalties", [-1]), ("l1_ratio", 2)],
)
def test_bad_search_is_named(rows, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        LinearRegressorCV(**{name: value}).fit(*rows)


def test_a_class_too_rare_for_the_folds_is_named(rows):
    with pytest.raises(ValueError, match="class 'rare' has only 1 row"):
        LinearClassifierCV().fit(rows[0], ["a"] * 100 + ["b"] * 99 + ["rare"])
