"""The one C call behind Optimizer and stochopt.torch."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from stochopt import _core
from stochopt._input import Array, as_floats
from stochopt._settings import Scope, new_settings

# One sto_tensor: settings; gradient; (item size, size, the float64 that counts its steps, values, three states); and
# for a sparse gradient (rows, row count, row size). Memory is given as an array, an address or None.
Row: TypeAlias = tuple[Any, ...]

Projection: TypeAlias = Callable[[Array, Array | None], Any]


class StepInfo(NamedTuple):
    """`skipped` is set under skip_nonfinite. `gradient_norm` is NaN without that or clip_norm."""

    skipped: bool
    gradient_norm: float


class Method:
    """Settings, with the Python functions that they call. `schedule` may be a name or a function."""

    def __init__(self, values: Mapping[str, Any], scope: Scope) -> None:
        rest = dict(values)
        self._schedule = rest.pop("schedule") if callable(rest.get("schedule")) else None
        projection = rest.pop("projection", None)
        self._projection = None if projection is None else _on_bytes(projection)
        self.settings = new_settings(rest, scope)
        if self._schedule or self._projection:
            _core.set_functions(self.settings, self._schedule, self._projection)


def _on_bytes(projection: Projection) -> Callable[[bytearray, bytearray | None], tuple[float, Array]]:
    if not callable(projection):
        raise TypeError(f"projection must be a function, not {projection!r}")

    def project(x: bytearray, metric: bytearray | None) -> tuple[float, Array]:
        point = np.frombuffer(x)
        projected = projection(point, None if metric is None else np.frombuffer(metric))
        return 0.0, returned_array(projected, "the point that projection returns", point.shape)

    return project


def returned_array(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    if value is None:
        raise TypeError(f"{name} is None")
    array = as_floats(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
    return array


class Stepper:
    """Owns a sto_optimizer, which holds only threads and scratch space."""

    def __init__(self, method: Method, torch_parallel_for: int | None = None) -> None:
        self._method = method
        self._handle = _core.new_optimizer(method.settings, torch_parallel_for)
        self._busy = threading.Lock()

    def step(self, rows: list[Any], *readers: Any) -> tuple[bool, float]:
        """Step some Rows; or, with the `readers` that stochopt.torch gives, its entries."""
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("this optimizer is already taking a step")
        try:
            return _core.step(self._handle, rows, *readers)
        finally:
            self._busy.release()
