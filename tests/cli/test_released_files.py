"""Files that earlier releases stored still open, and give what they gave then."""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).resolve().parents[1] / "store/0.1.0"
RECORDED = json.loads((FOLDER / "recorded.json").read_text(encoding="utf-8"))
TABLE = ("--label", "plan", "--weight", "weight", "--text", "note")


@pytest.fixture(autouse=True)
def copies(stochopt):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", [name for name in RECORDED if name != "table.cache"])
def test_a_model_opens_whole_and_scores_as_it_did(stochopt, name):
    recorded = RECORDED[name]
    found = stochopt.json("inspect", name)
    assert {key: found[key] for key in recorded["inspect"]} == recorded["inspect"]
    lines = stochopt.run("predict", name, recorded["data"], "--scores").stdout.splitlines()
    scores = [[float(cell) for cell in line.split(",")[1:] if cell] for line in lines[1:]]
    np.testing.assert_allclose(scores, recorded["scores"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "loss", "solver"),
    [("softmax.checkpoint", "logistic", "saga"), ("parts.checkpoint", "squared_hinge", "sdca")],
)
def test_an_unfinished_fit_goes_on_from_its_weights_to_the_optimum(stochopt, name, loss, solver):
    words = ("rows.svm", "--loss", loss, "--solver", solver, "--tol", 1e-8, "--threads", 1)

    def objective(*more):
        shutil.copy(name, "model")
        return stochopt.train(*words, *more)["objective"]

    assert objective("--epochs", 1, "--resume") == objective("--epochs", 1, "--init", name) != objective("--epochs", 1)
    assert objective("--resume") == pytest.approx(RECORDED[name]["optimum"], rel=2e-8)


def test_a_stream_goes_on_as_it_did(stochopt):
    recorded = RECORDED["online.checkpoint"]["resumed"]
    report = stochopt.json("online", "table.csv", *TABLE, "--hash-bits", 5, "--resume", "-o", "online.checkpoint")
    assert report["rows"] == recorded["rows"]
    assert report["progressive_loss"] == pytest.approx(recorded["progressive_loss"], rel=1e-6)
    np.testing.assert_allclose(stochopt.json("inspect", "online.checkpoint")["coef"], recorded["coef"], atol=1e-5)


def test_a_cache_trains_as_it_did_and_suits_a_model_of_its_text(stochopt):
    recorded = RECORDED["table.cache"]
    assert stochopt.train("table.cache")["objective"] == pytest.approx(recorded["optimum"], rel=1e-9)
    assert list(stochopt.weights()) == recorded["features"]
    stochopt.train("table.csv", *TABLE)
    assert stochopt.json("eval", "model", "table.cache") == pytest.approx(stochopt.json("eval", "model", "table.csv"))


def test_a_model_of_format_1_still_predicts(stochopt, root, penguins):
    report = stochopt.json("eval", root / "tests/cli/penguins-v1.model", penguins)
    assert report["loss"] == pytest.approx(0.00884455042299, rel=1e-9)


def test_a_model_of_format_2_has_its_weights(stochopt):
    content = lzma.decompress((FOLDER.parent / "0.2.0/dense.model.xz").read_bytes())
    assert content[16] == 2
    Path("model").write_bytes(content)
    x = np.arange(16384) % 7 + 1
    np.testing.assert_allclose(list(stochopt.weights().values()), x / (x @ x + 1), rtol=1e-6)
