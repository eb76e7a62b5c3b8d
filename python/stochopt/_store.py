"""Model files as estimators."""

import os

import numpy as np

from stochopt import _core
from stochopt._estimator import REGRESSOR_LOSSES
from stochopt._input import Array
from stochopt._linear import LinearClassifier, LinearRegressor
from stochopt._model import Model
from stochopt._settings import Scope, is_setting


def load(path: str | os.PathLike[str]) -> LinearClassifier | LinearRegressor:
    """Open a model that an estimator's `save`, the command or the C library wrote."""
    try:
        model = Model(_core.load_model(path))
    except ValueError:
        if os.path.isdir(path) or not os.access(path, os.R_OK):
            open(path, "rb").close()  # raises the OSError that says why
        raise
    estimator = _estimator_for(model)
    estimator._adopt(model)
    if names := model.column_names():
        estimator.feature_names_in_ = np.array(names, object)
    if isinstance(estimator, LinearClassifier):
        estimator.classes_ = _classes(model)
        if estimator.class_weight is not None and not isinstance(estimator.class_weight, str):
            estimator.class_weight = dict(zip(estimator.classes_.tolist(), estimator.class_weight, strict=False))
    return estimator


def _estimator_for(model: Model) -> LinearClassifier | LinearRegressor:
    """Give an estimator the settings of the model's fit, so that a refit solves the same problem."""
    given = {name: value for name, value in model.parameters().items() if is_setting(name, Scope.FIT)}
    given.pop("n_jobs", None)
    if given.pop("balanced", False):
        given["class_weight"] = "balanced"
    kind = LinearRegressor if given.get("loss") in REGRESSOR_LOSSES else LinearClassifier
    known = kind.__dataclass_fields__
    options = {name: value for name, value in given.items() if name not in known}
    return kind(**{name: value for name, value in given.items() if name in known}, options=options or None)


def _classes(model: Model) -> Array:
    names, values = _core.class_names(model.handle), model.class_values
    if names == ["False", "True"] and model.first_index() is None:
        return np.array([False, True])
    if names[0] is not None:
        return np.array(names, object)
    is_whole = all(map(float.is_integer, values.tolist())) and values[0] > -(2**53) and values[-1] < 2**53
    return values.astype(np.int64 if is_whole else np.float64)
