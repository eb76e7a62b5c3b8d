"""Regularisation paths."""

import copy
import numbers
from typing import Any, TypeVar

import numpy as np

from stochopt import _core
from stochopt._input import Array, as_floats, naming_arguments
from stochopt._linear import LinearClassifier, LinearRegressor
from stochopt._model import Model, as_history, print_progress
from stochopt._settings import Scope, is_count, new_settings
from stochopt._table import labelled_rows, rows_with_targets

Linear = TypeVar("Linear", LinearClassifier, LinearRegressor)


def fit_path(
    estimator: Linear,
    X: Any,
    y: Any = None,
    *,
    penalties: Any = 20,
    l1_ratio: float = 1.0,
    sample_weight: Any = None,
    offset: Any = None,
) -> list[Linear]:
    """Return a fitted copy of `estimator` for each penalty, strongest first. Each fit starts from the one before.

    `penalties` is a list of strengths, or how many to space out from one that leaves the weights at or near zero.
    The share `l1_ratio` of each becomes `l1`, and the rest `l2`.
    """
    if isinstance(estimator, LinearClassifier):
        data, labels = labelled_rows(X, y, sample_weight, offset)
        parameters = estimator._parameters(labels)
    elif isinstance(estimator, LinearRegressor):
        data, parameters = rows_with_targets(X, y, sample_weight, offset, True), estimator._parameters()
    else:
        raise TypeError(f"estimator must be a LinearClassifier or a LinearRegressor, not {estimator!r}")
    grid = {"l2": None, "l1": None, "l1_ratio": l1_ratio, "penalties": penalties if is_count(penalties) else None}
    settings = new_settings(parameters | grid, Scope.FIT | Scope.TUNE)
    report = print_progress if estimator.verbose else None
    with naming_arguments:
        handles, rows = _core.fit_path(data, settings, listed_penalties(penalties, l1_ratio), report)
    path = []
    for handle, history in zip(handles, _histories(as_history(rows), len(handles)), strict=True):
        model, fitted = Model(handle, history), copy.copy(estimator)
        fitted.l2, fitted.l1 = model.record.l2, model.record.l1
        if isinstance(fitted, LinearClassifier):
            fitted.classes_ = labels.classes(model.class_values)
        path.append(fitted._finish_fit(X, y, model, depth=1))
    return path


def listed_penalties(penalties: Any, l1_ratio: Any) -> tuple[Array | None, int]:
    """Return an l2 and an l1 for each strength, strongest first, and their count; or none, if the library chooses."""
    if is_count(penalties):
        return None, 0
    if not isinstance(l1_ratio, numbers.Real):
        raise TypeError(f"l1_ratio must be a number, not {l1_ratio!r}")
    strengths = as_floats(penalties, "penalties")
    if strengths.ndim != 1 or not strengths.size or not (np.isfinite(strengths) & (strengths >= 0)).all():
        raise ValueError("penalties must be a count, or a list of strengths that are finite and at least 0")
    return np.outer(np.sort(strengths)[::-1], [1 - float(l1_ratio), float(l1_ratio)]), len(strengths)


def _histories(joined: Array, count: int) -> list[Array]:
    """Divide a path's history, whose parts count through the penalties for each class or target in turn."""
    histories = [joined[joined["part"] % count == place] for place in range(count)]
    for history in histories:
        history["part"] //= count
    return histories
