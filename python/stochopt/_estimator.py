"""What every estimator shares: scikit-learn's conventions around a Model."""

import copy
import os
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from stochopt import _core
from stochopt._input import Array, Data, Labels, Matrix, as_floats, as_labels
from stochopt._model import Model, Prediction, Record
from stochopt._settings import thread_count
from stochopt._table import Table, labelled_rows, rows_with_targets, weighted_rows

CLASSIFIER_LOSSES = ("logistic", "hinge", "squared_hinge")
REGRESSOR_LOSSES = ("squared", "huber", "quantile", "poisson")

# Attributes that load_svmlight leaves on its matrix: the index of the first column, and whether that was a guess.
FIRST_INDEX, IS_GUESS = "_stochopt_first_index", "_stochopt_first_index_is_guess"


def one_of(name: str, value: Any, choices: Any) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


class Estimator(BaseEstimator):  # type: ignore[misc]
    """`coef_` is a view of the model's weights, so editing it edits them. Assigning to it makes a new model."""

    _model: Model
    _learner: Any = None  # what partial_fit remembers beside the weights
    _target_names: tuple[Any, ...] = ()
    _first_index: int | None = None  # of the LIBSVM file that X came from
    _exposed: tuple[Any, Any]
    coef_: Array
    intercept_: Any
    feature_names_in_: Array

    def _loss(self) -> str:
        """Return the library's name for the loss."""
        raise NotImplementedError

    def _expose(self, model: Model) -> None:
        self._model = model
        self.coef_, self.intercept_ = self._exposed = self._shaped(model)
        self.n_features_in_ = model.coef.shape[1]

    def _shaped(self, model: Model) -> tuple[Array, Any]:
        return model.coef, model.intercept

    def _adopt(self, model: Model, x: Any = None) -> None:
        if isinstance(x, Table):
            x._attach_to(model)
        self._learner = None
        self._expose(model)
        record = model.record
        self.l2_, self.l1_, self.engine_ = record.l2, record.l1, record.engine
        self.objective_, self.gap_, self.stop_reason_ = record.objective, record.gap, record.stop
        self.n_iter_: Any = record.epochs
        self.history_ = model.history

    def _keep_names(self, x: Any, y: Any) -> None:
        self._first_index = getattr(x, FIRST_INDEX, None) if sp.issparse(x) else None
        if _may_have_names(x) or "feature_names_in_" in vars(self):
            validate_data(self, x, y=(), skip_check_array=True, ensure_2d=False)
            self._target_names = tuple(getattr(y, "columns", [getattr(y, "name", None)]))

    def _finish_fit(self, x: Any, y: Any, model: Model, depth: int = 2) -> Self:
        """Take up a fit's result. `depth` counts the calls between the user's code and this one."""
        self._keep_names(x, y)
        self._adopt(model, x)
        self._warn_if_short(model.record, depth + 3)
        return self

    def _warn_if_short(self, record: Record, stacklevel: int) -> None:
        if record.stop == "epoch_limit":
            message = f"stopped after {record.epochs} epochs with a gap of {record.gap:.2e}, short of tol"
        elif record.stop == "no_finite_optimum":
            message = "found no finite optimum: the data is separable, so add a penalty"
        else:
            return
        warnings.warn(f"{type(self).__name__} {message}", ConvergenceWarning, stacklevel=stacklevel)

    def _is_current(self) -> bool:
        state = vars(self)
        exposed = state.get("_exposed")
        return exposed is not None and state.get("coef_") is exposed[0] and state.get("intercept_") is exposed[1]

    def _current_model(self) -> Model:
        if not self._is_current():
            check_is_fitted(self, ["coef_", "intercept_"])
            self._expose(self._model_from_attributes())
            self._learner = None
        return self._model

    def _model_from_attributes(self) -> Model:
        coef = np.atleast_2d(as_floats(self.coef_, "coef_"))
        intercept = np.broadcast_to(as_floats(self.intercept_, "intercept_"), len(coef))
        if "_model" in vars(self) and self._model.coef.shape == coef.shape:
            model = copy.copy(self._model)  # keeps the settings and the preparation of raw data
            model.coef[...], model.intercept[...] = coef, intercept
            return model
        classes = getattr(self, "classes_", ())
        class_values = as_labels(classes, len(classes)).values if len(classes) else np.empty(0)
        return Model.from_weights({"loss": self._loss()}, class_values, coef, intercept, Record())

    def _start(self, x: Matrix) -> Model | None:
        """Return the model that a warm start begins from."""
        if not getattr(self, "warm_start", False) or not hasattr(self, "coef_"):
            return None
        model = self._current_model()
        self._check_width(x)
        return model

    def _check_width(self, x: Matrix) -> None:
        if x.columns != self.n_features_in_:
            name, expected = type(self).__name__, self.n_features_in_
            raise ValueError(f"X has {x.columns} features, but {name} is expecting {expected} features as input.")

    def _check_names(self, x: Any) -> None:
        """Refuse rows whose columns are known to mean something else than the model's."""
        if isinstance(x, Table):
            if not _core.same_preparation(self._portable_model().handle, x._preparation.handle):
                raise ValueError("X was not prepared as this model's rows were: read it with load_table(..., model=)")
        elif _may_have_names(x) or "feature_names_in_" in vars(self):
            validate_data(self, x, reset=False, skip_check_array=True, ensure_2d=False)
        elif getattr(x, IS_GUESS, False):
            own = self._model.first_index() if self._first_index is None else self._first_index
            if own not in (None, getattr(x, FIRST_INDEX)):
                raise ValueError(
                    f"this model counts indices from {own}, but X does not: read it with load_svmlight(..., model=)"
                )

    def _predict(self, x: Any, offset: Any, kind: Prediction) -> Array:
        model = self._current_model()
        self._check_names(x)
        matrix, _, offsets = weighted_rows(x, None, offset)
        self._check_width(matrix)
        threads = thread_count(getattr(self, "n_jobs", None)) if matrix.rows > 1 else 1
        return model.predict(matrix, offsets, kind, threads)

    def _portable_model(self, for_file: bool = False) -> Model:
        """Return the model with the names that only Python knows so far."""
        features, classes = getattr(self, "feature_names_in_", None), getattr(self, "classes_", None)
        if classes is not None and np.asarray(classes).dtype == bool and (for_file or features is not None):
            classes = np.asarray(classes).astype(str)  # or a file could not tell them from 0 and 1
        return self._current_model().named(features, self._target_names, classes).counted_from(self._first_index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `stochopt.load`, the command and the C library read."""
        _core.save_model(self._portable_model(for_file=True).handle, path)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self._is_current():
            del state["coef_"], state["intercept_"]
        state.pop("_exposed", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state and "coef_" not in state:
            self._expose(self._model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _may_have_names(x: Any) -> bool:
    return not isinstance(x, np.ndarray) and hasattr(x, "columns")


def _is_logistic(classifier: "Classifier") -> bool:
    return getattr(classifier, "loss", "logistic") in ("logistic", "log_loss")


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    classes_: Array

    def _fit(self, solve: Callable[[Data, Labels], Model], x: Any, y: Any, sample_weight: Any, offset: Any) -> Self:
        data, labels = labelled_rows(x, y, sample_weight, offset)
        model = solve(data, labels)
        self.classes_ = labels.classes(model.class_values)
        return self._finish_fit(x, y, model)

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """Return each row's score for each class; with two classes, only the later one's."""
        scores = self._predict(X, offset, Prediction.SCORES)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Return each row's most likely class."""
        places = self._predict(X, offset, Prediction.CLASS_INDICES)[:, 0].astype(np.intp)
        return np.asarray(self.classes_).take(places)

    def _probabilities(self, x: Any, offset: Any) -> Array:
        return self._predict(x, offset, Prediction.PROBABILITIES)

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """Return each row's probability for each of `classes_`."""
        return self._probabilities(X, offset)

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self._probabilities(X, offset)))


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    _several_targets: ClassVar[bool] = True

    def _fit(self, solve: Callable[[Data], Model], x: Any, y: Any, sample_weight: Any, offset: Any) -> Self:
        return self._finish_fit(x, y, solve(rows_with_targets(x, y, sample_weight, offset, self._several_targets)))

    def _shaped(self, model: Model) -> tuple[Array, Any]:
        if len(model.coef) == 1:
            return model.coef[0], model.intercept[0]
        return model.coef, model.intercept

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Return each row's predicted amount, which for the Poisson loss is the mean."""
        values = self._predict(X, offset, Prediction.VALUES)
        return values[:, 0] if self.coef_.ndim == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._several_targets
        tags.target_tags.positive_only = getattr(self, "loss", None) == "poisson"
        return tags
