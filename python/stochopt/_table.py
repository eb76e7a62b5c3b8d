"""The rows that an estimator is given: arrays, or a Table that the library's readers have prepared."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stochopt import _core
from stochopt._input import Array, Data, Labels, Matrix, as_labels, as_matrix, as_targets, per_row
from stochopt._model import Model, Record


@dataclass(eq=False)
class Table:
    """What `load_table` returns. An estimator takes it in place of X, and then needs no y, weights or offsets."""

    X: Any
    sample_weight: Array | None = None
    offset: Array | None = None
    _labels: Labels | None = field(default=None, repr=False)
    _dataset: _core.Dataset | None = field(default=None, repr=False)
    _prepared_by: Model | None = field(default=None, repr=False)

    @cached_property
    def y(self) -> Array | None:
        """The labels, as text if the file's are."""
        labels = self._labels
        if labels is None:
            return None
        return labels.values if labels.names is None else labels.classes(labels.values)

    @cached_property
    def feature_names(self) -> list[str]:
        """A name for each column of X, such as "age" or "workclass=Private"."""
        return _core.feature_names(self._preparation.handle)

    @cached_property
    def penalty_scales(self) -> Array:
        """The setting that penalises each number as if its column had a standard deviation of 1."""
        if self._dataset is None:
            raise ValueError("the table was read without its labels: pass labelled=True to load_table")
        return np.frombuffer(_core.standardize(self._dataset, _core.new_settings({}))["penalty_scales"])

    @cached_property
    def _preparation(self) -> Model:
        """A model that prepares raw data as these rows were."""
        if self._prepared_by is not None:
            return self._prepared_by
        weights = np.zeros((1, self.X.shape[1]))
        model = Model.from_weights({"loss": "squared"}, np.empty(0), weights, np.zeros(1), Record())
        self._attach_to(model)
        return model

    def __reduce__(self) -> Any:
        raise TypeError("a Table cannot be pickled: pickle its X and y, or a model that was fitted to it")

    def _attach_to(self, model: Model) -> None:
        if self._dataset is not None:
            _core.attach(model.handle, self._dataset)


def weighted_rows(x: Any, sample_weight: Any, offset: Any) -> tuple[Matrix, Array | None, Array | None]:
    if isinstance(x, Table):
        sample_weight = x.sample_weight if sample_weight is None else sample_weight
        x, offset = x.X, x.offset if offset is None else offset
    matrix = as_matrix(x)
    return matrix, per_row(sample_weight, "sample_weight", matrix.rows), per_row(offset, "offset", matrix.rows)


def _own_labels(table: Table, y: Any) -> Labels:
    if table._labels is None:
        raise ValueError("X was read without its labels: pass labelled=True to load_table")
    if y is not None and y is not table.y:
        raise ValueError("y must be left out when X is a Table, which has its own; for other labels, pass X.X")
    return table._labels


def labelled_rows(x: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Data, Labels]:
    matrix, weights, offsets = weighted_rows(x, sample_weight, offset)
    if isinstance(x, Table):
        labels = _own_labels(x, y)
        if labels.names is None:
            labels = as_labels(labels.values, matrix.rows)
    else:
        labels = as_labels(y, matrix.rows)
    return Data(matrix, labels.values, weights, offsets), labels


def rows_with_targets(x: Any, y: Any, sample_weight: Any, offset: Any, several: bool) -> Data:
    matrix, weights, offsets = weighted_rows(x, sample_weight, offset)
    if isinstance(x, Table):
        labels = _own_labels(x, y)
        if labels.names is not None:
            raise ValueError("y must hold real numbers, but the table's labels are text")
        y = labels.values
    return Data(matrix, as_targets(y, matrix.rows, several), weights, offsets)
