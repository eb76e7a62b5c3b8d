"""Fitting with an mpi4py communicator, where each worker brings some of the rows, or none."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from stochopt import _core
from stochopt._estimator import FIRST_INDEX
from stochopt._input import Array, Data, Labels, Matrix, as_labels, naming_arguments
from stochopt._model import Model, print_progress
from stochopt._settings import Scope, new_settings
from stochopt._table import Table, labelled_rows, rows_with_targets


class _Outline(NamedTuple):
    """What a worker tells the others of its rows."""

    columns: int
    sparse: bool
    targets: tuple[int, ...]
    meaning: Any  # of the columns, as far as it is known
    classes: Array | None

    def without_rows(self) -> Data:
        nothing = np.empty(0)
        x = Matrix(0, self.columns, np.empty((0, self.columns)))
        if self.sparse:
            x = Matrix(0, self.columns, nothing, np.empty(0, np.int32), np.zeros(1, np.int32))
        return Data(x, np.empty((0, *self.targets)))


def _meaning(x: Any) -> Any:
    if isinstance(x, Table):
        return _core.model_to_bytes(x._preparation.handle)
    return list(getattr(x, "columns", ())), getattr(x, FIRST_INDEX, None)


def _has_rows(x: Any) -> bool:
    rows = x.X if isinstance(x, Table) else x
    return bool(rows.shape[0] if hasattr(rows, "shape") else len(rows))


class Team:
    def __init__(self, comm: Any) -> None:
        if not hasattr(comm, "Allreduce"):
            raise TypeError(f"comm must be an mpi4py communicator, not a {type(comm).__name__}")
        self.comm = comm

    @contextmanager
    def together(self) -> Iterator[None]:
        """Raise on every worker if any raises, so that none is left waiting."""
        try:
            yield
        except Exception as error:
            self.comm.allgather(str(error))
            raise
        for rank, message in enumerate(self.comm.allgather(None)):
            if message is not None:
                raise ValueError(f"worker {rank}: {message}")

    def _compare(self, x: Any, data: Data | None, classes: Array | None) -> tuple[Data, list[_Outline]]:
        own = data and _Outline(data.x.columns, data.x.row_starts is not None, data.y.shape[1:], _meaning(x), classes)
        outlines = [outline for outline in self.comm.allgather(own) if outline]
        if not outlines:
            raise ValueError("no worker has any rows")
        if any(outline.meaning != outlines[0].meaning for outline in outlines):
            raise ValueError("the workers' columns differ in their names or preparation: read every X with one model=")
        return data or outlines[0].without_rows(), outlines

    def labelled_rows(self, x: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Data, Labels]:
        """Return this worker's rows, and the classes of all."""
        with self.together():
            data, labels = labelled_rows(x, y, sample_weight, offset) if _has_rows(x) else (None, None)
            own = labels and labels.classes(labels.distinct())
        data, outlines = self._compare(x, data, own)
        seen = np.concatenate([outline.classes for outline in outlines if outline.classes is not None])
        with self.together():
            known = as_labels(seen, len(seen))
            if isinstance(x, Table) and x._labels and x._labels.names is not None:  # its model numbers the classes
                table = x._labels
                known = table._replace(values=known.numbered_as(table._replace(values=np.asarray(table.numbers))))
            return (data._replace(y=labels.numbered_as(known)) if labels else data), known

    def rows_with_targets(self, x: Any, y: Any, sample_weight: Any, offset: Any, several: bool) -> Data:
        with self.together():
            data = rows_with_targets(x, y, sample_weight, offset, several) if _has_rows(x) else None
        return self._compare(x, data, None)[0]

    def _sum(self, values: memoryview) -> None:
        total = np.frombuffer(values)
        self.comm.Allreduce(total.copy(), total)

    def _gather(self, own: memoryview, everyone: memoryview) -> None:
        everyone[:] = b"".join(self.comm.allgather(bytes(own)))

    def fit(self, data: Data, prepare: Callable[[], tuple[Mapping[str, Any], Model | None]], verbose: int) -> Model:
        """`prepare` returns the parameters and the starting model."""
        with self.together():
            parameters, start = prepare()
        seed = self.comm.bcast(parameters.get("random_state"))  # each may have drawn its own
        with self.together():
            settings = new_settings({**parameters, "random_state": seed}, Scope.FIT)
        _team = _core.set_team(settings, self.comm.rank, self.comm.size, self._sum, self._gather)
        report = print_progress if verbose and self.comm.rank == 0 else None
        with naming_arguments:
            return Model(*_core.fit(data, settings, start.handle if start else None, report))
