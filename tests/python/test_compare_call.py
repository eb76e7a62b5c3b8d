import json

import numpy as np
import pytest

import stochopt


def test_the_frames_match_the_closed_form(rows):
    x, y = rows
    result = stochopt.compare(x, y, ["gd:step=0.5", "sgd:step=50"], loss="squared", l2=0, holdout=0, start=1, seeds=2)
    residual = np.linalg.lstsq(np.c_[x, np.ones(200)], y, rcond=None)[1][0]
    assert result.objective == pytest.approx(residual / 400)
    table, trace = result.to_frame(), result.to_frame(trace=True)
    assert list(table["run"]) == ["gd:step=0.5", "sgd:step=50"]
    assert list(table["diverged"]) == [0, 2]
    descent = trace[(trace["run"] == "gd:step=0.5") & (trace["seed"] == 1)]
    assert descent["objective"].iloc[0] == pytest.approx(np.mean((x.sum(1) - y) ** 2) / 2)
    assert list(table["passes_1e-4"]) == [descent["passes"][descent["distance"] <= 1e-4].min(), np.inf]


def test_it_agrees_with_the_command(rows, command, tmp_path):
    x, y = rows[0], rows[1] > 0.7
    np.savetxt(tmp_path / "rows.csv", np.c_[x, y], delimiter=",", header="a,b,c,d,e,y", comments="")
    report = json.loads(command("compare", tmp_path / "rows.csv", "--label", "y", "--epochs", "5", "--json"))
    table = stochopt.compare(x, y, max_epochs=5).table
    assert list(table["run"]) == [run["run"] for run in report["runs"]]
    assert table["held_out_loss"] == pytest.approx([run["held_out_loss"] for run in report["runs"]], rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"runs": "sgd sdg"}, "run 'sdg'"),
        ({"runs": ["sgd"] * 40}, "1 to 32 runs"),
        ({"seeds": 0}, "seeds must be"),
        ({"holdout": 1}, "holdout must be"),
        ({"start": [1, 2]}, "start has 2 numbers"),
        ({"stpe": 1}, "no setting called 'stpe'"),
    ],
)
def test_refusals(rows, arguments, message):
    with pytest.raises(ValueError, match=message):
        stochopt.compare(*rows, loss="squared", **arguments)
