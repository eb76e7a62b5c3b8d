"""The library's readers. Python opens and decompresses the files."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from stochopt import _core
from stochopt._estimator import FIRST_INDEX, IS_GUESS, Estimator
from stochopt._input import Array, Labels
from stochopt._model import Model
from stochopt._settings import Scope, is_setting, new_settings, thread_count
from stochopt._table import Table

_DECOMPRESSORS = {
    ".gz": "gzip",
    ".bz2": "bz2",
    ".xz": "lzma",
    ".zst": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
_ZERO_BASED = "pass zero_based=True for every file of this data set"


def load_svmlight(
    files: Any,
    *,
    model: Estimator | None = None,
    n_features: int | None = None,
    zero_based: bool | str | None = None,
    dtype: Any = np.float64,
    **settings: Any,
) -> tuple[Any, Array]:
    """Read LIBSVM text into a CSR matrix and its labels, as `sklearn.datasets.load_svmlight_file` does.

    `files` is a path or an open file, or a list of them to join; paths may end in .gz, .bz2, .xz or .zst.

    Indices count from 1 unless `zero_based` is true, so that they mean the same in every file. "auto" guesses from each
    file, as scikit-learn does. With a `model`, the columns are the ones that it was fitted on. That needs `zero_based`
    too, unless the model was trained on a file, a Table or the very matrix that this function returned.
    """
    if zero_based not in (None, True, False, "auto"):
        raise ValueError(f"zero_based must be True, False or 'auto', not {zero_based!r}")
    first_index = settings.pop("first_index", None if zero_based in (None, "auto") else int(not zero_based))
    is_guess = first_index is None and model is None
    if is_guess:
        first_index = 0 if zero_based == "auto" or settings.get("skip_bad_rows") else 1  # index 0 is no bad row
    try:
        table = _read(files, model, True, {"format": "libsvm", "first_index": first_index, **settings})
    except ValueError as error:
        if "index 0 is used" in str(error):
            error.args = (str(error).replace("see first_index=", _ZERO_BASED),)
        raise
    x = sp.csr_matrix(table.X, dtype=dtype)
    if is_guess and first_index == 0:
        if x.nnz > 0 and x.indices.min() > 0:
            first_index = 1
            x = sp.csr_matrix((x.data, x.indices - 1, x.indptr), (x.shape[0], x.shape[1] - 1))
        elif x.nnz > 0 and zero_based is None:
            raise ValueError(f"index 0 is used, but features are counted from 1; {_ZERO_BASED}")
    if n_features is not None:
        if n_features < x.shape[1]:
            raise ValueError(f"n_features is {n_features}, but the file has {x.shape[1]} features")
        x.resize(x.shape[0], n_features)
    vars(x).update({FIRST_INDEX: first_index, IS_GUESS: is_guess})
    return x, np.asarray(table.y)


def load_table(files: Any, *, model: Estimator | None = None, labelled: bool = False, **settings: Any) -> Table:
    """Read CSV, TSV, LIBSVM or Vowpal Wabbit text, and turn raw columns into features as the command does.

    `files` is as for `load_svmlight`. `settings` are the library's, such as `label`, `weight`, `ignore`,
    `categorical` and `text`, each a column or a list of them; and `encoding` and `n_jobs`.

    An estimator that is fitted to the result keeps the preparation. Give it as `model` to prepare another file in
    the same way: that gives every row and no `y` or, if `labelled`, the rows that have a label.
    """
    return _read(files, model, labelled or model is None, settings)


def _read(files: Any, estimator: Estimator | None, labelled: bool, options: Mapping[str, Any]) -> Table:
    if not isinstance(estimator, Estimator | None):
        raise TypeError(f"model must be a fitted estimator of stochopt, not {estimator!r}")
    model = estimator._portable_model() if estimator else None
    if model and options.get("first_index") is None:
        _require_first_index(model)
    values = {name: _joined(name, value) for name, value in options.items()}
    encoding = values.pop("encoding", None)
    settings = new_settings(values | {"n_jobs": thread_count(values.get("n_jobs"))}, Scope.READ)
    with contextlib.ExitStack() as stack:
        listed = files if isinstance(files, list | tuple) else [files]
        sources = [stack.enter_context(contextlib.closing(_Source(file, encoding))) for file in listed]
        named = [(os.fsencode(source.name), source.readinto) for source in sources]
        if not named:
            raise ValueError("files is empty")
        try:
            if labelled or not model:
                return _read_labelled(named, settings, model, getattr(estimator, "classes_", None))
            return _read_all(named, settings, model)
        except ValueError as error:
            if type(error) is ValueError and "--" in str(error):
                error.args = (_with_keywords(str(error)),)
            raise


def _require_first_index(model: Model) -> None:
    if model.first_index() is None and _core.model_format(model.handle) in (None, "libsvm"):
        raise ValueError(
            "the model was fitted to an array, so it cannot tell whether a file counts indices from 0 or from 1: "
            "pass zero_based= to load_svmlight, or first_index= to load_table"
        )


def _with_keywords(message: str) -> str:
    """The library's advice names the command's options."""

    def keyword(option: re.Match[str]) -> str:
        name = option[1].replace("-", "_")
        if name == "no_header":
            return "header=False"
        return f"{name}=" if name == "encoding" or is_setting(name, Scope.READ) else option[0]

    return re.sub(r"(?<= )--([a-z][a-z-]*)", keyword, message)


def _joined(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    is_position = name in ("label", "weight", "offset", "ignore", "numeric", "categorical", "text")
    return str(value) if is_position and isinstance(value, int) else value


def _read_labelled(sources: Any, settings: _core.Settings, model: Model | None, classes: Array | None) -> Table:
    dataset, raw, counts, names, notes = _core.read_dataset(sources, settings, model.handle if model else None)
    _warn(counts, notes)
    x, y, weights, offsets = _arrays(raw, model)
    if y is None:
        raise ValueError("the files hold no labelled rows")
    labels = Labels(y, y.dtype)
    if names:
        numbers, texts = zip(*names, strict=True)
        is_boolean = classes is not None and np.asarray(classes).dtype == bool
        named = np.array(texts) == "True" if is_boolean else np.array(texts, object)
        labels = Labels(y, named.dtype, named, np.array(numbers))
    return Table(x, weights, offsets, labels, dataset, model)


def _read_all(sources: Any, settings: _core.Settings, model: Model) -> Table:
    blocks: list[Any] = []
    _warn(_core.read_blocks(sources, settings, model.handle, lambda raw: blocks.append(_arrays(raw, model))), [])
    if not blocks:
        return Table(sp.csr_matrix((0, model.coef.shape[1])), _prepared_by=model)
    offset = None
    if any(offsets is not None for *_, offsets in blocks):
        offset = np.concatenate([np.zeros(x.shape[0]) if offsets is None else offsets for x, *_, offsets in blocks])
    return Table(sp.vstack([x for x, *_ in blocks], "csr"), offset=offset, _prepared_by=model)


def _warn(counts: tuple[Any, ...], notes: list[str]) -> None:
    skipped, unlabelled, _, first_skipped = counts
    if skipped:
        notes.append(f"skipped {skipped} bad rows; the first: {first_skipped.decode(errors='replace')}")
    if unlabelled:
        notes.append(f"left out {unlabelled} rows that have no label")
    for note in notes:
        warnings.warn(_with_keywords(note), stacklevel=5)


def _arrays(raw: tuple[Any, ...], model: Model | None) -> tuple[Any, Array | None, Array | None, Array | None]:
    rows, columns, stride, (values, size), indices, starts, *per_row = raw
    y: Array | None
    y, weights, offsets = (None if view is None else np.frombuffer(view) for view in per_row)
    if y is not None and len(y) > rows:
        y = y.reshape(rows, -1)
    if starts[0] is None:
        return np.ndarray((rows, columns), f"f{size}", values, strides=(stride * size, size)), y, weights, offsets
    indices, starts = (np.frombuffer(view or b"", f"i{width}") for view, width in (indices, starts))
    data = np.ones(len(indices), np.float32) if values is None else np.frombuffer(values, f"f{size}")
    x = sp.csr_matrix((data, indices, starts), (rows, columns))
    if model and columns != model.coef.shape[1]:
        x.resize(rows, model.coef.shape[1])
    return x, y, weights, offsets


class _Source:
    """UTF-8 bytes from a path or an open file. A path is opened when its turn comes, and closed at its end."""

    def __init__(self, file: Any, encoding: str | None) -> None:
        self._is_path = isinstance(file, str | bytes | os.PathLike)
        if not self._is_path and not hasattr(file, "read"):
            raise TypeError(f"files must be paths or open files, not {file!r}")
        self.name = os.fsdecode(file) if self._is_path else str(getattr(file, "name", "the stream"))
        if self._is_path and _core.is_cache(os.fsencode(self.name)):
            raise ValueError(f"{self.name} is a cache, which only the command and the C library read: give the text")
        self._file, self._encoding = file, encoding
        self._reads = self._serve()
        next(self._reads)

    def readinto(self, buffer: memoryview) -> int:
        with buffer:  # it is the library's, so a traceback must not keep it
            try:
                return int(self._reads.send(buffer))
            except Exception as error:
                if not self._is_path or isinstance(error, MemoryError) or getattr(error, "errno", None):
                    raise
                raise ValueError(f"{self.name}: {error}") from error  # each decompressor has its own kinds

    def close(self) -> None:
        self._reads.close()

    def _serve(self) -> Any:
        buffer = yield 0
        with self._opened() as stream:
            if self._encoding is None and hasattr(stream, "readinto"):
                while count := stream.readinto(buffer):
                    buffer = yield count
            else:
                for piece in _as_utf8(stream, self._encoding):
                    while count := piece.readinto(buffer):
                        buffer = yield count
        while True:
            yield 0

    def _opened(self) -> Any:
        if not self._is_path:
            return contextlib.nullcontext(self._file)
        module = _DECOMPRESSORS.get(os.path.splitext(self.name)[1].lower(), "io")
        return importlib.import_module(module).open(self.name, "rb")


def _as_utf8(stream: IO[Any], encoding: str | None) -> Iterator[io.BytesIO]:
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    while piece := stream.read(1 << 20):
        yield io.BytesIO((piece if isinstance(piece, str) else decoder.decode(piece)).encode())
    yield io.BytesIO(decoder.decode(b"", final=True).encode())
