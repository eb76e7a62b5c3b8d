"""Stochastic optimisation in C: linear models with a certificate, and fused optimisers."""

from stochopt._core import version as __version__
from stochopt._linear import LinearClassifier, LinearRegressor

__all__ = [
    "LinearClassifier",
    "LinearRegressor",
    "__version__",
]
