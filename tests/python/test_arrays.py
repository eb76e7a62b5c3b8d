"""Every kind of input gives the model that a plain array does, or an error that names it."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from stochopt import LinearClassifier, LinearRegressor, LinearSVC

NAMES = list("abcde")


def wide_indices(x):
    matrix = sp.csr_array(x)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "float32": np.float32,
    "integers": np.int16,
    "big endian": lambda x: x.astype(">f8"),
    "unaligned": unaligned,
    "row stride": lambda x: np.c_[x, x][:, :5],
    "column stride": lambda x: x.repeat(2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "lists": np.ndarray.tolist,
    "csr matrix": sp.csr_matrix,
    "csr of integers": lambda x: sp.csr_array(x.astype(int)),
    "csr with 64-bit indices": wide_indices,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "lil": sp.lil_array,
    "pandas": lambda x: pd.DataFrame(x, columns=NAMES).astype({"a": "Int64"}),
    "polars": lambda x: pl.DataFrame(x, NAMES),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_of_x(rows, form):
    x, y = rows[0].round(), rows[1]
    plain, model = LinearRegressor().fit(x, y), LinearRegressor().fit(form(x), y)
    assert_allclose(model.coef_, plain.coef_, atol=1e-7)
    assert_allclose(model.predict(form(x)), x @ model.coef_ + model.intercept_, atol=1e-12)


def test_read_only_memory_map(rows, tmp_path):
    np.save(tmp_path / "x.npy", rows[0])
    mapped = LinearRegressor().fit(np.load(tmp_path / "x.npy", mmap_mode="r"), rows[1])
    assert_array_equal(mapped.coef_, LinearRegressor().fit(*rows).coef_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array, wide_indices])
def test_x_is_not_copied(layout, dtype):
    dense = np.random.default_rng(0).standard_normal((2000, 100), dtype)
    x, y = layout(dense), dense[:, 0] > dense[:, 1] ** 3
    tracemalloc.start()
    LinearClassifier(l2=0.1).fit(x, y).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.size  # a byte for each entry


@pytest.mark.parametrize("frame", [FORMS["pandas"], FORMS["polars"]])
def test_frames_keep_their_names(rows, frame):
    x = frame(rows[0].round())
    model = LinearRegressor().fit(x, rows[1])
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="same order"):
        model.predict(x[NAMES[::-1]])
    assert not hasattr(model.fit(*rows), "feature_names_in_")


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-7, 3], np.int8),
        np.array([2**60, 2**60 + 1]),
        np.array([2, 10], object),
        np.array(["no", "sí"]),
        pd.Series(["no", "yes"], dtype="category"),
        pl.Series(["no", "yes"]),
    ],
    ids=repr,
)
def test_labels_come_back_as_given(rows, classes):
    x, codes = rows[0], (rows[1] > 0).astype(int)
    model = LinearClassifier().fit(x, classes[codes])
    assert model.classes_.tolist() == list(classes)
    assert_array_equal(model.predict(x), np.asarray(classes)[LinearClassifier().fit(x, codes).predict(x)])


DAMAGE = {
    "index too large": lambda x: x.indices.put(7, 10**9),
    "index negative": lambda x: x.indices.put(7, -1),
    "starts fall": lambda x: x.indptr.put(3, 0),
    "start too large": lambda x: x.indptr.put(3, 10**9),
    "start negative": lambda x: x.indptr.put(0, -(10**9)),
    "end too large": lambda x: x.indptr.put(-1, 10**9),
    "end zero": lambda x: x.indptr.put([2, -1], [10**9, 0]),
    "starts cut": lambda x: setattr(x, "indptr", x.indptr[:-2]),
    "data cut": lambda x: setattr(x, "data", x.data[:9]),
    "indices cut": lambda x: setattr(x, "indices", x.indices[:9]),
}


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_malformed_sparse_structure_is_refused(rows, damage, layout):
    x, y = layout(rows[0]), rows[1] > 0
    model = LinearClassifier().fit(x, y)
    damage(x)
    for call in (model.predict, lambda x: LinearClassifier().fit(x, y), lambda x: LinearSVC().fit(x, y)):
        with pytest.raises(ValueError, match=r"\b[Xx]\b"):
            call(x)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"X": np.full((200, 5), np.nan)}, r"\b[Xx]\b.*NaN"),
        ({"X": np.full((200, 5), "text")}, "X"),
        ({"X": np.ones(200)}, "X"),
        ({"y": np.ones(3)}, "X and y"),
        ({"y": np.r_[np.nan, np.arange(199) % 2]}, r"\by\b"),
        ({"y": [None] + ["a", "b"] * 99 + ["a"]}, "y has missing"),
        ({"y": pd.array([None] + ["a", "b"] * 99 + ["a"], "string")}, "y has missing"),
        ({"y": np.linspace(0, 1, 200)}, "y is continuous"),
        ({"y": np.zeros(200)}, "class"),
        ({"sample_weight": np.ones(3)}, "sample_weight"),
        ({"sample_weight": -np.ones(200)}, "sample_weight"),
        ({"offset": ["a"] * 200}, "offset"),
        ({"offset": np.full(200, np.inf)}, "offset"),
    ],
)
def test_bad_data_is_named(rows, change, named):
    with pytest.raises((TypeError, ValueError), match=named):
        LinearClassifier().fit(**{"X": rows[0], "y": rows[1] > 0, **change})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("loss", "squared"),
        ("l2", -1),
        ("l1", [1, 2]),
        ("l1", np.ones(5)),
        ("tol", "small"),
        ("solver", "lbfgs"),
        ("max_epochs", 1.5),
        ("fit_intercept", "maybe"),
        ("lower", [0, 0]),
        ("penalty_factors", [1, 1, 1, 1, np.nan]),
        ("class_weight", "even"),
        ("class_weight", {"other": 2}),
        ("batch_size", 0),
        ("n_jobs", 0),
        ("random_state", -1),
        ("options", 3),
    ],
)
def test_bad_parameter_is_named(rows, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        LinearClassifier(**{name: value}).fit(rows[0], rows[1] > 0)
