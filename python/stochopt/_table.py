"""Rows that the library's readers have prepared."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stochopt import _core
from stochopt._input import Array
from stochopt._model import Model, Record


@dataclass(eq=False)
class Table:
    """What `load_table` returns. An estimator takes it in place of X, and then needs no y, weights or offsets."""

    X: Any
    _targets: Array | None = field(default=None, repr=False)
    sample_weight: Array | None = None
    offset: Array | None = None
    _class_names: Array | None = field(default=None, repr=False)  # by class value
    _dataset: _core.Dataset | None = field(default=None, repr=False)
    _prepared_by: Model | None = field(default=None, repr=False)

    @cached_property
    def y(self) -> Array | None:
        """The labels, as text if the file's are."""
        if self._targets is None or self._class_names is None:
            return self._targets
        return self._class_names[self._targets.astype(np.intp)]

    @cached_property
    def feature_names(self) -> list[str]:
        """A name for each column of X, such as "age" or "workclass=Private"."""
        model = self._prepared_by
        if model is None:
            weights = np.zeros((1, self.X.shape[1]))
            model = Model.from_weights({"loss": "squared"}, np.empty(0), weights, np.zeros(1), Record())
            self._attach_to(model)
        return _core.feature_names(model.handle)

    def _attach_to(self, model: Model) -> None:
        if self._dataset is not None:
            _core.attach(model.handle, self._dataset)
