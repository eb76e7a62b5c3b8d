"""scikit-learn's own checks of its estimator conventions."""

from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import stochopt

ESTIMATORS = [
    stochopt.LinearClassifier(),
    stochopt.LinearRegressor(),
    stochopt.LinearClassifierCV(penalties=4, cv=2),
    stochopt.LinearRegressorCV(penalties=4, cv=2),
    stochopt.LogisticRegression(),
    stochopt.LinearSVC(),
    stochopt.Ridge(),
    stochopt.Lasso(),
    stochopt.ElasticNet(),
    stochopt.SGDClassifier(),
    stochopt.SGDRegressor(),
]


def expected_failures(estimator):
    """Its namesake fails these too: the objective holds the row count, which repeating a row changes."""
    if not isinstance(estimator, stochopt.SGDRegressor):
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": "alpha is per row" for kind in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_check_estimator(estimator, check):
    check(estimator)


def test_column_names():
    for estimator in ESTIMATORS:
        check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
