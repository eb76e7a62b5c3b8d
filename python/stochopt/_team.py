"""Fitting with an mpi4py communicator, where each worker brings some of the rows, or none."""

import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from stochopt import _core
from stochopt._estimator import FIRST_INDEX, Estimator
from stochopt._input import Data, Labels, Matrix, as_labels, naming_arguments
from stochopt._model import Model, print_progress
from stochopt._settings import Scope, new_settings
from stochopt._table import Table, labelled_rows, rows_with_targets


class _Outline(NamedTuple):
    """What a worker tells the others of its rows."""

    columns: int
    sparse: bool
    targets: tuple[int, ...]
    meaning: Any  # of the columns, as far as it is known
    labels: Labels | None  # one of each class
    is_table: bool

    def without_rows(self) -> Data:
        nothing = np.empty(0)
        x = Matrix(0, self.columns, np.empty((0, self.columns)))
        if self.sparse:
            x = Matrix(0, self.columns, nothing, np.empty(0, np.int32), np.zeros(1, np.int32))
        return Data(x, np.empty((0, *self.targets)))


def _meaning(x: Any, y: Any) -> Any:
    if isinstance(x, Table):
        return _core.model_to_bytes(x._preparation.handle)
    return list(getattr(x, "columns", ())), getattr(x, FIRST_INDEX, None), list(getattr(y, "columns", ()))


def _pooled(labels: list[Labels], from_tables: bool) -> Labels:
    """Return the classes of all the workers. A table's keep the numbers that its model gave them."""
    seen = np.concatenate([each.classes(each.values) for each in labels])
    if not from_tables or labels[0].names is None:
        return as_labels(seen, len(seen))
    numbers, first = np.unique(np.concatenate([each.values for each in labels]), return_index=True)
    return Labels(numbers, seen.dtype, seen[first], numbers)


def _has_rows(x: Any) -> bool:
    rows = x.X if isinstance(x, Table) else x
    return bool(rows.shape[0] if hasattr(rows, "shape") else len(rows))


class Team:
    def __init__(self, comm: Any) -> None:
        if not hasattr(comm, "Iallreduce"):
            raise TypeError(f"comm must be an mpi4py communicator, not a {type(comm).__name__}")
        self.comm = comm
        self._with_rows: list[int] = []  # ranks

    @contextmanager
    def together(self) -> Iterator[None]:
        """Raise on every worker if any raises, so that none is left waiting."""
        try:
            yield
        except BaseException as error:
            self.comm.allgather(str(error) or type(error).__name__)
            raise
        for rank, message in enumerate(self.comm.allgather(None)):
            if message is not None:
                raise ValueError(f"worker {rank}: {message}")

    def _compare(self, x: Any, y: Any, data: Data | None, labels: Labels | None) -> tuple[Data, list[_Outline]]:
        own = data and _Outline(
            data.x.columns,
            data.x.row_starts is not None,
            data.y.shape[1:],
            _meaning(x, y),
            labels,
            isinstance(x, Table),
        )
        everyone = self.comm.allgather(own)
        self._with_rows = [rank for rank, outline in enumerate(everyone) if outline]
        outlines = [everyone[rank] for rank in self._with_rows]
        if not outlines:
            raise ValueError("no worker has any rows")
        if any(outline.meaning != outlines[0].meaning for outline in outlines):
            raise ValueError("the workers' columns differ in their names or preparation: read every X with one model=")
        return data or outlines[0].without_rows(), outlines

    def labelled_rows(self, x: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Data, Labels]:
        """Return this worker's rows, and the classes of all."""
        with self.together():
            data, labels = labelled_rows(x, y, sample_weight, offset) if _has_rows(x) else (None, None)
            own = labels and labels._replace(values=labels.distinct())
        data, outlines = self._compare(x, y, data, own)
        with self.together():
            known = _pooled([outline.labels for outline in outlines if outline.labels], outlines[0].is_table)
            return (data._replace(y=labels.numbered_as(known)) if labels else data), known

    def rows_with_targets(self, x: Any, y: Any, sample_weight: Any, offset: Any, several: bool) -> Data:
        with self.together():
            data = rows_with_targets(x, y, sample_weight, offset, several) if _has_rows(x) else None
        return self._compare(x, y, data, None)[0]

    def fit(self, data: Data, prepare: Callable[[], tuple[Mapping[str, Any], Model | None]], verbose: int) -> Model:
        """`prepare` returns the parameters and the starting model."""
        with self.together():
            parameters, start = prepare()
        seed = self.comm.bcast(parameters.get("random_state"))  # each may have drawn its own
        with self.together():
            settings = new_settings({**parameters, "random_state": seed}, Scope.FIT)
            in_place = importlib.import_module("mpi4py.MPI").IN_PLACE
            _team = _core.set_team(settings, self.comm.rank, self.comm.size, self.comm, in_place)
        report = print_progress if verbose and self.comm.rank == 0 else None
        with self.together(), naming_arguments:
            return Model(*_core.fit(data, settings, start.handle if start else None, report))

    def finish(self, estimator: Estimator, x: Any, y: Any, model: Model) -> None:
        """Take up the result. A worker with no rows gets the columns' names and preparation from one that has some."""
        with self.together():
            estimator._finish_fit(x, y, model)
        if len(self._with_rows) == self.comm.size:
            return
        state: Any = vars(estimator)
        names = ("_model", "_target_names", "_first_index", "feature_names_in_")
        theirs = self.comm.bcast({name: state[name] for name in names if name in state}, root=self._with_rows[0])
        if self.comm.rank not in self._with_rows:
            state.pop("feature_names_in_", None)
            state.update(theirs)
            estimator._expose(theirs["_model"])
