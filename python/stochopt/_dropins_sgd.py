"""The drop-ins for scikit-learn's SGD estimators: `fit` finds the optimum that they tend to."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax

from stochopt._dropins import L1_SHARES, DropInClassifier, DropInRegressor, in_range, mix, total_weight
from stochopt._estimator import Estimator, one_of
from stochopt._input import Array, Data, Labels
from stochopt._model import Model, Prediction, Record
from stochopt._online import OnlineClassifier, OnlineRegressor


@dataclass(eq=False, repr=False, kw_only=True)
class _SGD(Estimator):
    penalty: str | None = "l2"
    alpha: float = 1e-4
    l1_ratio: float | None = 0.15
    fit_intercept: bool = True
    max_iter: int | None = 1000
    tol: float | None = 1e-3
    shuffle: bool = True
    verbose: int = 0
    epsilon: float = 0.1
    random_state: Any = None
    eta0: float = 0.01
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    warm_start: bool = False
    average: bool | int = False

    def _penalty(self, rows_per_weight: float) -> dict[str, Any]:
        if self.early_stopping:
            raise ValueError("early_stopping must be False: it would change the objective by holding rows out")
        if one_of("penalty", self.penalty, ("l2", "l1", "elasticnet", None)) is None:
            return {"l2": 0.0}
        share = L1_SHARES[self.penalty] if self.penalty in L1_SHARES else in_range("l1_ratio", self.l1_ratio, 0, 1)
        return mix(in_range("alpha", self.alpha, 0) * rows_per_weight, share)

    def _warn_if_short(self, record: Record, stacklevel: int) -> None:
        if self.tol is not None:  # None asks for no more than max_iter epochs
            super()._warn_if_short(record, stacklevel + 2)  # for this method and the subclass's own `fit`


@dataclass(eq=False, repr=False)
class SGDClassifier(_SGD, DropInClassifier, OnlineClassifier):
    """`sklearn.linear_model.SGDClassifier`: the penalty is alpha·n / Σsᵢ, and each class is fitted against the rest."""

    loss: str = "hinge"
    _: KW_ONLY
    n_jobs: int | None = None
    learning_rate: str = "optimal"
    power_t: float = 0.5
    class_weight: Any = None

    def _loss(self) -> str:
        losses = {"hinge": "hinge", "log_loss": "logistic", "squared_hinge": "squared_hinge"}
        return losses[one_of("loss", self.loss, losses)]

    def _objective(self, data: Data) -> dict[str, Any]:
        return {"loss": self._loss(), **self._penalty(data.x.rows / total_weight(data))}

    def _parameters(self, labels: Labels) -> dict[str, Any]:
        if not isinstance(self.class_weight, Mapping | None):
            raise ValueError(f"class_weight must be a dict or None for partial_fit, not {self.class_weight!r}")
        weights = labels.weights(self.class_weight, labels.values) if self.class_weight else None
        return {"loss": self._loss(), "fit_intercept": self.fit_intercept, "class_weight": weights, **self._penalty(1)}

    def fit(  # type: ignore[override]
        self, X: Any, y: Any = None, coef_init: Any = None, intercept_init: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the model to the optimum of the namesake's objective, which does not depend on the first weights."""
        return super().fit(X, y, sample_weight)

    def _balancing_weights(self, data: Data) -> None:
        return None

    def _fits_each_class_alone(self) -> bool:
        return self.class_weight is not None or self.loss == "log_loss"

    def _has_separate_sigmoids(self) -> bool:
        return len(self._current_model().coef) > 1 and self.loss == "log_loss" and self._learner is None

    def _probabilities(self, x: Any, offset: Any) -> Array:
        if not self._has_separate_sigmoids():
            return super()._probabilities(x, offset)
        return np.asarray(softmax(log_expit(self._predict(x, offset, Prediction.SCORES)), axis=1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `stochopt.load`, the command and the C library read."""
        if self._has_separate_sigmoids():
            raise ValueError("a model file would give softmax probabilities: use pickle, or LogisticRegression")
        super().save(path)


@dataclass(eq=False, repr=False)
class SGDRegressor(_SGD, DropInRegressor, OnlineRegressor):
    """`sklearn.linear_model.SGDRegressor`: the penalty is alpha·n / Σsᵢ."""

    loss: str = "squared_error"
    _: KW_ONLY
    learning_rate: str = "invscaling"
    power_t: float = 0.25

    _several_targets = False

    def _loss(self) -> str:
        losses = {"squared_error": "squared", "huber": "huber", "epsilon_insensitive": "quantile"}
        return losses[one_of("loss", self.loss, losses)]

    def _objective(self, data: Data) -> dict[str, Any]:
        return self._parameters(data.x.rows / total_weight(data))

    def _parameters(self, rows_per_weight: float = 1) -> dict[str, Any]:
        loss = self._loss()
        if loss == "quantile" and self.epsilon != 0:
            raise ValueError(f"epsilon must be 0 with loss='epsilon_insensitive', not {self.epsilon!r}")
        threshold = in_range("epsilon", self.epsilon, 0, above=True) if loss == "huber" else None
        scale = 0.5 if loss == "quantile" else 1.0  # the median's loss is half the absolute error
        penalty = self._penalty(scale * rows_per_weight)
        return {"loss": loss, "huber_threshold": threshold, "fit_intercept": self.fit_intercept, **penalty}

    def fit(  # type: ignore[override]
        self, X: Any, y: Any = None, coef_init: Any = None, intercept_init: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the model to the optimum of the namesake's objective, which does not depend on the first weights."""
        return super().fit(X, y, sample_weight)

    def _shaped(self, model: Model) -> tuple[Array, Any]:
        return model.coef[0], model.intercept
