"""Data for the wide table. All but the LIBSVM files is synthetic, with other seeds and shapes than the race has."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from workloads import Data, signs, table, text

REAL = Path(os.environ["STOCHOPT_TEST_DATA"]) / "libsvm" if "STOCHOPT_TEST_DATA" in os.environ else None

documents = partial(text, rows=50_000, words=20_000, seed=1)
measurements = partial(table, rows=100_000, seed=1)
few_documents = partial(text, rows=5_000, words=200_000, seed=2)


def correlated(rows: int, features: int) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
    """Return dense rows with five common factors, a score of unit spread from 50 features, and the generator."""
    rng = np.random.default_rng(3)
    x = rng.standard_normal((rows, features)) + rng.standard_normal((rows, 5)) @ rng.normal(0, 0.3, (5, features))
    score = x[:, :50] @ rng.standard_normal(50)
    return x, score / score.std(), rng


def samples(rows: int = 50_000, features: int = 200) -> Data:
    x, score, rng = correlated(rows, features)
    return x, signs(rng, score, 4)


def amounts(rows: int = 50_000, features: int = 100) -> Data:
    """A regression with heavy-tailed noise."""
    x, score, rng = correlated(rows, features)
    return x, 3 * score + rng.standard_t(3, rows)


def counts() -> Data:
    x, score, rng = correlated(50_000, 100)
    return x, rng.poisson(np.exp(score)).astype(float)


def lasso() -> Data:
    """Scaled so that every weight is 0 from l1 = 1 up."""
    x, y = amounts(2_000, 5_000)
    return x, y / np.abs(y @ x / len(y)).max()


def topics() -> Data:
    """Documents in 100 classes."""
    x, _ = text(rows=10_000, words=5_000, seed=4)
    rng = np.random.default_rng(4)
    scores = x @ rng.standard_normal((x.shape[1], 100))
    return x, np.argmax(4 * scores + rng.gumbel(size=scores.shape), axis=1).astype(float)


def narrowed(data: Data) -> Data:
    return data[0].astype(np.float32), data[1]


def real_file(name: str) -> Data:
    """Read a LIBSVM file: as an array if most entries are there, and with -1 and +1 for two labels."""
    x, y = load_svmlight_file(REAL / name)
    x = sp.csr_matrix((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
    labels, places = np.unique(y, return_inverse=True)
    return x.toarray() if x.nnz > np.prod(x.shape) / 2 else x, 2.0 * places - 1 if len(labels) == 2 else y
