"""Time stochopt.torch.Adam against torch.optim.Adam(fused=True). Exits 1 if a ratio is short of its goal."""

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from python_calls import compare

# Tensors, their size, and how many times faster a step should be.
SHAPES = [(200, 4096, 2.0), (1, 65_536, 2.0), (1, 32_000_000, 1.0)]


def stepper(kind: Any, count: int, size: int, **options: Any) -> Callable[[], Any]:
    import torch

    parameters = [torch.randn(size, requires_grad=True) for _ in range(count)]
    for parameter in parameters:
        parameter.grad = torch.randn(size)
    return kind(parameters, **options).step


def main() -> int:
    if not importlib.util.find_spec("torch"):
        print("PyTorch is not installed, so there is nothing to compare")
        return 0
    import torch

    import stochopt.torch

    met = [
        compare(
            f"Adam on {count} x {size:,}",
            stepper(stochopt.torch.Adam, count, size),
            stepper(torch.optim.Adam, count, size, fused=True),
            goal,
        )
        for count, size, goal in SHAPES
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
