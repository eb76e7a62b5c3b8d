"""The whole loop, on the caller's own objective."""

import numbers
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult
from sklearn.exceptions import ConvergenceWarning

from stochopt import _core
from stochopt._input import Array, as_floats
from stochopt._model import SUCCESSES, as_history, print_progress
from stochopt._online import Regret
from stochopt._settings import Scope, seed, thread_count
from stochopt._stepper import Method, returned_array


def minimize(
    fun: Callable[[Array, Array], tuple[float, Any]],
    x0: Any,
    n_samples: int | None,
    *,
    sampling_weights: Any = None,
    callback: Callable[[OptimizeResult], Any] | None = None,
    verbose: int = 0,
    n_jobs: int | None = 1,
    random_state: Any = None,
    **settings: Any,
) -> OptimizeResult:
    """Minimise the mean of `n_samples` terms or, if that is None, an expectation whose draws are numbered from 0.

    `fun(x, samples)` returns the mean value and the mean gradient of the samples listed. `settings` are the
    library's, such as `solver`, `step`, `batch_size`, `tol`, `max_epochs` and `constraint`; `schedule` and `projection`
    are as for `Optimizer`. After each epoch `callback` gets `x`, `fun`, `gap` and `nit` in one object, and may end
    the run by returning True or raising StopIteration.

    The result has `x`, `fun`, `success`, `message` (why it stopped), `nit` (epochs), `nfev` (samples evaluated),
    `gap`, `solver`, `step`, `steps`, `seconds` and `history`.
    """
    x = _first_point(x0)
    if n_samples is not None:
        _check_count("n_samples", n_samples)
    if sampling_weights is not None:
        sampling_weights = returned_array(sampling_weights, "sampling_weights", (n_samples or 0,))
        settings = {"sampling": "weighted", **settings}
    method = Method({"n_jobs": thread_count(n_jobs), "random_state": seed(random_state), **settings}, Scope.MINIMIZE)
    batch, report = _on_bytes(fun, x.shape), _reporter(x, callback, verbose)
    found = _core.minimize(batch, x, x.size, n_samples or 0, sampling_weights, method.settings, report)
    result = OptimizeResult(found, x=x, success=found["message"] in SUCCESSES, history=as_history(found["history"]))
    if result.message == "epoch_limit" and settings.get("tol") != 0:
        message = f"minimize stopped after {result.nit} epochs with a gap of {result.gap:.2e}, short of tol"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result


def measure_regret(
    fun: Callable[[Array, Array], tuple[float, Any]], x0: Any, n_rounds: int, suffered: float, **settings: Any
) -> tuple[Regret, Array]:
    """Return the regret of the caller's own play, and the best fixed point in hindsight.

    Sample t of `fun` is the loss of round t, and `suffered` is the sum of the losses that the caller's points met.
    `fun`, `x0` and `settings`, which give the constraint set, are as for `minimize`.
    """
    x = _first_point(x0)
    _check_count("n_rounds", n_rounds)
    if not isinstance(suffered, numbers.Real) or not np.isfinite(suffered):
        raise ValueError(f"suffered must be a finite number, not {suffered!r}")
    method = Method(settings, Scope.MINIMIZE)
    return Regret(
        *_core.minimize(_on_bytes(fun, x.shape), x, x.size, n_rounds, None, method.settings, None, suffered)
    ), x


def _first_point(x0: Any) -> Array:
    x = as_floats(x0, "x0").copy()
    if not x.size or not np.isfinite(x).all():
        raise ValueError("x0 must hold at least one number, and no NaN or infinity")
    return x


def _check_count(name: str, count: Any) -> None:
    if not isinstance(count, numbers.Integral) or count < 1:
        raise ValueError(f"{name} must be a whole number above 0, not {count!r}")


def _on_bytes(fun: Callable[..., Any], shape: tuple[int, ...]) -> Callable[..., tuple[float, Array]]:
    if not callable(fun):
        raise TypeError(f"fun must be a function, not {fun!r}")

    def batch(x: bytearray, samples: bytearray) -> tuple[float, Array]:
        answer = fun(np.ndarray(shape, np.float64, x), np.frombuffer(samples, np.int64))
        try:
            value, gradient = answer
            value = float(value)
        except (TypeError, ValueError):
            raise TypeError("fun must return two things: a number and a gradient") from None
        return value, returned_array(gradient, "the gradient that fun returns", shape)

    return batch


def _reporter(x: Array, callback: Callable[[OptimizeResult], Any] | None, verbose: int) -> Callable[..., bool]:
    def report(part: int, epoch: int, objective: float, gap: float, seconds: float) -> bool:
        if verbose:
            print_progress(part, epoch, objective, gap, seconds)
        if callback is None:
            return False
        try:
            answer = callback(OptimizeResult(x=x.copy(), fun=objective, gap=gap, nit=epoch))
        except StopIteration:
            return True
        return isinstance(answer, bool | np.bool_) and bool(answer)

    return report
