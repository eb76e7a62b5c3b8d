import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def penguins(stochopt, root):
    shutil.copy(root / "demo/penguins.csv", ".")
    return "penguins.csv"


class Problem:
    """Seeded rows, written as train.svm (labels ±1) and as train.csv (a, b, c, then no or yes, then an amount)."""

    def __init__(self, rows=300):
        rng = np.random.default_rng(0)
        self.x = rng.standard_normal((rows, 3)).round(4)
        self.amount = (self.x @ [2, -1, 0.5] + 3 + rng.logistic(size=rows)).round(4)
        self.y = np.where(self.amount > 3, 1, -1)
        svm, table = [], ["a,b,c,bought,amount\n"]
        for (a, b, c), y, amount in zip(self.x, self.y, self.amount, strict=True):
            svm.append(f"{y:+d} 1:{a} 2:{b} 3:{c}\n")
            table.append(f"{a},{b},{c},{'yes' if y > 0 else 'no'},{amount}\n")
        Path("train.svm").write_text("".join(svm))
        Path("train.csv").write_text("".join(table))
        self.classes = ("train.csv", "--label", "bought", "--ignore", "amount")
        self.amounts = ("train.csv", "--label", "amount", "--ignore", "bought")


@pytest.fixture
def problem(stochopt):
    return Problem()
