"""compare, and train's trace."""

import csv
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest

SOLVERS = ["auto", "gd", "sgd", "momentum", "sag", "saga", "svrg", "adagrad", "adam", "sdca", "cd"]
SHORT = ("--epochs", 8, "--seeds", 1)


def read_trace(run, seed=0):
    with open("trace.csv") as file:
        rows = [row for row in csv.DictReader(file) if row.pop("run") == run and int(row["seed"]) == seed]
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def names(report):
    return [run["run"] for run in report["runs"]]


def test_gradient_descent_matches_a_plain_loop_and_the_closed_form(stochopt, problem):
    options = ("--l2", 0.1, "--holdout", 0, "--start", "1,-2,3,4", "--epochs", 10, "--trace", "trace.csv")
    report = stochopt.json("compare", *problem.amounts, "gd:step=0.3", *options)
    x, y, ridge = np.c_[problem.x, np.ones(300)], problem.amount, np.array([0.1, 0.1, 0.1, 0])

    def objective(w):
        return np.mean((x @ w - y) ** 2) / 2 + ridge @ w**2 / 2

    optimum = objective(np.linalg.solve(x.T @ x / 300 + np.diag(ridge), x.T @ y / 300))
    w, expected = np.array([1.0, -2, 3, 4]), []
    for _ in range(11):
        expected.append(objective(w))
        w -= 0.3 * (x.T @ (x @ w - y) / 300 + ridge * w)
    trace = read_trace("gd:step=0.3")
    assert report["objective"] == pytest.approx(optimum, rel=1e-12)
    assert trace["objective"] == pytest.approx(expected, rel=1e-12)
    assert trace["distance"] == pytest.approx(np.array(expected) / optimum - 1, rel=1e-6)
    assert list(trace["passes"]) == list(range(11))
    assert (np.diff(trace["seconds"]) >= 0).all()


def test_the_table_holds_the_medians_of_the_trace(stochopt, problem):
    report = stochopt.json("compare", "train.svm", "--trace", "trace.csv")
    assert names(report) == SOLVERS
    for run in report["runs"]:
        traces = [read_trace(run["run"], seed) for seed in range(3)]
        assert run["distance"] == statistics.median(trace["distance"][-1] for trace in traces) < 0.01
        assert run["held_out_loss"] == pytest.approx(report["held_out_loss"], rel=0.05)
        for cost in ("passes", "seconds"):
            for level, shown in run[cost].items():
                reached = [min(trace[cost][trace["distance"] <= float(level)], default=np.inf) for trace in traces]
                assert (shown or np.inf) == statistics.median(reached)
    assert read_trace("sgd", 0)["objective"][1] != read_trace("sgd", 1)["objective"][1]
    assert read_trace("svrg")["passes"][1] == 2


def test_the_step_found_beats_its_neighbours_and_train_repeats_it(stochopt, problem):
    options = ("--holdout", 0, *SHORT, "--trace", "trace.csv")
    (found,) = stochopt.json("compare", "train.svm", "sgd", *options)["runs"]
    step, best = found["step"], read_trace("sgd")["objective"].min()
    others = stochopt.json("compare", "train.svm", f"sgd:step={step * 2}", f"sgd:step={step / 8}", *options)["runs"]
    assert all(found["distance"] < other["distance"] for other in others)
    trained = stochopt.train("train.svm", "--solver", "sgd", "--step", step, "--epochs", 8, "--tol", 0)
    assert trained["objective"] == pytest.approx(best, rel=1e-12)


def test_a_diverged_run_does_not_stop_the_rest(stochopt, problem):
    words = ("compare", *problem.amounts, "sgd:step=100", "gd:step=5", "saga")
    wild, steep, calm = stochopt.json(*words)["runs"]
    assert (wild["diverged"], steep["diverged"], calm["diverged"]) == (3, 3, 0)
    assert wild["distance"] is wild["held_out_loss"] is None
    assert calm["passes"]["1e-6"] > 0
    assert stochopt.run(*words).stdout.splitlines()[-3].split() == ["sgd:step=100", "100", "diverged"]


@pytest.mark.parametrize(
    ("options", "absent"),
    [
        (("--loss", "hinge"), {"gd", "sag", "saga", "svrg", "cd"}),
        (("--l1", 0.01), {"sag", "sdca"}),
        (("--constraint", "l2_ball"), {"sdca", "cd"}),
        (("--batch", 10), {"auto", "gd", "sdca", "cd"}),
    ],
)
def test_only_solvers_that_apply_are_run(stochopt, problem, options, absent):
    assert set(SOLVERS) - set(names(stochopt.json("compare", "train.svm", *options, *SHORT))) == absent


def test_spellings_of_one_run_agree_on_any_number_of_threads(stochopt, problem):
    short = "momentum:step=0.1,beta=0.5,schedule=1/t,nesterov"
    long = "momentum:step=0.1,momentum=0.5,schedule=inverse,nesterov=true"
    one, other = stochopt.json("compare", "train.svm", short, long, "--threads", 2, *SHORT)["runs"]
    (alone,) = stochopt.json("compare", "train.svm", long, "--threads", 1, *SHORT)["runs"]
    assert one["distance"] == other["distance"] == alone["distance"]


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_several_classes_and_a_validation_file(stochopt, penguins, loss):
    options = (penguins, "--label", "species", "--loss", loss, "--l2", 0.01)
    (run,) = stochopt.json("compare", *options, "auto", "--valid", penguins, "--seeds", 1)["runs"]
    stochopt.train(*options)
    assert run["distance"] <= 1e-6
    assert run["held_out_loss"] == pytest.approx(stochopt.json("eval", "model", penguins)["loss"], rel=0.01)


def test_an_exact_fit_is_measured_against_the_first_objective(stochopt):
    Path("exact.csv").write_text("x,y\n0.5,2.5\n1.5,4.5\n-1,-0.5\n")
    stochopt.run("compare", "exact.csv", "--label", "y", "--l2", 0, "gd", "--trace", "trace.csv")
    trace = read_trace("gd")
    assert trace["distance"] == pytest.approx(trace["objective"] / trace["objective"][0])


@pytest.mark.parametrize("solver", ["auto", "sgd", "saga", "sdca"])
def test_the_trace_of_train_is_that_of_its_fit(stochopt, problem, solver):
    options = ("train.svm", "--solver", solver, "--epochs", 6)
    plain = stochopt.train(*options)
    assert stochopt.train(*options, "--trace", "trace.csv")["objective"] == plain["objective"]
    trace = read_trace(solver)
    assert trace["epoch"][-1] == plain["epochs"]
    assert pytest.approx(plain["objective"], rel=1e-12) in list(trace["objective"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sdg:step=1"], "run 'sdg:step=1': solver must be one of"),
        (["sgd:stpe=1"], "no setting called 'stpe'"),
        (["sgd:step=-1"], "step must be at least 0"),
        (["sgd:beta=0.5"], "no meaning with solver sgd"),
        (["sgd:l2=1"], "l2 cannot differ from run to run"),
        (["sag", "--loss", "hinge"], "needs a smooth loss"),
        (["sgd"] * 33, "1 to 32 runs"),
        (["--seeds", 0], "--seeds must be"),
        (["--seeds", 101], "1 to 100 seeds"),
        (["--start", "1,2"], "2 numbers, but there are 3 features"),
        (["--start", "1,x"], "--start must be numbers"),
        (["--start", "nan"], "start must be finite"),
        (["--holdout", 1], "--holdout must be"),
        (["--trace", "train.svm"], "would overwrite the data"),
    ],
)
def test_refusals(stochopt, problem, words, message):
    assert message in stochopt.refusal("compare", "train.svm", "--quiet", *words, status=2)


def test_a_file_named_like_a_solver_is_data(stochopt, problem):
    shutil.copy("train.svm", "adam")
    assert stochopt.json("compare", "train.svm", "adam", "cd", "--holdout", 0, *SHORT)["rows"] == 600
