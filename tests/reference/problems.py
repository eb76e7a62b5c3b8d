"""Seeded linear problems, and the one plain objective that every answer is scored on."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

LOSSES = ("logistic", "hinge", "squared_hinge", "squared", "huber", "quantile", "poisson")

# Ranges of rows and of columns. The last two are too large to be polished.
SHAPES = {
    "small": ((20, 320), (1, 13)),
    "fat": ((8, 40), (40, 90)),
    "tall": ((1500, 2000), (27, 40)),
    "sparse": ((1000, 1500), (3000, 5000)),
}


@dataclass
class Problem:
    loss: str
    x: sp.csr_array
    y: np.ndarray  # rows × outputs; ±1 for each class against the rest
    weights: np.ndarray
    offsets: np.ndarray
    l2: float
    l1: float
    factors: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    intercept: bool
    threshold: float
    quantile: float
    dtype: type

    @property
    def classifies(self):
        return self.loss in LOSSES[:3]

    @property
    def softmax(self):
        return self.loss == "logistic" and self.y.shape[1] > 1

    def losses(self, z):
        y = self.y
        if self.softmax:
            return np.logaddexp.reduce(z - z[y > 0][:, None], axis=1)
        residual, inner = y - z, np.minimum(np.abs(y - z), self.threshold)
        return {
            "logistic": lambda: np.logaddexp(0, -y * z),
            "hinge": lambda: np.maximum(0, 1 - y * z),
            "squared_hinge": lambda: np.maximum(0, 1 - y * z) ** 2,
            "squared": lambda: residual**2 / 2,
            "huber": lambda: inner * (np.abs(residual) - inner / 2),
            "quantile": lambda: residual * (self.quantile - (residual < 0)),
            "poisson": lambda: np.exp(z) - y * z - y + y * np.log(np.where(y > 0, y, 1).astype(z.dtype)),
        }[self.loss]().sum(axis=1)

    def mean(self, per_row):
        present = self.weights > 0
        return np.average(per_row[present], weights=self.weights[present])

    def scores(self, coef, intercept):
        return self.x.astype(np.longdouble) @ coef.T + intercept + self.offsets[:, None]

    def objective(self, coef, intercept):
        penalty = self.factors * (self.l2 / 2 * coef**2 + self.l1 * np.abs(coef))
        return float(self.mean(self.losses(self.scores(coef, intercept))) + penalty.sum())

    def rounding(self, coef, intercept):
        """How far the objective moves if the scores are off by what float64 cannot resolve."""
        z = self.scores(coef, intercept)
        blur = 4 * np.finfo(float).eps * (abs(self.x) @ np.abs(coef.T) + np.abs(intercept) + 1)
        blur[:, 1::2] *= -1  # softmax ignores a shift of every score
        return float(self.mean(sum(np.abs(self.losses(z + side * blur) - self.losses(z)) for side in (-1, 1))))

    def __str__(self):
        extras = {
            "no intercept": not self.intercept,
            "weights": (self.weights != 1).any(),
            "offsets": self.offsets.any(),
            "factors": (self.factors != 1).any(),
            "free columns": (self.factors == 0).any(),
            "bounds": np.isfinite([self.lower, self.upper]).any(),
        }
        return (
            f"{self.loss}, {self.x.shape} × {self.y.shape[1]}, {self.dtype.__name__}, l2 {self.l2:.3g}, "
            f"l1 {self.l1:.3g}, largest entry {abs(self.x).max():.1g}, {[name for name, on in extras.items() if on]}"
        )


def magnitudes(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def draw_matrix(rng, rows, columns, filled):
    if filled:
        common = rng.choice([0, 3]) * rng.standard_normal((rows, 1))
        return sp.csr_array(rng.standard_normal((rows, columns)) + common)
    entries = rows * rng.integers(3, 9)
    places = rng.integers(rows, size=entries), (rng.random(entries) ** 3 * columns).astype(int)
    values = np.ones(entries) if rng.random() < 0.3 else rng.standard_normal(entries)
    return sp.csr_array((values, places), shape=(rows, columns))


def draw_labels(rng, loss, x, outputs):
    z = x @ rng.standard_normal((x.shape[1], outputs))
    z /= z.std() + 1e-9
    if loss == "poisson":
        return rng.poisson(rng.choice([1, 100]) * np.exp(0.5 + 0.4 * z.clip(-5, 5))).astype(float)
    if loss not in LOSSES[:3]:
        return rng.choice([1, 1, 1e-3, 1e3]) * (z + rng.standard_t(3, z.shape) + rng.choice([0, 2, 1e4]))
    classes = max(outputs, 2)
    labels = (np.c_[np.zeros(len(z)), z][:, -classes:] + rng.gumbel(size=(len(z), classes))).argmax(axis=1)
    labels[:classes] = range(classes)
    return np.where(labels[:, None] == np.arange(classes), 1.0, -1.0)[:, -outputs:]


def make_awkward(rng, x, filled):
    """Returns the matrix with odd columns and wild units, and those units."""
    columns = x.shape[1]
    if filled or x.shape[1] < 100:
        x = x.toarray()
        if filled and rng.random() < 0.4:
            x += rng.choice([10, 1e4]) * rng.standard_normal(columns) * (rng.random(columns) < 0.5)
        for replacement in (x[:, -1], 1, 0):
            if columns > 3 and rng.random() < 0.25:
                x[:, rng.integers(columns)] = replacement
    widest = rng.choice([1, 1e2, 1e6])
    scales = magnitudes(rng, 1 / widest, widest, columns)
    return sp.csr_array(sp.csr_array(x) @ sp.diags_array(scales)), scales


def draw_penalty(rng, total_weight, may_be_free):
    l2, l1 = magnitudes(rng, 1e-5, 1), magnitudes(rng, 1e-4, 0.1)
    return [(1 / total_weight, 0), (l2, 0), (0, l1), (l2, l1), (0, 0)][rng.integers(4 + may_be_free)]


def draw_bounds(rng, scales):
    lower, upper = np.full_like(scales, -np.inf), np.full_like(scales, np.inf)
    kind = rng.random()
    if kind < 0.15:
        lower[:] = 0
    elif kind < 0.3:
        lower, upper = np.where(rng.random((2, len(scales))) < 0.5, rng.random((2, len(scales))), np.inf) / scales
        lower = -lower
    return lower, upper


def draw_problem(shape, seed):
    rng = np.random.default_rng([seed, list(SHAPES).index(shape)])
    loss = LOSSES[seed % len(LOSSES)]
    rows, columns = (int(rng.integers(*limits)) for limits in SHAPES[shape])
    filled = shape != "sparse" and rng.random() < 0.75
    x = draw_matrix(rng, rows, columns, filled)
    y = draw_labels(rng, loss, x, rng.choice([1, 1, 1, 3]))
    x, scales = make_awkward(rng, x, filled)
    dtype = [np.float64, np.float32][rng.integers(2)]

    weights = np.ones(rows)
    if rng.random() < 0.4:
        widest = rng.choice([3, 30])
        weights = magnitudes(rng, 1 / widest, widest, rows) * ((rng.random(rows) < 0.9) | (np.arange(rows) < 3))
    may_be_free = filled and rows > 200  # too many rows to be separated
    factors = np.ones(columns)
    if rng.random() < 0.25:
        factors = magnitudes(rng, 0.1, 10, columns) * ((rng.random(columns) < 0.8) | (not may_be_free))
    return Problem(
        loss,
        x.astype(dtype).astype(float),
        y,
        weights,
        rng.uniform(-1, 1, rows) * (rng.random() < (0.5 if loss == "poisson" else 0.15)),
        *draw_penalty(rng, weights.sum(), may_be_free),
        factors,
        *draw_bounds(rng, scales),
        intercept=bool(rng.random() < 0.75),
        threshold=magnitudes(rng, 0.3, 3),
        quantile=rng.uniform(0.05, 0.95),
        dtype=dtype,
    )
