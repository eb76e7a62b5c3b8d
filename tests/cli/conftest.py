"""Runs the command that STOCHOPT_COMMAND names, in a fresh folder for each test."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


class Command:
    def __init__(self):
        self.path = str(Path(os.environ.get("STOCHOPT_COMMAND", ROOT / "build/release/stochopt")).resolve())
        # By default a sanitizer exits with 1, which would pass for a refusal.
        self.env = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}

    def start(self, *words, **options):
        return subprocess.Popen([self.path, *map(str, words)], env=self.env, **options)

    def run(self, *words, status=0, stdin=b"", **options):
        command = [self.path, *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, env=self.env, timeout=300, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout, parse_constant=pytest.fail)

    def train(self, *words, **options):
        return self.json("train", *words, "-o", "model", **options)

    def weights(self, output=0):
        model = self.json("inspect", "model")
        return dict(zip(model["features"], model["coef"][output], strict=True))

    def refusal(self, *words, status=1, **options):
        """The one line that a failure leaves on standard error."""
        quiet = ["--quiet"] if words[0] in ("train", "tune") else []
        done = self.run(words[0], *quiet, *words[1:], status=status, **options)
        (line,) = done.stderr.splitlines()
        assert line.startswith("stochopt: ")
        return line


@pytest.fixture
def stochopt(tmp_path, monkeypatch):
    command = Command()
    monkeypatch.chdir(tmp_path)
    return command


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def public_data():
    if "STOCHOPT_TEST_DATA" not in os.environ:
        pytest.skip("STOCHOPT_TEST_DATA is not set")
    return Path(os.environ["STOCHOPT_TEST_DATA"])


@pytest.fixture
def penguins(stochopt):
    shutil.copy(ROOT / "demo/penguins.csv", ".")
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
