"""Pictures, read back from their SVG and checked against the traces."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not shutil.which("gnuplot"), reason="gnuplot is not installed")

FILES = ("--plot", "plot.svg", "--trace", "trace.csv")
BLUE, RED = "rgb(  0, 114, 178)", "rgb(213,  94,   0)"


def column(name, **where):
    with open("trace.csv") as file:
        rows = [row for row in csv.DictReader(file) if all(row[key] == value for key, value in where.items())]
    return np.array([float(row[name]) for row in rows if row[name]])


def texts():
    found = ElementTree.parse("plot.svg").iterfind(".//{*}text")
    return ["".join(text.itertext()).strip().replace("\u2060", "") for text in found]


def lines(colour):
    """The longest stroke of each path in this colour: one for each panel."""
    paths = [
        path.get("d")
        for path in ElementTree.parse("plot.svg").iterfind(".//{*}path[@stroke]")
        if path.get("stroke") == colour
    ]
    strokes = [max(path.split("M"), key=len) for path in paths]
    points = [np.array(re.findall(r"([\d.]+),([\d.]+)", stroke), float) for stroke in strokes]
    return [each for each in points if len(each) > 2]


def assert_drawn(pixels, values, rising):
    """Pixels are a linear function of the values, to their rounding."""
    slope, offset = np.polyfit(values, pixels, 1)
    assert np.abs(slope * values + offset - pixels).max() < 0.1
    assert (slope if rising else -slope) * np.ptp(values) > 20


def test_compare_draws_the_trace(stochopt, problem):
    runs = ("gd:step=0.5", "sgd:step=0.3")
    stochopt.run("compare", "train.svm", *runs, "--epochs", 12, *FILES)
    (blue, _), (red, _) = lines(BLUE), lines(RED)
    passes, distances = (
        np.concatenate([column(name, run=run, seed="0") for run in runs]) for name in ("passes", "distance")
    )
    assert_drawn(np.r_[blue, red][:, 0], passes, rising=True)
    assert_drawn(np.r_[blue, red][:, 1], np.log(distances), rising=False)
    assert {*runs, "passes over the data", "seconds", "(objective − optimum) / optimum"} <= set(texts())


def test_two_parameters_get_a_path_of_single_steps(stochopt):
    Path("same.csv").write_text("x,y\n" + "2,3.5\n" * 10)  # any order of these rows gives the same steps
    options = ("--label", "y", "--loss", "squared", "--l2", 1, "--epochs", 2, "--start", "-1,1")
    stochopt.run("compare", "same.csv", "sgd:step=0.3", *options, *FILES)
    path = [np.array([-1.0, 1])]
    for _ in range(20):
        w, b = path[-1]
        path.append(path[-1] - 0.3 * ((2 * w + b - 3.5) * np.array([2, 1]) + [w, 0]))
    drawn = lines(BLUE)[-1]
    assert_drawn(drawn[:, 0], np.array(path)[:, 0], rising=True)
    assert_drawn(drawn[:, 1], np.array(path)[:, 1], rising=False)
    assert {"weight of x", "intercept", "optimum"} <= set(texts())


def test_a_long_run_has_a_bounded_picture(stochopt):
    Path("few.csv").write_text("x,y\n0.5,2.5\n1.5,3.5\n-1,-0.7\n")
    options = ("--label", "y", "--epochs", 50000, "--tol", 0, "--seeds", 1)
    stochopt.run("compare", "few.csv", "sgd:step=0.1", *options, *FILES)
    assert column("epoch")[-1] == 50000
    assert len(column("epoch")) < 5000
    assert Path("plot.svg").stat().st_size < 300_000


def test_runs_that_diverge_at_once_are_still_drawn(stochopt, problem):
    stochopt.run("compare", *problem.amounts, "--ignore", "b,c", "sgd:step=1e6", *FILES)
    assert "(diverged) sgd:step=1e6" in texts()


def test_tune_draws_the_curve_and_the_weights(stochopt, problem):
    report = stochopt.json("tune", *problem.amounts, "-o", "model", "--grid", 6, *FILES)
    assert list(column("loss")) == [point["loss"] for point in report["curve"]]
    x, y = problem.x - problem.x.mean(0), problem.amount
    ridge = [np.linalg.solve(x.T @ x / 300 + l2 * np.eye(3), x.T @ y / 300)[0] for l2 in column("l2")]
    assert column("weight of a") == pytest.approx(ridge)
    curve, weight = lines(BLUE)
    assert_drawn(curve[:, 0], np.log(column("l2")), rising=True)
    assert_drawn(curve[:, 1], column("loss"), rising=False)
    assert_drawn(weight[:, 1], column("weight of a"), rising=False)


def test_online_draws_loss_and_regret(stochopt, problem):
    report = stochopt.json("online", "train.svm", "-o", "model", "--regret", "--l2", 0.01, *FILES)
    assert list(column("rows")) == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]
    for name, drawn in zip(("progressive_loss", "regret", "average_regret"), lines(BLUE), strict=True):
        assert column(name)[-1] == report[name]
        assert_drawn(drawn[:, 1], column(name), rising=False)


def test_inspect_draws_the_largest_weights(stochopt, problem):
    stochopt.train(*problem.amounts)
    stochopt.run("inspect", "model", "--top", 2, *FILES)
    weights = stochopt.weights()
    assert list(column("for amount")) == [weights["a"], weights["b"]]
    bars = [
        bar.get("points") for bar in ElementTree.parse("plot.svg").iterfind(".//{*}polygon") if bar.get("fill") == BLUE
    ]
    first, second = (np.ptp([float(x) for x in re.findall(r"([\d.]+),", bar)]) for bar in bars[-2:])
    assert first / second == pytest.approx(abs(weights["a"] / weights["b"]), rel=0.01)
    assert {"a", "b", "c"} & set(texts()) == {"a", "b"}


def test_names_are_drawn_and_never_run(stochopt):
    names = [
        "`touch ran`",
        "$(touch ran)",
        "it's `touch ran`",
        'say "x"',
        "a_b^c {d} @e ~f",
        "100%s <&> &#x41;",
        "\\U+0041",
        "ends\\",
        "größe",
        "two\nlines",
    ]
    rng = np.random.default_rng(0)
    data, picture = "'`touch ran`.csv", "|touch ran.svg"
    with open(data, "w") as file:
        csv.writer(file).writerows([[*names, "y"], *rng.standard_normal((40, 11))])
    drawn = {name.replace("\n", " ") for name in names}
    stochopt.run("tune", data, "--label", "y", "-o", "model", "--grid", 3, *FILES)
    assert drawn | {data} <= set(texts())
    stochopt.run("inspect", "model", "--plot", picture)
    Path(picture).rename("plot.svg")
    assert drawn <= set(texts())
    assert not list(Path().glob("ran*"))


def test_a_model_of_zeros_is_drawn(stochopt, problem):
    stochopt.train("train.svm", "--l1", 100, "--plot", "fit.PNG")
    stochopt.run("inspect", "model", "--plot", "weights.png")
    assert Path("fit.PNG").read_bytes()[:4] == Path("weights.png").read_bytes()[:4] == b"\x89PNG"


def test_bad_options_are_refused_before_the_data_is_read(stochopt):
    train = ("train", "absent.svm", "-o", "model.svg")
    assert ".svg or .png" in stochopt.refusal(*train, "--plot", "plot.pdf", status=2)
    assert "would overwrite" in stochopt.refusal(*train, "--plot", "model.svg", status=2)
    assert "cannot write no/trace.csv" in stochopt.refusal(*train, "--trace", "no/trace.csv")
    stochopt.env["PATH"] = str(Path.cwd())
    assert "apt install gnuplot-nox" in stochopt.refusal(*train, "--plot", "plot.svg")
    assert not list(Path().iterdir())


def test_one_command_redraws_the_guide(stochopt, root):
    subprocess.run([sys.executable, root / "scripts/draw-guide.py", stochopt.path, "."], check=True, env=stochopt.env)
    shown = set(re.findall(r"\(images/(.*)\)", (root / "docs/choosing.md").read_text()))
    assert {picture.name for picture in Path().iterdir()} == shown
    assert all((root / "docs/images" / name).exists() for name in shown)
