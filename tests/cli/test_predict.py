"""predict, eval and inspect."""

import csv
import io
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics


def cells(done):
    return list(csv.reader(io.StringIO(done.stdout, newline="")))


def scores(stochopt, x):
    model = stochopt.json("inspect", "model")
    return x @ model["coef"][0] + model["intercept"][0]


def test_classes_probabilities_and_scores(stochopt, problem):
    stochopt.train(*problem.classes)
    z = scores(stochopt, problem.x)
    labels = list(np.where(z > 0, "yes", "no"))
    assert stochopt.run("predict", "model", "train.csv").stdout.splitlines() == labels

    header, *rows = cells(stochopt.run("predict", "model", "train.csv", "--proba"))
    assert header == ["prediction", "no", "yes"]
    assert [row[0] for row in rows] == labels
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), np.c_[expit(-z), expit(z)], rtol=1e-12)

    header, *rows = cells(stochopt.run("predict", "model", "train.csv", "--scores"))
    assert header == ["prediction", "yes"]
    np.testing.assert_allclose([float(row[1]) for row in rows], z, atol=1e-13)


def test_amounts_keep_every_digit(stochopt):
    Path("line.svm").write_text("1.5 1:1\n3 1:2\n4.5 1:3\n")
    stochopt.train("line.svm", "--no-intercept", "--upper", 1)
    assert stochopt.weights() == {"1": 1}
    rng = np.random.default_rng(0)
    near_tens = np.outer(10.0 ** np.arange(-12, 18), 1 + 2.0**-53 * np.arange(-40, 40))
    x = np.r_[rng.standard_normal(3000) * 10.0 ** rng.integers(-25, 25, 3000), near_tens.ravel(), 0]
    printed = stochopt.run("predict", "model", "-", stdin="".join(f"0 1:{v}\n" for v in x).encode()).stdout.split()
    assert [float(text) for text in printed] == list(x)


def test_several_targets_are_named(stochopt, problem):
    stochopt.train("train.csv", "--label", "c,amount", "--ignore", "bought", "--l2", 0)
    header, *rows = cells(stochopt.run("predict", "model", "train.csv", "--scores"))
    assert header == ["prediction of c", "prediction of amount", "c", "amount"]
    x = np.c_[problem.x[:, :2], np.ones(300)]
    expected = x @ np.linalg.lstsq(x, np.c_[problem.x[:, 2], problem.amount])[0]
    np.testing.assert_allclose(np.array(rows, dtype=float), np.c_[expected, expected], atol=1e-8)


def test_eval_of_a_classifier(stochopt, problem):
    stochopt.train("train.svm")
    z = scores(stochopt, problem.x)
    expected = {
        "loss": metrics.log_loss(problem.y, expit(z)),
        "accuracy": np.mean(np.sign(z) == problem.y),
        "auc": metrics.roc_auc_score(problem.y, z),
        "rows": 300,
    }
    assert stochopt.json("eval", "model", "train.svm") == pytest.approx(expected)


def test_eval_of_a_regression(stochopt, problem):
    stochopt.train(*problem.amounts)
    errors = scores(stochopt, problem.x) - problem.amount
    square = np.mean(errors**2)
    expected = {"loss": square / 2, "rmse": square**0.5, "mae": np.abs(errors).mean(), "rows": 300}
    expected["r2"] = 1 - square / problem.amount.var()
    assert stochopt.json("eval", "model", "train.csv") == pytest.approx(expected)


def test_columns_match_by_name_and_can_be_kept(stochopt, problem):
    stochopt.train(*problem.amounts)
    Path("new.csv").write_text("c;id;a;b\n3;first;1;2\n0;007;0;0\n")
    rows = cells(stochopt.run("predict", "model", "new.csv", "--keep", "id"))
    assert [row[1] for row in rows] == ["first", "007"]
    assert [float(row[0]) for row in rows] == pytest.approx(scores(stochopt, np.array([[1, 2, 3], [0, 0, 0]])))


def test_a_skipped_row_keeps_its_place(stochopt, problem):
    stochopt.train("train.svm")
    rows = b"1 1:9\n1 1:oops\n1 1:-9\n"
    done = stochopt.run("predict", "model", "-", "--skip-bad-rows", stdin=rows)
    assert done.stdout == "1\n\n-1\n"
    assert "skipped 1 bad row" in done.stderr
    assert cells(stochopt.run("predict", "model", "-", "--skip-bad-rows", "--proba", stdin=rows))[2] == ["", "", ""]


def test_unseen_features_are_ignored_and_counted(stochopt, problem):
    stochopt.train("train.svm")
    done = stochopt.run("predict", "model", "-", "--scores", stdin=b"1 1:2\n1 1:2 8:5 9:5\n")
    _, plain, wider = cells(done)
    assert plain == wider
    assert "Ignored 2 values" in done.stderr


def test_tags_stand_beside_their_predictions(stochopt):
    Path("data.vw").write_text("1 'first |a x\n-1 |a y\n1 'third |a x\n-1 |a y\n")
    stochopt.train("data.vw")
    assert stochopt.run("predict", "model", "data.vw").stdout == "1,first\n-1\n1,third\n-1\n"


def test_each_row_of_a_pipe_is_answered_before_the_next(stochopt, problem):
    stochopt.train("train.svm")
    with stochopt.start("predict", "model", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        for row, answer in [(b"0 1:9\n", b"1\n"), (b"0 1:-9\n", b"-1\n")]:
            child.stdin.write(row)
            assert select.select([child.stdout], [], [], 60)[0]
            assert child.stdout.readline() == answer
    assert child.returncode == 0


AWKWARD = ["=1+1", "@SUM(A1)", "+A1", "-2+3", 'say "hi", twice', "two\nlines", "\x1b[2J", "naïve\\", "-5", "-"]


@pytest.fixture
def awkward(stochopt):
    with open("awkward.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("=name", "label"), *[(text, text) for text in AWKWARD] * 5])
    options = ("--label", "label", "--categorical", "=name", "--separator", ",", "--header")
    return stochopt.run("train", "awkward.csv", *options, "-o", "model")


def test_text_is_never_a_formula_in_csv(stochopt, awkward):
    header, *rows = cells(stochopt.run("predict", "model", "awkward.csv", "--proba", "--keep", "=name"))
    guarded = ["'" + text for text in AWKWARD[:4]] + AWKWARD[4:]
    assert sorted(header) == sorted(["prediction", *guarded, "'=name"])
    assert [row[0] for row in rows] == [row[-1] for row in rows] == guarded * 5


def test_text_is_unchanged_in_json(stochopt, awkward):
    model = stochopt.json("inspect", "model")
    assert sorted(model["classes"]) == sorted(AWKWARD)
    assert sorted(model["features"]) == sorted(f"=name={text}" for text in AWKWARD)


def test_text_cannot_control_a_terminal(stochopt, awkward):
    for shown in (awkward.stderr, stochopt.run("inspect", "model").stdout):
        assert "\x1b" not in shown
        assert r"\x1b[2J" in shown


def test_inspect_lists_weights_by_name(stochopt, problem):
    stochopt.train(*problem.amounts, "--l1", 0.7)
    weights = stochopt.weights()
    *_, a, b, rest = stochopt.run("inspect", "model").stdout.splitlines()
    assert {line.split()[1]: float(line.split()[0]) for line in (a, b)} | {"c": 0} == pytest.approx(weights)
    assert rest == "and 1 more with a weight of zero"


def test_top_gives_the_largest_first(stochopt, penguins):
    stochopt.train(penguins, "--label", "body_mass_g", "--loss", "squared")
    weights = stochopt.weights()
    top = stochopt.json("inspect", "model", "--top", 3)
    assert top["features"] == sorted(weights, key=lambda name: -abs(weights[name]))[:3]
    assert top["coef"] == [[weights[name] for name in top["features"]]]
