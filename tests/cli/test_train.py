import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from sklearn.linear_model import LogisticRegression


def newton(x, y, **options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-12, **options).fit(x, y)


def test_the_report_describes_the_saved_model(stochopt, problem):
    report = stochopt.train("train.svm")
    model, reference = stochopt.json("inspect", "model"), newton(problem.x, problem.y)
    assert model["classes"] == [-1, 1]
    assert model["features"] == ["1", "2", "3"]
    np.testing.assert_allclose(model["coef"], reference.coef_, rtol=1e-6)
    np.testing.assert_allclose(model["intercept"], reference.intercept_, rtol=1e-6)

    w = reference.coef_[0]
    losses = np.logaddexp(0, -problem.y * reference.decision_function(problem.x))
    assert report["objective"] == pytest.approx((losses.sum() + w @ w / 2) / 300, rel=1e-10)
    assert (report["rows"], report["features"], report["solver"]) == (300, 3, "auto")
    assert report["stop"] in ("converged", "precision_floor")
    assert 0 <= report["gap"] <= 1e-4
    assert report["epochs"] > 0
    assert report["seconds"] > 0


def test_the_same_run_gives_the_same_file(stochopt, problem):
    for name in ("first", "second"):
        stochopt.run("train", *problem.classes, "-o", name)
    assert Path("first").read_bytes() == Path("second").read_bytes()


def test_notes_go_to_standard_error_unless_quiet(stochopt, penguins):
    done = stochopt.run("train", penguins, "--label", "species", "-o", "model")
    assert "Adelie (152), Chinstrap (68), Gentoo (124)" in done.stderr
    assert "body_mass_g (2 missing)" in done.stderr
    assert {"objective", "gap", "epochs", "seconds", "stop"} < {line.split()[0] for line in done.stdout.splitlines()}
    assert stochopt.run("train", penguins, "--label", "species", "-o", "model", "--quiet").stderr == ""


def test_the_labels_choose_the_loss(stochopt, problem):
    assert stochopt.train(*problem.classes)["loss"] == "logistic"
    assert stochopt.train(*problem.amounts)["loss"] == "squared"


def test_whole_numbers_need_a_choice_and_both_commands_work(stochopt):
    name = "it's $(my) data"
    Path(name).write_text("".join(f"{i % 3} 1:{i}\n" for i in range(30)))
    lines = stochopt.run("train", name, "-o", "model", status=2).stderr.splitlines()
    assert not Path("model").exists()
    commands = [shlex.split(line.split(":", 1)[1])[1:] for line in lines[1:]]
    assert [stochopt.json(*words)["loss"] for words in commands] == ["logistic", "squared"]


def test_exit_3_means_short_of_tol_with_no_epochs_given(stochopt, problem):
    crawl = ("train.svm", "--solver", "gd", "--step", "1e-6")
    assert stochopt.train(*crawl, status=3)["stop"] == "epoch_limit"
    assert stochopt.json("inspect", "model")["stop"] == "epoch_limit"
    assert stochopt.train(*crawl, "--epochs", 2)["epochs"] == 2


def test_separable_data_with_no_penalty_says_so(stochopt):
    Path("data").write_text("1 1:1\n1 1:2\n-1 1:-1\n-1 1:-3\n")
    assert stochopt.train("data", "--l2", 0, status=3)["stop"] == "no_finite_optimum"


def test_flags_can_be_turned_off(stochopt, problem):
    stochopt.train("train.svm", "--no-intercept", "--l2=0.1")
    model = stochopt.json("inspect", "model")
    assert model["intercept"] == [0]
    np.testing.assert_allclose(model["coef"], newton(problem.x, problem.y, C=1 / 30, fit_intercept=False).coef_, 1e-6)


def test_class_weights_go_by_label(stochopt, problem):
    expected = newton(problem.x, problem.y, class_weight={1: 3}).coef_[0]
    for words in [(*problem.classes, "--class-weights", "yes=3"), ("train.svm", "--class-weights", "-1=1,+1=3")]:
        stochopt.train(*words)
        np.testing.assert_allclose(list(stochopt.weights().values()), expected, rtol=1e-6)


def test_bounds_go_by_feature(stochopt, problem):
    stochopt.train(*problem.amounts, "--l2", 0, "--lower", "0,c=0.9", "--upper", "a=1.5", "--tol", 1e-12)
    bounds = ([0, 0, 0.9, -np.inf], [1.5, np.inf, np.inf, np.inf])
    expected = lsq_linear(np.c_[problem.x, np.ones(300)], problem.amount, bounds, tol=1e-14).x[:3]
    np.testing.assert_allclose(list(stochopt.weights().values()), expected, atol=1e-6)


def test_penalty_factors_go_by_feature(stochopt, problem):
    stochopt.train(*problem.amounts, "--l2", 1, "--penalty-factors", "a=0", "--penalty-factors", "c=5")
    x = problem.x - problem.x.mean(axis=0)
    expected = np.linalg.solve(x.T @ x / 300 + np.diag([0, 1, 5]), x.T @ problem.amount / 300)
    np.testing.assert_allclose(list(stochopt.weights().values()), expected, rtol=1e-6)


def test_a_name_may_be_a_column_or_hold_commas(stochopt):
    rows = [('"Paris, TX"', 0.5), ("Rome", 1.5), ("Oslo", 9.5)] * 10
    Path("towns.csv").write_text("town,y\n" + "".join(f"{town},{y}\n" for town, y in rows))
    options = ("--categorical", "town", "--lower", "town=-0.25,town=Paris, TX=-1", "--upper", "town=Oslo=2")
    stochopt.train("towns.csv", "--label", "y", *options)
    assert stochopt.weights() == pytest.approx({"town=Paris, TX": -1, "town=Rome": -0.25, "town=Oslo": 2})


def test_standardize_penalises_in_standard_units(stochopt, problem):
    stochopt.train(*problem.amounts, "--standardize", "--l2", 1)
    x = problem.x - problem.x.mean(axis=0)
    expected = np.linalg.solve(x.T @ x / 300 + np.diag(x.var(axis=0)), x.T @ problem.amount / 300)
    np.testing.assert_allclose(list(stochopt.weights().values()), expected, rtol=1e-6)


def test_holdout_scores_unseen_rows_and_then_fits_all(stochopt, problem):
    report = stochopt.train("train.svm", "--holdout", 0.2, "--ordered")
    early = newton(problem.x[:240], problem.y[:240])
    x, y = problem.x[240:], problem.y[240:]
    share = np.mean(problem.y[:240] > 0)
    assert report["holdout"]["rows"] == 60
    assert report["holdout"]["accuracy"] == pytest.approx(early.score(x, y))
    assert report["holdout"]["loss"] == pytest.approx(np.logaddexp(0, -y * early.decision_function(x)).mean())
    assert report["holdout"]["constant"]["loss"] == pytest.approx(-np.log(np.where(y > 0, share, 1 - share)).mean())
    assert report["objective"] == stochopt.train("train.svm")["objective"]


def test_the_demo_beats_a_constant_model(stochopt, penguins):
    done = stochopt.run("train", penguins, "--label", "species", "--holdout", 0.2, "-o", "model")
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("holdout accuracy"))
    assert float(line.split()[2]) > 0.95
    assert "a constant model: 0.4" in line
    assert "warning" not in done.stderr


def test_losing_to_a_constant_model_names_tune(stochopt):
    noise = np.random.default_rng(0).standard_normal((60, 41))
    np.savetxt("noise.csv", noise, delimiter=",")
    done = stochopt.run("train", "noise.csv", "--label", 1, "--holdout", 0.25, "-o", "model", "--quiet")
    assert "stochopt tune" in done.stderr


def test_valid_is_scored_during_and_after_training(stochopt, problem):
    Path("valid.csv").write_text("".join(Path("train.csv").read_text().splitlines(keepends=True)[:51]))
    words = (*problem.classes, "--valid", "valid.csv")
    assert "valid loss" in stochopt.run("train", *words, "-o", "model").stderr
    report = stochopt.train(*words)["valid"]
    assert report.pop("constant")["loss"] > report["loss"]
    assert report == stochopt.json("eval", "model", "valid.csv")


def test_init_keeps_the_weights_the_loss_and_the_preparation(stochopt, problem):
    first = stochopt.train(*problem.amounts, "--loss", "huber", "--huber-threshold", 0.5)
    again = stochopt.train("train.csv", "--init", "model", "--solver", "gd", "--step", 1e-9, "--epochs", 1)
    assert again["loss"] == "huber"
    assert again["objective"] == pytest.approx(first["objective"], rel=1e-9)
    assert list(stochopt.weights()) == ["a", "b", "c"]


def test_init_admits_new_categories(stochopt):
    monday = "town,y\n" + "Rome,no\nOslo,yes\nRome,yes\n" * 10
    Path("monday.csv").write_text(monday)
    Path("tuesday.csv").write_text(monday + "Bern,no\n" * 10)
    stochopt.train("tuesday.csv", "--label", "y")
    cold = stochopt.weights()
    stochopt.train("monday.csv", "--label", "y")
    for options in ([], ["--label", "y"]):
        stochopt.train("tuesday.csv", "--init", "model", *options)
        assert stochopt.weights() == pytest.approx(cold, rel=1e-6)
    words = ("train", "tuesday.csv", "--init", "model", "-o", "model", "--label", "town")
    assert "label differs" in stochopt.refusal(*words, status=2)


def test_tune_saves_the_best_point_of_its_curve(stochopt, problem):
    report = stochopt.json("tune", *problem.classes, "-o", "model", "--grid", 6, "--folds", 3)
    best = min(report["curve"], key=lambda point: point["loss"])
    assert (len(report["curve"]), report["folds"], report["l2"]) == (6, 3, best["l2"])
    assert report["holdout"]["loss"] == best["loss"] < report["holdout"]["constant"]["loss"]
    expected = newton(problem.x, problem.y, C=1 / (300 * best["l2"])).coef_[0]
    np.testing.assert_allclose(list(stochopt.weights().values()), expected, rtol=1e-6)

    lines = stochopt.run("tune", *problem.classes, "-o", "model", "--grid", 6, "--folds", 3).stdout.splitlines()
    (marked,) = (line for line in lines[1:7] if line.endswith("best"))
    assert float(marked.split()[0]) == pytest.approx(best["l2"], rel=1e-3)
