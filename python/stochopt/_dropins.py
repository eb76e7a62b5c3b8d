"""scikit-learn's estimators by name. Each only translates its namesake's parameters to the same objective."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from stochopt._estimator import Classifier, Regressor, one_of
from stochopt._input import Array, Data, Labels, as_floats, with_constant_column
from stochopt._model import Model, fit
from stochopt._settings import seed, thread_count

L1_SHARES = {"l2": 0.0, "l1": 1.0}


def in_range(name: str, value: Any, low: float, high: float = math.inf, *, above: bool = False) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high or (above and value == low):
        limit = f" and at most {high}" if high < math.inf else ""
        raise ValueError(f"{name} must be a number {'above' if above else 'of at least'} {low}{limit}, not {value!r}")
    return float(value)


def mix(strength: float, l1_share: float) -> dict[str, Any]:
    return {"l2": strength * (1 - l1_share), "l1": strength * l1_share or None}


def total_weight(data: Data) -> float:
    """Bad weights give 1, so that it is the library that names their fault."""
    total = data.x.rows if data.weights is None else float(data.weights.sum())
    return total if 0 < total < math.inf else 1.0


class _DropIn:
    tol: float | None
    max_iter: int | None
    fit_intercept: bool
    random_state: Any

    def _objective(self, data: Data) -> dict[str, Any]:
        """Return the settings that make the library's objective a multiple of the namesake's."""
        raise NotImplementedError

    def _intercept_column(self) -> float | None:
        """Return the constant of the column whose penalised weight stands for the intercept, as in LIBLINEAR."""
        return None

    def _fit_objective(self, data: Data, objective: Mapping[str, Any], start: Model | None = None) -> Model:
        parameters = {
            "tol": self.tol,
            "max_iter": self.max_iter,
            "fit_intercept": self.fit_intercept,
            "n_jobs": thread_count(getattr(self, "n_jobs", None)),
            "random_state": seed(self.random_state),
            **objective,
        }
        verbose, constant = getattr(self, "verbose", 0), self._intercept_column() if self.fit_intercept else None
        if constant is None:
            return fit(data, parameters, start, verbose)
        widened = data._replace(x=with_constant_column(data.x, constant))
        model = fit(widened, parameters | {"fit_intercept": False}, None, verbose)
        coef, intercept = model.coef[:, :-1], model.coef[:, -1] * constant
        return Model.from_weights(parameters, model.class_values, coef, intercept, model.record, model.history)


class DropInClassifier(_DropIn, Classifier):
    class_weight: Any

    def _fits_each_class_alone(self) -> bool:
        """Whether, above two classes, the library's own treatment would differ from the namesake's."""
        return False

    def _class_weights(self, data: Data, labels: Labels, values: Array) -> Array:
        if isinstance(self.class_weight, Mapping):
            return labels.weights(self.class_weight, values)
        if not one_of("class_weight, if not a dict,", self.class_weight, (None, "balanced")):
            return np.ones(len(values))
        totals = np.bincount(np.searchsorted(values, data.y), self._balancing_weights(data))
        return np.asarray(np.divide(totals.mean(), totals, out=np.zeros(len(values)), where=totals > 0))

    def _balancing_weights(self, data: Data) -> Array | None:
        return data.weights

    def _solve(self, data: Data, labels: Labels) -> Model:
        if self.class_weight is not None or self._fits_each_class_alone():
            values = labels.distinct()
            factors = self._class_weights(data, labels, values)
            if len(values) > 2 and self._fits_each_class_alone():
                models = [self._against_the_rest(data, *pair) for pair in zip(values, factors, strict=True)]
                return Model.stacked(models, values)
            if self.class_weight is not None:
                data = _reweighted(data, factors[np.searchsorted(values, data.y)])
        return self._fit_objective(data, self._objective(data), self._start(data.x))

    def _against_the_rest(self, data: Data, value: float, weight: float) -> Model:
        is_member = data.y == value
        data = _reweighted(data._replace(y=is_member.astype(float)), np.where(is_member, weight, 1.0))
        return self._fit_objective(data, self._objective(data))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model to the optimum of the namesake's objective."""
        return self._fit(self._solve, X, y, sample_weight, None)


def _reweighted(data: Data, factors: Array) -> Data:
    return data._replace(weights=factors if data.weights is None else factors * data.weights)


class DropInRegressor(_DropIn, Regressor):
    _y_was_2d = False

    def _keep_names(self, x: Any, y: Any) -> None:
        super()._keep_names(x, y)
        self._y_was_2d = np.asarray(y).ndim == 2

    def _shaped(self, model: Model) -> tuple[Array, Any]:
        coef, intercept = super()._shaped(model)
        return coef, model.intercept if self._y_was_2d and self.fit_intercept else intercept

    def _loss(self) -> str:
        return "squared"

    def _solve(self, data: Data) -> Model:
        return self._fit_objective(data, self._objective(data), self._start(data.x))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model to the optimum of the namesake's objective."""
        return self._fit(self._solve, X, y, sample_weight, None)


@dataclass(eq=False, repr=False)
class LogisticRegression(DropInClassifier):
    """`sklearn.linear_model.LogisticRegression`: l2 = alpha·(1 − l1_ratio) / Σsᵢ and l1 = alpha·l1_ratio / Σsᵢ.

    Give either `alpha` or `C`, which is its inverse.
    """

    penalty: str | None = "deprecated"
    _: KW_ONLY
    alpha: float = 1.0
    C: float = 1.0
    l1_ratio: float | None = 0.0
    dual: bool = False
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Any = None
    random_state: Any = None
    solver: str = "lbfgs"
    max_iter: int = 1000
    verbose: int = 0
    warm_start: bool = False
    n_jobs: int | None = None

    def _loss(self) -> str:
        return "logistic"

    def _objective(self, data: Data) -> dict[str, Any]:
        newtons = ("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky")
        one_of("solver", self.solver, ("auto", "lbfgs", "liblinear", *newtons, "sag", "saga"))
        if one_of("penalty", self.penalty, ("deprecated", "l2", "l1", "elasticnet", None)) is None:
            return {"loss": self._loss(), "l2": 0.0}
        ratio = 0 if self.l1_ratio is None and self.penalty != "elasticnet" else self.l1_ratio
        share = L1_SHARES.get(str(self.penalty), in_range("l1_ratio", ratio, 0, 1))
        return {"loss": self._loss(), **mix(self._strength() / total_weight(data), share)}

    def _strength(self) -> float:
        alpha, cost = in_range("alpha", self.alpha, 0), in_range("C", self.C, 0, above=True)
        if alpha != 1 and cost != 1:
            raise ValueError("give alpha or C, which is its inverse, but not both")
        return alpha / cost

    def _intercept_column(self) -> float | None:
        is_liblinear = self.solver == "liblinear"
        return in_range("intercept_scaling", self.intercept_scaling, 0, above=True) if is_liblinear else None

    def _solve(self, data: Data, labels: Labels) -> Model:
        if self.solver == "liblinear" and len(labels.distinct()) > 2:
            raise ValueError("solver='liblinear' does not support multiclass classification: choose another")
        return super()._solve(data, labels)

    def _adopt(self, model: Model, x: Any = None) -> None:
        super()._adopt(model, x)
        self.n_iter_ = np.array([self.n_iter_])


@dataclass(eq=False, repr=False)
class LinearSVC(DropInClassifier):
    """`sklearn.svm.LinearSVC`: l2 or l1 = 1 / (C·Σsᵢ), and the intercept is penalised."""

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: bool | str = "auto"
    tol: float = 1e-4
    C: float = 1.0
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Any = None
    verbose: int = 0
    random_state: Any = None
    max_iter: int = 1000

    def _loss(self) -> str:
        return str(one_of("loss", self.loss, ("hinge", "squared_hinge")))

    def _objective(self, data: Data) -> dict[str, Any]:
        one_of("multi_class", self.multi_class, ("ovr",))
        share = L1_SHARES[one_of("penalty", self.penalty, L1_SHARES)]
        return {"loss": self._loss(), **mix(1 / (in_range("C", self.C, 0, above=True) * total_weight(data)), share)}

    def _intercept_column(self) -> float | None:
        return in_range("intercept_scaling", self.intercept_scaling, 0, above=True)

    def _fits_each_class_alone(self) -> bool:
        return self.class_weight is not None


@dataclass(eq=False, repr=False)
class Ridge(DropInRegressor):
    """`sklearn.linear_model.Ridge`: l2 = alpha / Σsᵢ, with one alpha or one for each target."""

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: Any = None

    def _penalised(self, data: Data, alpha: float) -> Model:
        l2 = in_range("alpha", alpha, 0) / total_weight(data)
        return self._fit_objective(data, {"loss": self._loss(), "l2": l2, "lower": 0.0 if self.positive else None})

    def _solve(self, data: Data) -> Model:
        one_of("solver", self.solver, ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"))
        alphas = as_floats(self.alpha, "alpha").ravel().tolist()
        if len(alphas) == 1:
            return self._penalised(data, alphas[0])
        targets = np.atleast_2d(data.y.T)
        if len(alphas) != len(targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {len(targets)} targets")
        pairs = zip(targets, alphas, strict=True)
        return Model.stacked([self._penalised(data._replace(y=y.copy()), alpha) for y, alpha in pairs], np.empty(0))


@dataclass(eq=False, repr=False)
class _Lasso(DropInRegressor):
    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    precompute: Any = False
    copy_X: bool = True
    max_iter: int = 1000
    tol: float = 1e-4
    warm_start: bool = False
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"

    def _objective(self, data: Data) -> dict[str, Any]:
        share = in_range("l1_ratio", getattr(self, "l1_ratio", 1), 0, 1)
        penalty = mix(in_range("alpha", self.alpha, 0), share)
        return {"loss": self._loss(), **penalty, "lower": 0.0 if self.positive else None}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit the model to the optimum of the namesake's objective. The input is always checked."""
        return self._fit(self._solve, X, y, sample_weight, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # alpha = 1 zeroes every weight of standardised data
        return tags


@dataclass(eq=False, repr=False)
class Lasso(_Lasso):
    """`sklearn.linear_model.Lasso`: l1 = alpha."""


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(_Lasso):
    """`sklearn.linear_model.ElasticNet`: l2 = alpha·(1 − l1_ratio) and l1 = alpha·l1_ratio."""

    l1_ratio: float = 0.5
