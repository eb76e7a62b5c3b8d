"""partial_fit and regret, on the library's online learner."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from stochopt import _core
from stochopt._estimator import Classifier, Estimator, Regressor
from stochopt._input import Data, Labels, as_labels, naming_arguments
from stochopt._model import Model
from stochopt._settings import Scope, new_settings
from stochopt._table import labelled_rows, rows_with_targets

_ENTRIES_PER_CALL = 1 << 21


class Regret(NamedTuple):
    """`regret` is the loss `suffered` less that of the `best` fixed point, and `average` is its share of each round.

    The true regret is at most `slack` higher. That is an estimate unless `stop`, why the solve in hindsight ended, is
    "converged".
    """

    suffered: float
    best: float
    regret: float
    average: float
    slack: float
    stop: str


class _Learner:
    """Owns a sto_online, which one thread at a time may use."""

    def __init__(self, handle: _core.Online, parameters: Mapping[str, Any]) -> None:
        self._handle, self._parameters, self._lock = handle, parameters, threading.Lock()

    def has(self, parameters: Mapping[str, Any]) -> bool:
        """Say whether it was made from these, leaving aside those that it does not use."""
        names = {*parameters, *self._parameters} - {"n_jobs", "random_state"}
        pairs = ((parameters.get(name), self._parameters.get(name)) for name in names)
        return all(new is old or np.array_equal(new, old) for new, old in pairs)  # type: ignore[arg-type]

    def call(self, function: Any, *arguments: Any) -> Any:
        with self._lock, naming_arguments:
            return function(self._handle, *arguments)

    def learn(self, data: Data) -> None:
        """Learn in stretches, between which Python answers Ctrl-C."""
        stretch = max(_ENTRIES_PER_CALL * data.x.rows // (data.x.values.size + data.x.rows), 1)
        for first in range(0, data.x.rows, stretch):
            try:
                self.call(_core.learn, data.stretch(first, first + stretch) if stretch < data.x.rows else data)
            except ValueError as error:
                if found := re.fullmatch(r"(.*?\brow )(\d+)(:.*)", str(error)):
                    error.args = (f"{found[1]}{first + int(found[2])}{found[3]}",)
                raise

    def __getstate__(self) -> tuple[bytes, Mapping[str, Any]]:
        return self.call(_core.online_to_bytes), self._parameters

    def __setstate__(self, state: tuple[bytes, Mapping[str, Any]]) -> None:
        _Learner.__init__(self, _core.online_from_bytes(state[0]), state[1])


class _Online(Estimator):
    def _is_begun(self, x: Any, data: Data) -> bool:
        """Say whether there are weights to go on from, and if so check that the rows suit them."""
        if not hasattr(self, "coef_"):
            return False
        self._current_model()
        self._check_names(x)
        self._check_width(data.x)
        return True

    def _learn(self, x: Any, y: Any, data: Data, parameters: Mapping[str, Any], is_begun: bool) -> None:
        learner = self._learner
        if learner is None or not learner.has(parameters):
            settings = new_settings(parameters, Scope.FIT | Scope.ONLINE)
            learner = _Learner(_core.new_online(settings, self._model.handle if is_begun else None), parameters)
        try:
            learner.learn(data)
            if not is_begun:
                self._keep_names(x, y)
                is_begun = True
        finally:
            if is_begun:  # also after a bad row, since those before it have been learned
                self._adopt(Model(learner.call(_core.online_model)), x)
                self._learner = learner

    def _regret(self, x: Any, data: Data) -> Regret:
        if not self._is_begun(x, data) or self._learner is None:
            raise ValueError("regret needs rows that were learned by partial_fit")
        return Regret(*self._learner.call(_core.online_regret, data))


class OnlineClassifier(_Online, Classifier):
    def _parameters(self, labels: Labels) -> dict[str, Any]:
        raise NotImplementedError

    def _known_classes(self) -> Labels:
        values = self._model.class_values
        return Labels(values, self.classes_.dtype, self.classes_, values)

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> Self:
        """Learn from each row in turn. The first call needs `classes`, every label that will come."""
        data, labels = labelled_rows(X, y, sample_weight, offset)
        is_begun = self._is_begun(X, data)
        if is_begun and classes is not None and not np.array_equal(np.unique(classes), np.unique(self.classes_)):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as it was on the first call")
        known = self._known_classes() if is_begun else _declared(classes)
        parameters = self._parameters(known) | {"classes": known.values}
        self._learn(X, y, data._replace(y=labels.numbered_as(known)), parameters, is_begun)
        self.classes_ = known.classes(known.values)
        return self

    def regret(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Regret:
        """Compare `partial_fit` with the best fixed model. Give it all the rows that were learned."""
        data, labels = labelled_rows(X, y, sample_weight, offset)
        return self._regret(X, data._replace(y=labels.numbered_as(self._known_classes())) if self._learner else data)


def _declared(classes: Any) -> Labels:
    if classes is None:
        raise ValueError("classes must be passed on the first call to partial_fit")
    labels = as_labels(classes, np.size(classes))
    if len(labels.distinct()) < 2:
        raise ValueError("classes must hold more than one class")
    return labels._replace(values=labels.distinct())


class OnlineRegressor(_Online, Regressor):
    def _parameters(self) -> dict[str, Any]:
        raise NotImplementedError

    def _data(self, x: Any, y: Any, sample_weight: Any, offset: Any) -> Data:
        data = rows_with_targets(x, y, sample_weight, offset, self._several_targets)
        if np.isnan(data.y).any():  # which the learner would take for a row with no label
            raise ValueError("y holds NaN")
        return data

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn from each row in turn."""
        data = self._data(X, y, sample_weight, offset)
        self._learn(X, y, data, self._parameters(), self._is_begun(X, data))
        return self

    def regret(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Regret:
        """Compare `partial_fit` with the best fixed model. Give it all the rows that were learned."""
        return self._regret(X, self._data(X, y, sample_weight, offset))
