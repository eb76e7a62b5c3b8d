"""Each drop-in against its namesake, run until it has converged."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, svm

import stochopt

NAMES = ["LogisticRegression", "LinearSVC", "Ridge", "Lasso", "ElasticNet", "SGDClassifier", "SGDRegressor"]
WEIGHTS = np.random.default_rng(1).uniform(0, 3, 200)
TIGHT = {"tol": 1e-10, "max_iter": 200_000, "random_state": 0}


def namesake(name):
    return svm.LinearSVC if name == "LinearSVC" else getattr(linear_model, name)


def labels(amounts, classes):
    return np.array(["low", "middle", "top"])[np.digitize(amounts, [0, 1.5][: classes - 1])]


def assert_same_model(ours, theirs, x, tolerance):
    assert ours.coef_.shape == theirs.coef_.shape
    assert_allclose(ours.coef_, theirs.coef_, atol=tolerance)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=tolerance)
    assert ours.predict(x).shape == theirs.predict(x).shape
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
    if hasattr(ours, "predict_proba"):
        assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=tolerance)


@pytest.mark.parametrize("name", NAMES)
def test_takes_the_namesakes_parameters(name):
    ours, theirs = (inspect.signature(kind).parameters for kind in (getattr(stochopt, name), namesake(name)))
    expected = {key: parameter.default for key, parameter in theirs.items()}
    if name == "LogisticRegression" and "alpha" in theirs:  # scikit-learn 1.10 changed these, and ours stay as released
        expected |= {"C": 1.0, "dual": False, "intercept_scaling": 1, "solver": "lbfgs"}
    differing = {key for key in theirs if (ours[key].default, ours[key].kind) != (expected[key], theirs[key].kind)}
    assert differing <= ({"max_iter"} if name == "LogisticRegression" else set())


@pytest.mark.parametrize(("alpha", "cost"), [(8, 0.125), (0, np.inf)])
def test_alpha_is_the_inverse_of_c(rows, alpha, cost):
    x, y = rows[0], labels(rows[1], 2)
    reference = namesake("LogisticRegression")
    strength = {"alpha": alpha} if "alpha" in inspect.signature(reference).parameters else {"C": cost}
    ours = stochopt.LogisticRegression(alpha=alpha, solver="auto").fit(x, y, sample_weight=WEIGHTS)
    assert_same_model(ours, reference(**strength, **TIGHT).fit(x, y, sample_weight=WEIGHTS), x, 1e-5)


def test_an_estimator_that_was_pickled_before_alpha_fits_as_it_did(rows):
    x, y = rows[0], labels(rows[1], 2)
    old = stochopt.LogisticRegression(C=0.1)
    del old.alpha
    restored = pickle.loads(pickle.dumps(old))
    assert restored.get_params()["alpha"] == 1
    assert_array_equal(restored.fit(x, y).coef_, stochopt.LogisticRegression(C=0.1).fit(x, y).coef_)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    ("name", "classes", "parameters"),
    [
        ("LogisticRegression", 2, {"C": 0.1}),
        ("LogisticRegression", 2, {"C": np.inf}),
        ("LogisticRegression", 3, {"class_weight": "balanced"}),
        ("LogisticRegression", 3, {"class_weight": {"top": 4}, "C": 0.1, "fit_intercept": False}),
        ("LogisticRegression", 2, {"solver": "liblinear", "intercept_scaling": 0.3, "C": 0.05}),
        ("LogisticRegression", 2, {"solver": "saga", "l1_ratio": 0.5, "C": 0.05, "fit_intercept": False}),
        ("LinearSVC", 2, {"C": 0.01}),
        ("LinearSVC", 2, {"C": 0.05, "loss": "hinge", "class_weight": {"low": 2}}),
        ("LinearSVC", 3, {"C": 0.01, "penalty": "l1", "intercept_scaling": 2}),
        ("LinearSVC", 3, {"C": 0.01, "class_weight": "balanced"}),
    ],
)
def test_classifier_matches(rows, name, classes, parameters, layout):
    x, y = layout(rows[0]), labels(rows[1], classes)
    ours = getattr(stochopt, name)(**parameters).fit(x, y, sample_weight=WEIGHTS)
    theirs = namesake(name)(**parameters, **TIGHT).fit(x, y, sample_weight=WEIGHTS)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_same_model(ours, theirs, x, 1e-5)


@pytest.mark.parametrize(
    ("name", "targets", "parameters"),
    [
        ("Ridge", None, {"alpha": 30}),
        ("Ridge", 1, {"alpha": 0}),
        ("Ridge", 2, {"alpha": np.array([1.0, 300])}),
        ("Ridge", 2, {"positive": True, "fit_intercept": False}),
        ("Lasso", None, {"alpha": 0.2}),
        ("Lasso", 2, {"alpha": 0.05, "positive": True}),
        ("ElasticNet", 1, {"alpha": 0.3, "l1_ratio": 0.3, "selection": "random"}),
    ],
)
def test_regressor_matches(rows, name, targets, parameters):
    x, y = rows
    y = np.c_[y, x[:, 4] - y][:, :targets] if targets else y
    ours = getattr(stochopt, name)(**parameters).fit(x, y, sample_weight=WEIGHTS)
    assert_same_model(ours, namesake(name)(**parameters, **TIGHT).fit(x, y, sample_weight=WEIGHTS), x, 1e-5)


@pytest.mark.parametrize(
    ("classes", "parameters"),
    [
        (2, {}),
        (2, {"loss": "squared_hinge", "class_weight": "balanced"}),
        (3, {"loss": "log_loss", "class_weight": {"top": 2}}),
        (3, {"loss": "log_loss", "penalty": "elasticnet"}),
        (0, {}),
        (0, {"loss": "huber", "epsilon": 0.5, "penalty": "l1"}),
        (0, {"loss": "epsilon_insensitive", "epsilon": 0}),
    ],
)
def test_sgd_reaches_what_its_namesake_tends_to(rows, classes, parameters):
    x, y = rows[0], labels(rows[1], classes) if classes else rows[1]
    name = "SGDClassifier" if classes else "SGDRegressor"
    route = {"learning_rate": "invscaling", "eta0": 0.03, "power_t": 0.5, "tol": None, "max_iter": 5000}
    ours = getattr(stochopt, name)(alpha=0.2, **parameters).fit(x, y, sample_weight=WEIGHTS)
    theirs = namesake(name)(alpha=0.2, random_state=0, **parameters, **route).fit(x, y, sample_weight=WEIGHTS)
    assert_same_model(ours, theirs, x, 5e-3)


@pytest.mark.parametrize(("penalty", "modern"), [("l1", {"l1_ratio": 1}), (None, {"C": np.inf})])
def test_old_penalty_argument(rows, penalty, modern):
    x, y = rows[0], rows[1] > 0
    old = stochopt.LogisticRegression(penalty, C=0.05).fit(x, y)
    assert_array_equal(old.coef_, stochopt.LogisticRegression(**{"C": 0.05, **modern}).fit(x, y).coef_)


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (stochopt.LogisticRegression(C=0), "C must"),
        (stochopt.LogisticRegression(alpha=-1), "alpha must"),
        (stochopt.LogisticRegression(alpha=2, C=3), "not both"),
        (stochopt.LogisticRegression(l1_ratio=2), "l1_ratio"),
        (stochopt.LogisticRegression(solver="liblinear"), "liblinear"),
        (stochopt.LogisticRegression(max_iter=-1), "max_iter"),
        (stochopt.LogisticRegression(class_weight={0: -1}), "class_weight"),
        (stochopt.LinearSVC(multi_class="crammer_singer"), "multi_class"),
        (stochopt.Ridge(alpha=[1, 2]), "alpha"),
        (stochopt.Lasso(alpha=-1), "alpha"),
        (stochopt.SGDClassifier(loss="modified_huber"), "loss"),
        (stochopt.SGDClassifier(early_stopping=True), "early_stopping"),
        (stochopt.SGDRegressor(loss="epsilon_insensitive"), "epsilon"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_raises(rows, estimator, named):
    with pytest.raises(ValueError, match=named):
        estimator.fit(rows[0], np.arange(200) % 3)


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_shapes_for_one_column_of_targets(rows, name, fit_intercept):
    x, y = rows[0], rows[1][:, None]
    ours, theirs = (getattr(home, name)(fit_intercept=fit_intercept).fit(x, y) for home in (stochopt, linear_model))
    assert (ours.coef_.shape, np.shape(ours.intercept_)) == (theirs.coef_.shape, np.shape(theirs.intercept_))
