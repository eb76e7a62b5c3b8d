"""The estimators that take the library's own settings."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from stochopt._estimator import CLASSIFIER_LOSSES, REGRESSOR_LOSSES, Classifier, Regressor, one_of
from stochopt._input import Data, Labels
from stochopt._model import Model, fit
from stochopt._online import OnlineClassifier, OnlineRegressor
from stochopt._settings import seed, thread_count
from stochopt._team import Team

_PASSED_ON = (
    "solver",
    "tol",
    "max_epochs",
    "fit_intercept",
    "lower",
    "upper",
    "penalty_factors",
    "step",
    "schedule",
    "batch_size",
)


def class_weighting(class_weight: Mapping[Any, float] | str | None, labels: Labels) -> dict[str, Any]:
    """Return the settings that stand for `class_weight`."""
    if isinstance(class_weight, Mapping):
        return {"class_weight": labels.weights(class_weight, labels.distinct())}
    return {"balanced": True} if one_of("class_weight, if not a dict,", class_weight, (None, "balanced")) else {}


@dataclass(eq=False, repr=False, kw_only=True)
class _Settings:
    solver: str = "auto"
    tol: float = 1e-4
    max_epochs: int | None = None
    fit_intercept: bool = True
    lower: Any = None
    upper: Any = None
    penalty_factors: Any = None
    step: float | None = None
    schedule: str | None = None
    batch_size: int | None = None
    options: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def _shared_parameters(self) -> dict[str, Any]:
        if not isinstance(self.options, Mapping | None):
            raise TypeError(f"options must be a dict of settings, not {self.options!r}")
        return {
            **{name: getattr(self, name) for name in _PASSED_ON},
            "n_jobs": thread_count(self.n_jobs),
            "random_state": seed(self.random_state),
            **(self.options or {}),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class _Penalty:
    l2: float | None = None
    l1: float = 0.0
    warm_start: bool = False

    def _penalty(self) -> dict[str, Any]:
        return {"l2": self.l2, "l1": None if isinstance(self.l1, float | int | np.number) and self.l1 == 0 else self.l1}


@dataclass(eq=False, repr=False)
class ClassifierSettings(_Settings, Classifier):
    loss: str = "logistic"
    _: KW_ONLY
    class_weight: Mapping[Any, float] | str | None = None

    def _loss(self) -> str:
        return str(one_of("loss", self.loss, CLASSIFIER_LOSSES))

    def _parameters(self, labels: Labels) -> dict[str, Any]:
        return {"loss": self._loss(), **self._shared_parameters(), **class_weighting(self.class_weight, labels)}


@dataclass(eq=False, repr=False)
class RegressorSettings(_Settings, Regressor):
    loss: str = "squared"
    _: KW_ONLY
    huber_threshold: float = 1.35
    quantile: float = 0.5

    def _loss(self) -> str:
        return str(one_of("loss", self.loss, REGRESSOR_LOSSES))

    def _parameters(self) -> dict[str, Any]:
        own = {"huber": {"huber_threshold": self.huber_threshold}, "quantile": {"quantile": self.quantile}}
        return {"loss": self._loss(), **own.get(self.loss, {}), **self._shared_parameters()}


@dataclass(eq=False, repr=False)
class LinearClassifier(_Penalty, ClassifierSettings, OnlineClassifier):
    """A linear classifier, fitted to within `tol` of the optimum of

        Σ sᵢ·loss(yᵢ, xᵢ·w + b) / Σ sᵢ + (l2/2)·‖w‖² + l1·‖w‖₁

    `loss` is "logistic" (softmax above two classes), "hinge" or "squared_hinge" (one class against the rest).
    `l2` defaults to 1 / Σ sᵢ, or to 0 when `l1` is given. `class_weight` is a dict by label, or "balanced".
    `lower`, `upper` and `penalty_factors` take one number, or one for each feature. `step`, `schedule` and
    `batch_size` steer a named `solver`, and `options` takes any other setting of the library by name.

    A fit sets `coef_`, `intercept_`, `classes_`, `objective_`, `gap_`, `stop_reason_`, `n_iter_`, `engine_`,
    `history_`, and the penalties as used, `l2_` and `l1_`. After `partial_fit`, `objective_` is the progressive loss.
    """

    def _parameters(self, labels: Labels) -> dict[str, Any]:
        return self._penalty() | super()._parameters(labels)

    def _solve(self, data: Data, labels: Labels) -> Model:
        return fit(data, self._parameters(labels), self._start(data.x), self.verbose)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, comm: Any = None) -> Self:
        """Fit the model. `offset` is added to each row's score.

        With `comm`, an mpi4py communicator, every worker passes its own rows and gets the model of them all.
        """
        if comm is None:
            return self._fit(self._solve, X, y, sample_weight, offset)
        team = Team(comm)
        data, labels = team.labelled_rows(X, y, sample_weight, offset)
        model = team.fit(data, lambda: (self._parameters(labels), self._start(data.x)), self.verbose)
        self.classes_ = labels.classes(model.class_values)
        team.finish(self, X, y, model)
        return self


@dataclass(eq=False, repr=False)
class LinearRegressor(_Penalty, RegressorSettings, OnlineRegressor):
    """A linear regression, with the objective, parameters and attributes of `LinearClassifier`.

    `loss` is "squared", "huber" (with `huber_threshold`), "quantile" (with `quantile`) or "poisson".
    y may have a column for each of several targets.
    """

    def _parameters(self) -> dict[str, Any]:
        return self._penalty() | super()._parameters()

    def _solve(self, data: Data) -> Model:
        return fit(data, self._parameters(), self._start(data.x), self.verbose)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, comm: Any = None) -> Self:
        """Fit the model. `offset` is added to each row's score, as the logarithm of an exposure is for Poisson.

        With `comm`, an mpi4py communicator, every worker passes its own rows and gets the model of them all.
        """
        if comm is None:
            return self._fit(self._solve, X, y, sample_weight, offset)
        team = Team(comm)
        data = team.rows_with_targets(X, y, sample_weight, offset, self._several_targets)
        model = team.fit(data, lambda: (self._parameters(), self._start(data.x)), self.verbose)
        team.finish(self, X, y, model)
        return self
