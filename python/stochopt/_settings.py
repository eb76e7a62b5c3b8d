"""Python values to the library's settings. The library's table knows their names, kinds and ranges."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from stochopt import _core
from stochopt._input import as_floats


class Scope(IntEnum):
    """The STO_FOR_ flags: which calls read a setting."""

    OPTIMIZER = 1
    MINIMIZE = 2
    FIT = 4
    TUNE = 8
    READ = 16
    ONLINE = 32


_ARRAY_KIND = 5
_TABLE = _core.setting_table()

# Parameters that keep the names that scikit-learn users know.
_LIBRARY_NAMES = {
    "batch_size": "batch",
    "class_weight": "class_weights",
    "cv": "folds",
    "fit_intercept": "intercept",
    "max_epochs": "epochs",
    "max_iter": "epochs",
    "n_jobs": "threads",
    "penalties": "grid",
    "random_state": "seed",
}


def is_setting(name: str, scope: int) -> bool:
    return bool(_TABLE.get(_LIBRARY_NAMES.get(name, name), (0, 0))[1] & scope)


def new_settings(values: Mapping[str, Any], scope: int) -> _core.Settings:
    """Make settings for the calls in `scope`. None leaves a setting at its default."""
    converted = {}
    for name, value in values.items():
        if value is not None:
            if not is_setting(name, scope):
                raise ValueError(f"there is no setting called '{name}' here")
            key = _LIBRARY_NAMES.get(name, name)
            converted[key] = _convert(name, value, _TABLE[key][0])
    try:
        return _core.new_settings(converted)
    except ValueError as error:
        key, _, complaint = str(error).partition(" ")
        name = next((name for name in values if _LIBRARY_NAMES.get(name) == key), key)
        raise ValueError(f"{name} {complaint}") from None


def _convert(name: str, value: Any, kind: int) -> Any:
    if isinstance(value, str | float):
        return value
    if isinstance(value, int | np.bool_ | numbers.Real):
        return float(value)
    if kind == _ARRAY_KIND:
        return as_floats(value, name)
    raise TypeError(f"{name} must be one number or word, not a {type(value).__name__}")


def parameters_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give a model's settings the names and types of estimator parameters."""
    names = {key: name for name, key in _LIBRARY_NAMES.items() if name != "max_iter"}
    return {
        names.get(key, key): np.frombuffer(value) if isinstance(value, bytearray) else value
        for key, value in settings.items()
    }


def is_count(value: Any) -> bool:
    """Tell a count, or None for its default, from the list or object that may stand in its place."""
    return value is None or isinstance(value, numbers.Integral)


def thread_count(n_jobs: Any) -> int:
    """Read n_jobs as joblib does, but None means every core, which to the library is 0."""
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib sets it in its workers, to share out the cores
        return int(limit) if limit.isdecimal() else 0
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = int(n_jobs)
    return count if count > 0 else 0 if count == -1 else max((os.cpu_count() or 1) + 1 + count, 1)


def seed(random_state: Any) -> Any:
    """Draw a seed from a generator, and pass anything else on."""
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**31)
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    return random_state
