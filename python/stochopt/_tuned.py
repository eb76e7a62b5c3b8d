"""Estimators that choose their penalty by cross-validation."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from stochopt import _core
from stochopt._input import Array, Data, Labels, naming_arguments
from stochopt._linear import ClassifierSettings, RegressorSettings
from stochopt._model import Model, print_progress
from stochopt._path import listed_penalties
from stochopt._settings import Scope, is_count, new_settings


@dataclass(eq=False, repr=False, kw_only=True)
class _Search:
    penalties: Any = 20
    l1_ratio: float = 0.0
    cv: Any = 5

    _not_reported: ClassVar[tuple[str, ...]]

    def _tune(self, data: Data, parameters: Mapping[str, Any], groups: Any, verbose: int) -> Model:
        counts = {name: getattr(self, name) for name in ("cv", "penalties") if is_count(getattr(self, name))}
        settings = new_settings({"l1_ratio": self.l1_ratio, **counts, **parameters}, Scope.FIT | Scope.TUNE)
        report = print_progress if verbose else None
        penalties, folds = listed_penalties(self.penalties, self.l1_ratio), self._folds(data, groups)
        with naming_arguments:
            handle, history, points, best = _core.tune(data, settings, penalties, folds, report)
        self.cv_results_ = {
            name: np.array([point[name] for point in points]) for name in points[0] if name not in self._not_reported
        }
        self.best_index_ = best
        if points[best]["short_of_tol"]:
            message = f"{type(self).__name__} stopped short of tol in some folds of the penalty that it chose"
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return Model(handle, history)

    def _folds(self, data: Data, groups: Any) -> tuple[Array | None, Array | None, int]:
        if groups is not None and not hasattr(self.cv, "split"):
            raise ValueError("groups needs a splitter as cv, such as GroupKFold()")
        if is_count(self.cv):
            if data.x.rows == 1:
                raise ValueError("X has only one sample, which cannot be divided into folds")
            return None, None, 0
        try:
            splits = self.cv.split(np.empty((data.x.rows, 0)), data.y, groups) if hasattr(self.cv, "split") else self.cv
            runs = [_row_numbers(rows, data.x.rows) for training, held_out in splits for rows in (training, held_out)]
        except (TypeError, IndexError) as error:
            raise TypeError(
                f"cv must be a count, a splitter, or pairs of training and held-out rows: {error}"
            ) from None
        if not runs or not all(map(len, runs)):
            raise ValueError("cv must give at least one fold, each with training rows and held-out rows")
        return np.concatenate(runs), np.array([len(run) for run in runs], np.int64), len(runs) // 2


def _row_numbers(rows: Any, count: int) -> Array:
    return np.ravel(np.arange(count, dtype=np.int64)[rows])


@dataclass(eq=False, repr=False)
class LinearClassifierCV(_Search, ClassifierSettings):
    """A `LinearClassifier` whose penalty has the least held-out loss along a warm-started path.

    `penalties` is how many strengths to try, or a list of them; `l1_ratio` is the share of each that is L1. `cv` is a
    number of folds, a scikit-learn splitter, or pairs of training and held-out rows. A fit also sets `cv_results_`,
    a dict of arrays with an entry for each penalty, and `best_index_`; `l2_` and `l1_` are the choice.
    """

    _not_reported = ("rmse", "mae", "r2")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then fit it to all the rows. `groups` goes to the splitter."""

        def solve(data: Data, labels: Labels) -> Model:
            try:
                return self._tune(data, self._parameters(labels), groups, self.verbose)
            except ValueError as error:
                if labels.names is not None and (found := re.fullmatch(r"class (-?\d+)( has .*)", str(error))):
                    error.args = (f"class '{labels.classes(np.array([float(found[1])]))[0]}'{found[2]}",)
                raise

        return self._fit(solve, X, y, sample_weight, offset)


@dataclass(eq=False, repr=False)
class LinearRegressorCV(_Search, RegressorSettings):
    """A `LinearRegressor` that chooses its penalty as `LinearClassifierCV` does."""

    _not_reported = ("accuracy", "auc")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then fit it to all the rows. `groups` goes to the splitter."""

        def solve(data: Data) -> Model:
            return self._tune(data, self._parameters(), groups, self.verbose)

        return self._fit(solve, X, y, sample_weight, offset)
