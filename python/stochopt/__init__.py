"""Stochastic optimisation in C: linear models with a certificate, and fused optimisers."""

from stochopt._compare import Comparison, compare
from stochopt._core import version as __version__
from stochopt._dropins import ElasticNet, Lasso, LinearSVC, LogisticRegression, Ridge
from stochopt._dropins_sgd import SGDClassifier, SGDRegressor
from stochopt._linear import LinearClassifier, LinearRegressor
from stochopt._minimize import measure_regret, minimize
from stochopt._online import Regret
from stochopt._optimizer import Optimizer
from stochopt._path import fit_path
from stochopt._read import load_svmlight, load_table
from stochopt._store import load
from stochopt._table import Table
from stochopt._tuned import LinearClassifierCV, LinearRegressorCV

__all__ = [
    "Comparison",
    "ElasticNet",
    "Lasso",
    "LinearClassifier",
    "LinearClassifierCV",
    "LinearRegressor",
    "LinearRegressorCV",
    "LinearSVC",
    "LogisticRegression",
    "Optimizer",
    "Regret",
    "Ridge",
    "SGDClassifier",
    "SGDRegressor",
    "Table",
    "__version__",
    "compare",
    "fit_path",
    "load",
    "load_svmlight",
    "load_table",
    "measure_regret",
    "minimize",
]
