"""Racing solvers on one problem."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stochopt import _core
from stochopt._estimator import CLASSIFIER_LOSSES, REGRESSOR_LOSSES, one_of
from stochopt._input import Array, as_floats, naming_arguments
from stochopt._linear import class_weighting
from stochopt._settings import Scope, new_settings, seed, thread_count
from stochopt._table import labelled_rows, rows_with_targets

_POINT = np.dtype([(name, np.float64) for name in ("epoch", "passes", "seconds", "objective", "distance")])


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns. `table` has a row for each run, and `trace` one for each run, seed and epoch.

    Both are dicts of arrays, which pandas and Polars take as they are. The other fields describe the optimum.
    """

    table: dict[str, Array]
    trace: dict[str, Array] = field(repr=False)
    objective: float
    gap: float
    stop_reason: str
    held_out_loss: float

    def to_frame(self, trace: bool = False) -> Any:
        """Return the table, or else the trace, as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self.trace if trace else self.table)


def compare(
    X: Any,
    y: Any = None,
    runs: Iterable[str] | str = (),
    *,
    loss: str = "logistic",
    seeds: int = 3,
    holdout: float = 0.2,
    start: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    **settings: Any,
) -> Comparison:
    """Run solvers on one problem, and measure how fast each nears the certified optimum.

    `runs` are names such as "sag" or "sgd:step=1,schedule=1/t"; by default, every solver that applies. One with no
    step gets the best from a short search. `holdout` is the share of rows that is kept out and scored. `start` is one
    number for all the weights, one each, or those and the intercept. `settings`, such as `l2`, `tol` and `max_epochs`,
    apply to every run.
    """
    if not isinstance(seeds, numbers.Integral) or seeds < 1:
        raise ValueError(f"seeds must be a whole number above 0, not {seeds!r}")
    if not 0 <= holdout < 1:
        raise ValueError(f"holdout must be at least 0 and below 1, not {holdout!r}")
    if one_of("loss", loss, CLASSIFIER_LOSSES + REGRESSOR_LOSSES) in CLASSIFIER_LOSSES:
        data, labels = labelled_rows(X, y, sample_weight, offset)
        settings |= class_weighting(class_weight, labels)
    elif class_weight is None:
        data = rows_with_targets(X, y, sample_weight, offset, True)
    else:
        raise ValueError(f"the {loss} loss has no classes to weight")
    settings |= {"loss": loss, "n_jobs": thread_count(n_jobs), "random_state": seed(random_state)}
    names = tuple(runs.split() if isinstance(runs, str) else runs)
    first = np.ravel(as_floats([] if start is None else start, "start"))
    room = np.empty(data.x.rows, np.int64) if holdout else None
    chosen = new_settings(settings, Scope.FIT | Scope.TUNE)
    with naming_arguments:
        results, *optimum = _core.compare(data, chosen, names, int(seeds), (first, len(first)), (holdout, room))
    table = {name: np.array([row[name] for row, _ in results]) for name in results[0][0]}
    return Comparison(table, _joined_traces(results), *optimum)


def _joined_traces(results: list[tuple[dict[str, Any], list[tuple[int, bytes]]]]) -> dict[str, Array]:
    parts = [(row["run"], number, np.frombuffer(raw, _POINT)) for row, traces in results for number, raw in traces]
    names, seeds, pieces = zip(*parts, strict=True)
    points, lengths = np.concatenate(pieces), [len(piece) for piece in pieces]
    return {
        "run": np.repeat(names, lengths),
        "seed": np.repeat(seeds, lengths),
        "epoch": points["epoch"].astype(np.int64),
        **{name: points[name].copy() for name in ("passes", "seconds", "objective", "distance")},
    }
