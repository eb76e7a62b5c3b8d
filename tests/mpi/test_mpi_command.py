"""stochopt-mpi against stochopt."""

import gzip
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

TOL = 1e-4
PROBLEMS = {
    "logistic": (),
    "softmax": ("--loss", "logistic"),
    "squared": ("--loss", "squared"),
    "l1": ("--l1", 2e-3),
}


def labels_for(problem, score, rng):
    noisy = (score - score.mean()) / score.std() + rng.logistic(size=len(score)) / 2
    if problem == "squared":
        return noisy.round(3)
    return np.digitize(noisy, [-0.6, 0.6] if problem == "softmax" else [0])


def write_rows(name, head, y, rests, by_label):
    order = np.argsort(y, kind="stable") if by_label else range(len(y))
    Path(name).write_text(head + "".join(f"{y[i]}{rests[i]}\n" for i in order))


def libsvm(problem, rng, by_label=False, rows=1500):
    """Sparse, and too wide for a Hessian."""
    indices = [np.unique((3000 * rng.random(12) ** 3).astype(int)) for _ in range(rows)]
    truth = rng.standard_normal(3000)
    y = labels_for(problem, np.array([truth[row].sum() for row in indices]), rng)
    write_rows("data.svm", "", y, ["".join(f" {j + 1}:0.3" for j in row) for row in indices], by_label)
    return ("data.svm",)


def table(problem, rng, by_label=False, rows=1500):
    """Raw columns, with missing numbers and categories that few rows have."""
    income, year = rng.lognormal(10, 1, rows).round(), rng.integers(1990, 2025, rows)
    town = (40 * rng.random(rows) ** 3).astype(int)
    y = labels_for(problem, np.log(income) + year / 10 + rng.standard_normal(40)[town], rng)
    rests = [f",{'' if i % 17 == 0 else income[i]},{year[i]},town {town[i]}" for i in range(rows)]
    write_rows("data.csv", "y,income,year,town\n", y, rests, by_label)
    return ("data.csv", "--label", "y")


def fit_alone(stochopt, *words):
    return stochopt.train(*words, "--tol", 1e-6), stochopt.json("inspect", "model")


def assert_reaches(stochopt, command, reference, *words):
    """Returns the team's model."""
    alone, expected = reference
    together = command.train(*words, "--tol", TOL)
    found = stochopt.json("inspect", "model")
    assert together["stop"] in ("converged", "precision_floor")
    assert -1e-6 <= together["objective"] / alone["objective"] - 1 <= together["gap"] + 1e-12 <= TOL + 1e-12
    assert (together["rows"], found["features"]) == (alone["rows"], expected["features"])
    assert found.get("classes") == expected.get("classes")
    return found


def assert_same_fit(stochopt, command, *words):
    return assert_reaches(stochopt, command, fit_alone(stochopt, *words), *words)


@pytest.mark.parametrize("write", [libsvm, table])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_reaches_the_optimum(stochopt, team, problem, write):
    words = (*write(problem, np.random.default_rng(0)), *PROBLEMS[problem])
    reference = fit_alone(stochopt, *words)
    for size, by_label in [(1, False), (2, False), (2, True), (4, True)]:
        write(problem, np.random.default_rng(0), by_label)
        found = assert_reaches(stochopt, team(size), reference, *words)
        if problem == "l1":
            zeros, wanted = (np.array(model["coef"]) == 0 for model in (found, reference[1]))
            assert wanted.any()
            assert (zeros != wanted).mean() < 0.03


def test_files_of_any_size_and_compression(stochopt, team, rng):
    table("logistic", rng, by_label=True)
    head, *rows = Path("data.csv").read_bytes().splitlines(keepends=True)
    Path("a.csv").write_bytes(b"")
    Path("b.csv.gz").write_bytes(gzip.compress(head + b"".join(rows[:1200])))
    Path("c.csv").write_bytes(b"\xef\xbb\xbf" + (head + b"".join(rows[1200:])).replace(b"\n", b"\r\n"))
    assert_same_fit(stochopt, team(4), "a.csv", "b.csv.gz", "c.csv", "--label", "y", "--standardize", "--balanced")
    done = team(3).run("train", "b.csv.gz", "--label", "y", "-o", "model", "--quiet")
    assert "only 1 will have rows" in done.stderr


def test_a_cache(stochopt, team, rng):
    for write, options in ((libsvm, ()), (table, ("--standardize",))):
        stochopt.run("convert", *write("logistic", rng, by_label=True), "-o", "cache")
        assert_same_fit(stochopt, team(3), "cache", *options)
    damaged = bytearray(Path("cache").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("cache").write_bytes(damaged)
    assert "a checksum does not match" in team(3).refusal("train", "cache", "-o", "model")


def test_going_on_from_a_model_with_named_options(stochopt, team, rng):
    stochopt.run("train", *table("logistic", rng, rows=60), "-o", "first")
    options = ("--init", "first", "--lower", "year=0.5", "--class-weights", "1=3")
    found = assert_same_fit(stochopt, team(2), table("logistic", rng)[0], *options)
    assert found["coef"][0][found["features"].index("year")] == 0.5


def test_held_out_scores_cover_every_worker(stochopt, team, rng):
    words = (*table("logistic", rng, by_label=True), "--holdout", 0.4, "--valid", "data.csv")
    alone, together = stochopt.train(*words), team(4).train(*words)
    assert together["valid"]["auc"] == pytest.approx(alone["valid"]["auc"], abs=1e-4)
    assert together["holdout"]["rows"] == pytest.approx(600, abs=4)
    assert together["holdout"]["auc"] == pytest.approx(alone["holdout"]["auc"], abs=0.05)


def test_holding_out_when_a_class_has_no_weight(stochopt, team, rng):
    words = (*table("softmax", rng), "--loss", "logistic", "--class-weights", "2=0", "--holdout", 0.5)
    alone, together = stochopt.train(*words)["holdout"], team(2).train(*words)["holdout"]
    assert together["loss"] == pytest.approx(alone["loss"], rel=0.15)
    assert together["constant"]["loss"] == pytest.approx(alone["constant"]["loss"], rel=0.01)


def test_a_checkpoint_of_other_data_is_only_a_start(stochopt, team, rng):
    words = libsvm("logistic", rng)
    stochopt.run("train", *words, "--epochs", 2, "-o", "checkpoint")
    lines = Path("data.svm").read_text().splitlines(keepends=True)
    Path("data.svm").write_text("".join(f"{1 - int(line[0])}{line[1:]}" for line in lines))
    reference = fit_alone(stochopt, *words)
    Path("checkpoint").replace("model")
    assert_reaches(stochopt, team(2), reference, *words, "--resume")


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [("1 7:x", (), "the value 'x' is not a number"), ("-4 7:1", ("--loss", "poisson"), "needs labels of at least 0")],
)
def test_bad_input_on_one_worker_ends_them_all(team, rng, line, options, cause):
    libsvm("logistic", rng)
    lines = Path("data.svm").read_text().splitlines()
    lines[1000] = line
    Path("data.svm").write_text("\n".join(lines) + "\n")
    message = team(4).refusal("train", "data.svm", *options, "-o", "model")
    assert message.startswith("stochopt: data.svm, line 1001: ")
    assert cause in message
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("train", "data.svm", "--loss", "hinge", "-o", "model"), 2, "need a smooth loss"),
        (("train", "data.svm", "--solver", "sgd", "-o", "model"), 2, "need auto"),
        (("train", "data.svm", "--trace", "t.csv", "-o", "model"), 2, "cannot take them"),
        (("train", "-", "-o", "model"), 2, "files that each can open"),
        (("train", "data.svm", "-o", "nowhere/model"), 1, "cannot write nowhere/model"),
        (("tune", "data.svm", "-o", "model"), 2, "can only train"),
    ],
)
def test_a_refusal_is_said_once(team, words, status, cause):
    Path("data.svm").write_text("1 1:1\n0 2:1\n")
    assert cause in team(2).refusal(*words, status=status)


def descendants(pid):
    children = [int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]


def test_a_job_that_loses_a_worker_restarts_with_any_number(stochopt, team, rng):
    # Least squares on more features than rows, with almost no penalty, needs scores of epochs for a gap of 0.
    words = (
        "train",
        *libsvm("squared", rng),
        "--loss",
        "squared",
        "--l2",
        1e-5,
        "--checkpoint-every",
        1,
        "-o",
        "model",
    )
    job = team(4).start(*words, "--tol", 0, "--epochs", 10**9, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not Path("model").exists() and job.poll() is None:
            time.sleep(0.002)
        workers = [pid for pid in descendants(job.pid) if Path(f"/proc/{pid}/comm").read_text() == "stochopt-mpi\n"]
        os.kill(workers[-1], signal.SIGKILL)
        assert job.wait(timeout=300) != 0
    finally:
        job.kill()
    checkpoint = stochopt.json("inspect", "model")
    assert checkpoint["stop"] == "cancelled"

    Path("saved").write_bytes(Path("model").read_bytes())
    best = stochopt.json(*words, "--tol", 1e-6)["objective"]
    # A start from the optimum shows that the checkpoint is used.
    assert team(2).json(*words, "--resume")["epochs"] <= 5
    for command in (team(3), stochopt):
        Path("model").write_bytes(Path("saved").read_bytes())
        assert "Resuming model after epoch" in command.run(*words, "--resume").stderr
        assert stochopt.json("inspect", "model")["objective"] == pytest.approx(best, rel=TOL)
