"""Fused, in-place steps on NumPy arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stochopt._input import FLOATS, Array
from stochopt._settings import Scope, thread_count
from stochopt._stepper import Method, Row, StepInfo, Stepper

_STATES = {"sgd": 0, "momentum": 1, "adagrad": 1, "adam": 2, "auto": 2}
_SHARED = {"n_jobs", "clip_norm", "skip_nonfinite"}  # settings of the whole step, not of each array


class Optimizer:
    """Updates `parameters` in place: a float32 or float64 array, or a list of them.

    `solver` is "sgd", "momentum", "adagrad" or "adam". `settings` are the library's, such as `step`, `beta1`,
    `weight_decay`, `clip_norm`, `constraint`, `lower` and `upper`. `schedule` is a name, or a function from the step
    t = 1, 2, … to a factor. `projection(x, metric)` returns the nearest point of the caller's own set.

    `state` holds each parameter's remembered arrays, and `steps` how many steps each has taken. Pickling saves both,
    with the parameters.
    """

    def __init__(self, parameters: Array | Sequence[Array], solver: str = "adam", **settings: Any) -> None:
        self._single = isinstance(parameters, np.ndarray)
        self.parameters = tuple(self._listed(parameters))
        for index, array in enumerate(self.parameters):
            _check_parameter(array, index)
        self.steps = np.zeros(len(self.parameters))
        self.state: tuple[tuple[Array, ...], ...] = tuple(() for _ in self.parameters)
        self._settings: dict[str, Any] = {"solver": solver}
        self.set(**{"n_jobs": None, **settings})

    def _listed(self, arrays: Any) -> list[Any]:
        return [arrays] if self._single else list(arrays)

    def set(self, **settings: Any) -> None:
        """Change settings between steps. None restores a default."""
        if "solver" in settings:
            raise ValueError("solver cannot be changed, since the state belongs to it")
        merged = self._settings | settings
        method = Method(merged | {"n_jobs": thread_count(merged["n_jobs"])}, Scope.OPTIMIZER)
        if not _SHARED.isdisjoint(settings):
            self._stepper = Stepper(method)
        self._settings, self._method = merged, method
        needed = _STATES[merged["solver"] or "auto"]
        needed += needed == _STATES["adam"] and bool(merged.get("amsgrad"))
        self.state = tuple(
            kept + tuple(np.zeros_like(array) for _ in range(len(kept), needed))
            for array, kept in zip(self.parameters, self.state, strict=True)
        )

    def step(self, gradients: Any, rows: Any = None) -> StepInfo:
        """Take one step. `gradients` has the form of the parameters, with None for any that should rest.

        A sparse gradient holds only some rows of its parameter, and `rows` lists them in rising order.
        """
        gradients = self._listed(gradients)
        rows = [None] * len(gradients) if rows is None else self._listed(rows)
        if not len(gradients) == len(rows) == len(self.parameters):
            raise ValueError(f"gradients and rows must have one entry for each of {len(self.parameters)} parameters")
        used = [index for index, gradient in enumerate(gradients) if gradient is not None]
        table = [self._row(index, gradients[index], rows[index]) for index in used]
        return StepInfo(*self._stepper.step(table))

    def _row(self, index: int, gradient: Any, rows: Any) -> Row:
        array, state = self.parameters[index], self.state[index]
        shape, order = array.shape, "C" if array.flags.c_contiguous else "F"
        sparse: tuple[Any, ...] = ()
        if rows is not None:
            sparse = _sparse_part(array, rows)
            shape = (sparse[1], *shape[1:])
        gradient = self._as_gradient(gradient, array.dtype, order)
        if gradient.shape != shape:
            raise ValueError(f"gradient {index} has the shape {gradient.shape}, not {shape}")
        if any(kept.nbytes != array.nbytes for kept in state):
            raise ValueError(f"the state of parameter {index} does not have its size")
        memory = (self.steps[index : index + 1], array, *state, None, None, None)[:5]
        row = (self._method.settings, gradient, (array.itemsize, array.size, *memory))
        return (*row, sparse) if sparse else row

    def _as_gradient(self, given: Any, dtype: np.dtype[Any], order: Any) -> Array:
        array = np.asarray(given)
        if array.dtype.kind not in "fiub":
            raise TypeError(f"gradients must hold real numbers, not {array.dtype}")
        gradient = array.astype(dtype, order, copy=not array.flags.aligned)
        if self._settings.get("zero_gradient") and not (gradient is given and gradient.flags.writeable):
            raise ValueError("zero_gradient needs writable gradients with the type and order of their parameters")
        return gradient

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_method", "_stepper")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for index, array in enumerate(self.parameters):
            _check_parameter(array, index)  # joblib may have mapped it read-only
        self.set(n_jobs=self._settings["n_jobs"])


def _check_parameter(array: Any, index: int) -> None:
    if not isinstance(array, np.ndarray) or array.dtype not in FLOATS:
        raise TypeError(f"parameters must be float32 or float64 arrays, and number {index} is not")
    if not (array.flags.forc and array.flags.behaved):
        raise ValueError(f"parameters must be contiguous and writable, and number {index} is not")


def _sparse_part(array: Array, rows: Any) -> tuple[Any, ...]:
    listed = np.asarray(rows)
    if listed.ndim != 1 or (listed.size and listed.dtype.kind not in "iu"):
        raise TypeError("rows must be a list of whole numbers")
    if not array.ndim or not array.flags.c_contiguous:
        raise ValueError("rows needs a parameter in C order")
    return np.ascontiguousarray(listed, np.int64), len(listed), math.prod(array.shape[1:])
