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


@parametrize_with_checks(ESTIMATORS)
def test_check_estimator(estimator, check):
    check(estimator)


def test_column_names():
    for estimator in ESTIMATORS:
        check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
