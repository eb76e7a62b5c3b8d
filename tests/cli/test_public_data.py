"""Default settings reach the known optima of public data sets."""

import re
from pathlib import Path

import numpy as np
import pytest

OPTIMA = [
    ("libsvm/a9a", "", 0.323349173261),
    ("libsvm/heart_scale", "", 0.350574904509),
    ("libsvm/german.numer", "", 0.470664359581),
    ("libsvm/mushrooms", "", 0.014470999757),
    ("libsvm/svmguide1", "", 0.125143354849),
    ("libsvm/abalone_scale", "--loss squared", 2.46293838833),
    ("libsvm/cpusmall", "--loss squared", 48.1831503896),
    ("libsvm/dna.scale", "--loss logistic", 0.0796152228309),
    ("libsvm/letter.scale", "--loss logistic", 1.0508531022),
    ("tables/adult.csv", "--label target", 0.3166259822),
    ("tables/bank-full.csv", "--label y", 0.2386279802),
    ("tables/winequality-red.csv", "--label quality --loss squared", 0.209990359),
    ("tables/housing.csv", "--label median_house_value", 2360883674),
    ("tables/elec.csv", "--label class", 0.5349525446),
]
ROUNDING = 1e-9  # of the optima above


@pytest.mark.parametrize("tol", [None, 1e-8])
@pytest.mark.parametrize(("name", "options", "optimum"), OPTIMA, ids=[row[0] for row in OPTIMA])
def test_the_optimum_is_reached(stochopt, public_data, name, options, optimum, tol):
    report = stochopt.train(public_data / name, *options.split(), *(["--tol", tol] if tol else []))
    excess = report["objective"] / optimum - 1
    assert -ROUNDING <= excess <= report["gap"] + ROUNDING
    assert report["gap"] <= (tol or 1e-4)


@pytest.mark.parametrize(
    ("name", "options", "test", "accuracy"),
    [
        ("libsvm/a9a", "", "libsvm/a9a.t", 0.8498),
        ("libsvm/dna.scale", "--loss logistic", "libsvm/dna.scale.t", 0.9477),
        ("tables/adult.csv", "--label target", "tables/adult-test.csv", 0.8531),
    ],
)
def test_accuracy_on_the_test_file(stochopt, public_data, name, options, test, accuracy):
    stochopt.train(public_data / name, *options.split())
    assert stochopt.json("eval", "model", public_data / test)["accuracy"] == pytest.approx(accuracy, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "label", "rows", "accuracy"), [("titanic.csv", "Survived", 891, 0.78), ("sms.tsv", 1, 5574, 0.975)]
)
def test_accuracy_by_cross_validation(stochopt, public_data, name, label, rows, accuracy):
    report = stochopt.json("tune", public_data / "tables" / name, "--label", label, "-o", "model")
    assert report["rows"] == rows
    assert report["holdout"]["accuracy"] >= accuracy


@pytest.mark.parametrize(
    ("name", "degree"), [("Longley", 1), ("NoInt1", 1), ("Norris", 1), ("Pontius", 2), ("Wampler1", 5)]
)
def test_nist_coefficients_to_8_digits(stochopt, public_data, name, degree):
    path = public_data / "nist" / f"{name}.dat"
    certified = dict(re.findall(r"^\s+B(\d+)\s+(\S+)", path.read_text(), re.MULTILINE))
    table = np.loadtxt(path, skiprows=60)
    x = np.hstack([table[:, 1:] ** power for power in range(1, degree + 1)])
    rows = (
        " ".join([str(y), *(f"{j}:{v}" for j, v in enumerate(row, 1))]) for y, row in zip(table[:, 0], x, strict=True)
    )
    Path("data").write_text("\n".join(rows) + "\n")

    stochopt.train("data", "--loss", "squared", "--l2", 0, *([] if "0" in certified else ["--no-intercept"]))
    found = stochopt.weights() | {"0": stochopt.json("inspect", "model")["intercept"][0]}
    assert len(certified) >= x.shape[1]
    np.testing.assert_allclose([found[j] for j in certified], [float(b) for b in certified.values()], rtol=1e-8)
