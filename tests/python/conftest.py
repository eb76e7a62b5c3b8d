import os
import subprocess

import numpy as np
import pytest


@pytest.fixture
def rows():
    """200 rows of 5 normal columns, with noisy amounts that depend on all but the last."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 5))
    return x, x @ [1, -1, 0.5, 0.25, 0] + 0.7 + rng.standard_normal(200)


@pytest.fixture
def command():
    """Runs the stochopt command, and returns what it printed."""
    if "STOCHOPT_COMMAND" not in os.environ:
        pytest.skip("STOCHOPT_COMMAND is not set")

    def run(*arguments):
        done = subprocess.run([os.environ["STOCHOPT_COMMAND"], *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
