"""A sto_model, and the calls that make one."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from stochopt import _core
from stochopt._input import Array, Data, Matrix, naming_arguments
from stochopt._settings import Scope, new_settings, parameters_of

SUCCESSES = ("converged", "converged_estimate", "precision_floor")

_WIDEST_FRAME = 100_000
_HISTORY = np.dtype([(name, np.float64) for name in ("part", "epoch", "objective", "gap", "seconds")])


class Prediction(IntEnum):
    """A sto_prediction."""

    VALUES = 0
    CLASS_INDICES = 1
    SCORES = 2
    PROBABILITIES = 3


class Record(NamedTuple):
    """What a sto_model_info says of the fit. The defaults are for weights that were given, not fitted."""

    l2: float = 0.0
    l1: float = 0.0
    engine: str = ""
    step: float = math.nan
    stop: str = "cancelled"
    objective: float = math.nan
    gap: float = math.inf
    epochs: int = 0
    rows: int = 0
    seconds: float = 0.0


class Model:
    """Owns a sto_model. The arrays are views of its memory."""

    def __init__(self, handle: _core.Model, history: Any = b"") -> None:
        classes, coef, intercept, record = _core.describe(handle)
        self.handle = handle
        self.class_values = np.frombuffer(classes or b"")
        self.intercept = np.frombuffer(intercept)
        self.coef = np.frombuffer(coef or b"").reshape(len(self.intercept), -1)
        self.record = Record(*record)
        self.history = as_history(history)

    @staticmethod
    def from_weights(
        parameters: Mapping[str, Any],
        class_values: Array,
        coef: Array,
        intercept: Array,
        record: Record,
        history: Any = b"",
    ) -> Model:
        shape = (len(class_values), *coef.shape)
        arrays = (np.ascontiguousarray(array, np.float64) for array in (class_values, coef, intercept))
        return Model(_core.new_model(new_settings(parameters, Scope.FIT), shape, *arrays, record), history)

    @staticmethod
    def stacked(parts: Sequence[Model], class_values: Array) -> Model:
        """Join separate fits of one output each. The record is that of the worst."""
        records = [part.record for part in parts]
        record = max(records, key=lambda record: (record.stop not in SUCCESSES, record.gap))._replace(
            objective=sum(record.objective for record in records),
            gap=max(record.gap for record in records),
            epochs=max(record.epochs for record in records),
        )
        history = np.concatenate([part.history for part in parts])
        history["part"] = np.repeat(range(len(parts)), [len(part.history) for part in parts])
        coef, intercept = np.vstack([part.coef for part in parts]), np.hstack([part.intercept for part in parts])
        shared = {name: value for name, value in parts[0].parameters().items() if name != "l2"}
        return Model.from_weights(shared, class_values, coef, intercept, record, history)

    @staticmethod
    def from_bytes(stored: bytes, history: bytes = b"") -> Model:
        return Model(_core.model_from_bytes(stored), history)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (_core.model_to_bytes(self.handle), self.history.tobytes())

    def parameters(self) -> dict[str, Any]:
        """Return the settings that the fit was given."""
        return parameters_of(_core.model_settings(self.handle))

    def column_names(self) -> list[str] | None:
        """Name the features, if a frame could have them as its columns."""
        is_table = _core.model_format(self.handle) == "table" and self.coef.shape[1] <= _WIDEST_FRAME
        return _core.feature_names(self.handle) if is_table else None

    def named(self, features: Array | None, targets: Sequence[Any], classes: Array | None) -> Model:
        """Return a model that knows these names, unless this one has a preparation of its own."""
        has_text = classes is not None and not np.array_equal(classes, self.class_values)
        if _core.model_format(self.handle) or (features is None and not has_text):
            return self
        labels = [str(label) for label in classes] if classes is not None and has_text else None
        columns = None if features is None else list(features)
        outputs = 1 if classes is not None else len(self.coef)
        if len(columns or ()) not in (0, self.coef.shape[1]) or len(labels or ()) not in (0, len(self.class_values)):
            raise ValueError("feature_names_in_ or classes_ does not match the shape of coef_")
        model = copy.copy(self)
        _core.set_names(model.handle, columns, columns and _label_columns(targets, outputs, columns), labels)
        return model

    def first_index(self) -> int | None:
        """Return the LIBSVM index of the first feature, if it is known."""
        index = _core.first_index(self.handle)
        return index if index >= 0 else None

    def counted_from(self, first_index: int | None) -> Model:
        """Return a model that knows this first index, unless this one has its own."""
        if first_index is None or self.first_index() is not None:
            return self
        model = copy.copy(self)
        _core.set_first_index(model.handle, first_index)
        return model

    def predict(self, x: Matrix, offsets: Array | None, kind: Prediction, threads: int) -> Array:
        out = np.empty((x.rows, _core.prediction_width(self.handle, kind)))
        with naming_arguments:
            _core.predict(self.handle, x, offsets, kind, threads, out)
        return out


def _label_columns(given: Sequence[Any], count: int, features: list[str]) -> list[str]:
    """Name the targets as the caller did, or else in a way that no feature is named."""
    names = [name for name in given if name and isinstance(name, str)]
    if len(set(names)) != count:
        names = ["label"] if count == 1 else [f"label{number + 1}" for number in range(count)]
    while not set(names).isdisjoint(features):
        names = [f"{name}_" for name in names]
    return names


def as_history(rows: bytes) -> Array:
    return np.frombuffer(rows, _HISTORY)


def print_progress(part: int, epoch: int, objective: float, gap: float, seconds: float) -> bool:
    where = f"part {part}, " if part else ""
    figures = "" if math.isnan(objective) else f"objective {objective:.9g}, gap {gap:.2e}, "
    print(f"{where}epoch {epoch}: {figures}{seconds:.3f} s", file=sys.stderr, flush=True)
    return False


def fit(data: Data, parameters: Mapping[str, Any], start: Model | None, verbose: int) -> Model:
    settings = new_settings(parameters, Scope.FIT)
    with naming_arguments:
        return Model(*_core.fit(data, settings, start.handle if start else None, print_progress if verbose else None))
