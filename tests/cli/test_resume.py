"""Checkpoints of train."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def data(stochopt):
    """Three classes, and too large to be polished in a few epochs."""
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(1, 1500, (2000, 8)))
    scores = rng.standard_normal((1500, 3))[columns].sum(axis=1) + 3 * rng.gumbel(size=(2000, 3))
    for name, labels in [("three", scores.argmax(axis=1)), ("two", np.sign(scores[:, 0] - scores[:, 1]))]:
        rows = (f"{y:g} {' '.join(f'{j}:1' for j in row)}\n" for y, row in zip(labels, columns, strict=True))
        Path(name).write_text("".join(rows))


@pytest.mark.parametrize(
    "line",
    [
        "two",
        "two --l1 1e-5",
        "three --loss logistic",
        "three --loss hinge",
        *(f"two --solver {name}" for name in ["sdca", "cd", "gd", "sag", "saga", "svrg"]),
        *(f"two --solver {name} --step 0.01" for name in ["sgd --average", "momentum", "adagrad", "adam --batch 50"]),
    ],
)
def test_four_epochs_equal_two_and_two(stochopt, data, line):
    words = (*line.split(), "--tol", 1e-12)
    assert stochopt.train(*words, "--epochs", 4)["stop"] == "epoch_limit"
    whole = stochopt.json("inspect", "model")
    stochopt.train(*words, "--epochs", 2)
    stochopt.train(*words, "--epochs", 4, "--resume")
    assert stochopt.json("inspect", "model") == whole


@pytest.mark.parametrize("line", ["two", "two --l1 1e-5", "two --solver saga", "three --loss hinge"])
def test_so_they_do_from_an_earlier_model(stochopt, data, line):
    stochopt.run("train", *line.split(), "--l2", 0.1, "-o", "earlier")
    words = (*line.split(), "--init", "earlier", "--tol", 1e-12)
    assert stochopt.train(*words, "--epochs", 4)["stop"] == "epoch_limit"
    whole = stochopt.json("inspect", "model")
    stochopt.train(*words, "--epochs", 2)
    stochopt.train(*words, "--epochs", 4, "--resume")
    assert stochopt.json("inspect", "model") == whole


def test_parts_that_have_not_begun_keep_the_earlier_models_weights(stochopt, data):
    words = ("three", "--loss", "hinge", "--threads", 1)
    stochopt.run("train", *words, "-o", "earlier")
    endless = ("--solver", "sgd", "--tol", 0, "--epochs", 10**12, "--checkpoint-every", 1, "-o", "model")
    with stochopt.start("train", *words, "--init", "earlier", *endless, stdout=subprocess.DEVNULL) as child:
        try:
            await_checkpoint(child)
        finally:
            child.kill()
    assert stochopt.json("inspect", "model")["coef"][1:] == stochopt.json("inspect", "earlier")["coef"][1:]


def await_checkpoint(child):
    while not Path("model").exists():
        assert child.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 3)])
def test_a_killed_run_resumes_with_the_same_bits(stochopt, problem, ending, status):
    words = (*problem.classes, "--solver", "sgd", "--step", 0.5, "--tol", 0)
    endless = ("--epochs", 10**12, "--checkpoint-every", 3, "--resume", "-o", "model")
    with stochopt.start("train", *words, *endless, stdout=subprocess.DEVNULL) as child:
        try:
            await_checkpoint(child)
            child.send_signal(ending)
            assert child.wait(60) == status
        finally:
            child.kill()
    checkpoint = stochopt.json("inspect", "model")
    assert (checkpoint["features"], checkpoint["stop"]) == (["a", "b", "c"], "cancelled")

    epochs = ("--epochs", checkpoint["epochs"] + 5)
    stochopt.train(*words, *epochs, "--resume")
    resumed = stochopt.json("inspect", "model")
    stochopt.train(*words, *epochs)
    assert stochopt.json("inspect", "model") == resumed


@pytest.mark.parametrize("other", [("three", "--loss", "logistic"), ("two", "--l2", 0.5)])
def test_a_checkpoint_of_another_problem_is_refused(stochopt, data, other):
    stochopt.train("two", "--epochs", 1)
    checkpoint = Path("model").read_bytes()
    assert "other data or settings" in stochopt.refusal("train", *other, "--resume", "-o", "model", status=2)
    assert Path("model").read_bytes() == checkpoint


def test_resuming_a_finished_run_keeps_its_optimum(stochopt, data):
    finished = stochopt.train("two")
    assert stochopt.train("two", "--resume")["objective"] <= finished["objective"]
