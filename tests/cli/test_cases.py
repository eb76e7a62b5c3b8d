"""Files on which other trainers go wrong. tests/linear/test_fit_cases.c has the matrices."""

from pathlib import Path

import numpy as np
import pytest

OTHER_ROWS = "-1 1:1 2:2\n1 2:1 5:1\n-1 3:-1 4:2\n"


def scores(stochopt, text):
    lines = stochopt.run("predict", "model", "-", "--scores", stdin=text.encode()).stdout.splitlines()
    return [float(line.split(",")[1]) for line in lines[1:]]


def test_spellings_of_a_row_give_one_model(stochopt):
    models = set()
    for row in ["1:2 3:1", "3:1 1:2", "1:1 3:1 1:1", "qid:9007199254740993 1:2 3:1", "1:2 3:1 # 9:9"]:
        stochopt.train("-", stdin=f"1 {row}\n{OTHER_ROWS}".encode())
        models.add(Path("model").read_bytes())
    assert len(models) == 1


def test_a_row_scores_the_same_in_a_file_without_index_0(stochopt):
    training = f"1 0:1 1:3\n{OTHER_ROWS}"
    stochopt.train("-", stdin=training.encode())
    assert scores(stochopt, OTHER_ROWS) == scores(stochopt, training)[1:]


def test_narrower_and_wider_files_are_scored(stochopt):
    stochopt.train("-", stdin=OTHER_ROWS.encode())
    expected = pytest.approx([2 * stochopt.weights()["3"] + stochopt.json("inspect", "model")["intercept"][0]])
    assert scores(stochopt, "1 3:2\n") == expected
    assert scores(stochopt, "1 3:2 9:5\n") == expected


def test_a_short_stream_recovers_from_a_huge_first_value(stochopt):
    x = np.random.default_rng(0).standard_normal((101, 5))
    labels = np.sign(x.sum(axis=1))
    x[0, 0] = 2e19
    rows = (f"{y:g} {' '.join(f'{j}:{v:g}' for j, v in enumerate(row, 1))}\n" for y, row in zip(labels, x, strict=True))
    stochopt.run("online", "-", "-o", "model", stdin="".join(rows).encode())
    weights = stochopt.weights()
    assert np.isfinite(weights["1"])
    assert all(weights[name] > 0.3 for name in "2345")


def test_rows_of_weight_zero_leave_a_learner_as_it_was(stochopt):
    Path("first").write_text("1 |a x:2 y\n-1 |a y z\n" * 3)
    Path("empty").write_text("1 0 |a x:900 new\n-1 0 |a z\n")
    for model, files in [("with", ("first", "empty", "first")), ("without", ("first", "first"))]:
        stochopt.run("online", *files, "--l2", 0.1, "--hash-bits", 6, "-o", model)
    assert stochopt.json("inspect", "with") == stochopt.json("inspect", "without")


def test_one_of_two_balanced_classes_may_have_no_weight(stochopt):
    Path("data").write_text("x,w,y\n1,1,a\n2,0,b\n3,2,a\n4,0,b\n")
    stochopt.train("data", "--label", "y", "--weight", "w", "--balanced", "--epochs", 100)
    assert set(stochopt.run("predict", "model", "data", "--proba").stdout.splitlines()[1:]) == {"a,1,0"}


def test_sags_search_ends_when_its_first_step_is_beyond_the_penalty(stochopt):
    words = ("-", "--l2", 1, "--tol", 1e-8)
    found = stochopt.train(*words, "--solver", "sag", "--step", 10, "--line-search", stdin=OTHER_ROWS.encode() * 10)
    assert found["objective"] == pytest.approx(stochopt.train(*words, stdin=OTHER_ROWS.encode() * 10)["objective"])
