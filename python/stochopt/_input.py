"""Arrays as the library takes them. Only shapes and types are checked here: the library checks the values."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight

Array: TypeAlias = NDArray[Any]

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_INDICES = (np.dtype(np.int32), np.dtype(np.int64))
_LABELS_CHECKED_FIRST = 1000


class Matrix(NamedTuple):
    """A sto_matrix: dense, or CSR if it has row_starts."""

    rows: int
    columns: int
    values: Array
    indices: Array | None = None
    row_starts: Array | None = None


class Data(NamedTuple):
    """A sto_data."""

    x: Matrix
    y: Array
    weights: Array | None = None
    offsets: Array | None = None

    def stretch(self, first: int, end: int) -> "Data":
        """View some neighbouring rows."""
        x = self.x._replace(rows=min(end, self.x.rows) - first)
        if x.row_starts is None:
            x = x._replace(values=x.values[first:end])
        else:
            x = x._replace(row_starts=x.row_starts[first : end + 1])
        weights, offsets = (None if array is None else array[first:end] for array in (self.weights, self.offsets))
        return Data(x, self.y[first:end], weights, offsets)


class _NamingArguments:
    """Adds to the library's complaint about data the name of the argument at fault."""

    _WORDS = re.compile(
        r"(row \d+: )?((?P<X>column|index|row_starts|the values)|(?P<y>the label)"
        r"|(?P<sample_weight>the weight|the row weights|every row weight)|(?P<offset>the offset))"
    )

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if isinstance(error, ValueError) and (found := self._WORDS.match(str(error))):
            name = next(name for name, words in found.groupdict().items() if words)
            error.args = (f"{name}: {error}",)


naming_arguments = _NamingArguments()


def _packed(array: Any, dtype: Any) -> Array:
    packed = np.asarray(array, dtype, order="C")
    return packed if packed.flags.aligned else packed.copy()


def as_floats(value: Any, name: str) -> Array:
    """Convert to contiguous float64, or raise an error that names the argument."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        return _packed(array, np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold real numbers: {error}") from None


def as_matrix(x: Any) -> Matrix:
    """Borrow `x` if the library can read it where it is, and otherwise convert it."""
    if isinstance(x, np.ndarray) and _is_borrowable(x):
        return Matrix(x.shape[0], x.shape[1], x)
    if not sp.issparse(x):
        try:
            x = check_array(x, accept_sparse="csr", dtype=FLOATS, order="C", ensure_all_finite=False, input_name="X")
        except (TypeError, ValueError) as error:
            raise type(error)(f"X is not a table of real numbers: {error}") from None
    return _as_csr(x) if sp.issparse(x) else Matrix(x.shape[0], x.shape[1], _packed(x, x.dtype))


def _is_borrowable(x: Array) -> bool:
    if x.ndim != 2 or x.dtype not in FLOATS or not x.size or not x.flags.aligned:
        return False
    return x.flags.c_contiguous or (x.strides[1] == x.itemsize and x.strides[0] >= x.shape[1] * x.itemsize)


def _as_csr(x: Any) -> Matrix:
    if x.ndim != 2 or 0 in x.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {x.shape}")
    if x.format in ("csc", "bsr", "coo"):
        arrays = (x.data, (x.row, x.col)) if x.format == "coo" else (x.data, x.indices, x.indptr)
        x = _checked(type(x), arrays, x.shape)
    x = x.tocsr()
    values = _packed(x.data, np.float32) if x.data.dtype == np.float32 else as_floats(x.data, "X")
    indices, starts = _as_indices(x.indices), _as_indices(x.indptr)
    if starts.shape != (x.shape[0] + 1,) or values.ndim != 1 or indices.shape != values.shape:
        raise ValueError(
            f"X is malformed: it has {x.shape[0]} rows, but indptr, indices and data have the shapes "
            f"{starts.shape}, {indices.shape} and {values.shape}"
        )
    return Matrix(x.shape[0], x.shape[1], values, indices, starts)


def _as_indices(indices: Array) -> Array:
    if indices.dtype.kind not in "iu":
        raise ValueError(f"X is malformed: its indices are of type {indices.dtype}")
    return _packed(indices, indices.dtype if indices.dtype in _INDICES else np.int64)


def _checked(kind: Any, arrays: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    """Make a matrix that SciPy's routines can be given, since they trust its indices."""
    try:
        x = kind(arrays, shape)
        if x.format != "coo":
            x.check_format(full_check=True)
            if (x.indptr[1:] < x.indptr[:-1]).any():  # which that skips when the last is 0
                raise ValueError("indptr must not fall")
    except ValueError as error:
        raise ValueError(f"X is malformed: {error}") from None
    return x


def with_constant_column(x: Matrix, constant: float) -> Matrix:
    """Copy `x` with one more column."""
    column = np.full((x.rows, 1), constant, x.values.dtype if np.float32(constant).item() == constant else np.float64)
    if x.row_starts is None:
        return as_matrix(np.hstack([x.values, column]))
    matrix = _checked(sp.csr_array, (x.values, x.indices, x.row_starts), (x.rows, x.columns))
    return as_matrix(sp.hstack([matrix, sp.csr_array(column)], "csr"))


def per_row(value: Any, name: str, rows: int) -> Array | None:
    """Convert one number for each row, or one for all."""
    if value is None:
        return None
    array = as_floats(value, name)
    if array.ndim == 0:
        return np.full(rows, array)
    if array.shape != (rows,):
        raise ValueError(f"{name} has the shape {array.shape}, but X has {rows} rows")
    return array


def _as_y(y: Any, rows: int, several: bool) -> Array:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if sp.issparse(y):
        raise TypeError("y must be dense, not sparse")
    array = np.asarray(y)
    if array.ndim != 1 and not (several and array.ndim == 2 and array.shape[1] > 0):
        array = column_or_1d(array, warn=True)
    if len(array) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(array)}")
    return array


def as_targets(y: Any, rows: int, several: bool) -> Array:
    """Convert a regression's targets; a column for each if `several` are allowed."""
    return as_floats(_as_y(y, rows, several), "y")


class Labels(NamedTuple):
    """A classifier's labels as numbers: themselves if float64 holds them, and otherwise `numbers` for their `names`."""

    values: Array
    dtype: np.dtype[Any]
    names: Array | None = None
    numbers: Array | None = None  # rising

    def distinct(self) -> Array:
        """Find the class values ahead of the library."""
        return np.unique(self.values)

    def classes(self, values: Array) -> Array:
        """Turn class values back into labels."""
        if self.names is not None and self.numbers is not None:
            return self.names.take(self.numbers.searchsorted(values))
        if self.dtype.kind == "f" and not all(map(float.is_integer, values.tolist())):
            _refuse_fractions(values)
            raise ValueError("y holds NaN or infinity")
        return values.astype(self.dtype)

    def numbered_as(self, known: "Labels") -> Array:
        """Return the value that each label has among the `known` classes."""
        value_of = dict(zip(known.classes(known.values).tolist(), known.values.tolist(), strict=True))
        present = self.distinct()
        try:
            return np.array([value_of[label] for label in self.classes(present).tolist()])[
                present.searchsorted(self.values)
            ]
        except KeyError as error:
            raise ValueError(f"y holds the label {error}, which is not among the classes") from None

    def weights(self, by_label: Mapping[Any, float], values: Array) -> Array:
        """List the weights of these class values; 1 where none is given."""
        classes = self.classes(values)
        weights: Array = compute_class_weight(dict(by_label), classes=classes, y=classes)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"class_weight must hold finite numbers of at least 0, not {by_label!r}")
        return weights


def as_labels(y: Any, rows: int) -> Labels:
    labels = _as_y(y, rows, several=False)
    if labels.dtype == object and all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "bfc" or (labels.dtype.kind in "iu" and -(2**53) < labels.min() <= labels.max() < 2**53):
        values = as_floats(labels, "y")
        if labels.dtype.kind == "f":
            _refuse_fractions(values[:_LABELS_CHECKED_FIRST])  # before the library makes a class of each
        return Labels(values, labels.dtype)
    return _numbered(labels)


def _refuse_fractions(values: Array) -> None:
    if (np.floor(values) < values).any():
        raise ValueError("Unknown label type: y is continuous, but a classifier needs whole numbers or text")


def _numbered(labels: Array) -> Labels:
    """Hash the labels, which is much faster than sorting text."""
    items = labels.tolist()
    try:
        names = sorted(set(items))
        if any(name is None or name != name for name in names):
            raise TypeError("a label is missing")
    except TypeError as error:
        raise ValueError(f"Unknown label type: y has missing labels, or labels of mixed types ({error})") from None
    places = {name: float(place) for place, name in enumerate(names)}
    values = np.fromiter(map(places.__getitem__, items), np.float64, len(items))
    return Labels(values, labels.dtype, np.array(names, labels.dtype), np.arange(len(names), dtype=float))
