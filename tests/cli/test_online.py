import os
import signal
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

PIPES = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}


def table(rows=100):
    """Labels that arrive out of order, a class and a category that come late, and missing numbers."""
    rng = np.random.default_rng(1)
    lines = []
    for i in range(rows):
        size = "" if i % 7 == 3 else f"{rng.normal(5):.3f}"
        colour = rng.choice(["red", "blue", "green"][: 2 + (i > 50)])
        label = "maybe" if i > 60 and i % 5 == 0 else "yes" if i == 0 or rng.random() < 0.5 else "no"
        lines.append(f"{size},{colour},{label}\n")
    return "size,colour,bought\n", lines


def libsvm(rows=100):
    rng = np.random.default_rng(2)
    return "", [f"{rng.integers(2 + (i > 60))} 1:{rng.normal():.3f} {2 + i // 9}:1\n" for i in range(rows)]


def vw(rows=100):
    rng = np.random.default_rng(3)
    return "", [f"{rng.choice([-1, 1])} {1 + i % 3} |a x:{rng.normal():.3f} w{i // 9}\n" for i in range(rows)]


FORMATS = pytest.mark.parametrize(("make", "options"), [(table, ("--label", "bought")), (libsvm, ()), (vw, ())])


def write(name, head, lines):
    Path(name).write_text(head + "".join(lines))
    return name


def answers(stochopt, model, data):
    return stochopt.run("predict", model, data, "--proba").stdout


@FORMATS
@pytest.mark.parametrize("cut", [1, 2, 37])
def test_a_bad_row_stops_after_saving_and_resuming_gives_the_same_file(stochopt, make, options, cut):
    head, lines = make()
    options = (*options, "--loss", "logistic", "--l2", "0.01")
    stochopt.run("online", write("data", head, lines), "-o", "whole", *options)
    bad = {table: "1,red,yes,too,many\n", libsvm: "1 3:x\n", vw: "1 x y z |a\n"}[make]
    write("data", head, [*lines[:cut], bad, *lines[cut:]])
    done = stochopt.run("online", "data", "-o", "model", *options, status=1)
    assert f"data, line {cut + 1 + bool(head)}:" in done.stderr
    assert stochopt.json("inspect", "model", "--top", "1")["rows"] == cut
    stochopt.run("online", write("data", head, lines), "-o", "model", "--resume", *options)
    assert Path("model").read_bytes() == Path("whole").read_bytes()


@FORMATS
@pytest.mark.parametrize("how", [("--init", "model"), ("--resume",)])
def test_two_days_equal_one_run(stochopt, make, options, how):
    head, lines = make()
    whole = stochopt.json("online", write("both", head, lines), "-o", "whole", "--loss", "logistic", *options)
    stochopt.run("online", write("monday", head, lines[:37]), "-o", "model", "--loss", "logistic", *options)
    assert stochopt.json("online", write("tuesday", head, lines[37:]), "-o", "model", *how) == whole
    assert answers(stochopt, "model", "both") == answers(stochopt, "whole", "both")


def test_resume_refuses_other_rows_and_other_settings(stochopt):
    head, lines = vw()
    stochopt.run("online", write("data", head, lines[:50]), "-o", "model")
    assert "l2 differs" in stochopt.refusal("online", "data", "-o", "model", "--resume", "--l2", "1", status=2)
    write("data", head, lines[:10] + lines[20:])
    assert "differs within the 50 rows" in stochopt.refusal("online", "data", "-o", "model", "--resume")


def test_classes_end_in_sorted_order_and_bounds_keep_their_sign(stochopt):
    write("data", "x,y\n", ["1,yes\n", "-1,no\n"] * 50)
    stochopt.run("online", "data", "--label", "y", "--hash-bits", "0", "--lower", "x=0", "-o", "model")
    assert stochopt.json("inspect", "model")["classes"] == ["no", "yes"]
    assert stochopt.weights()["x"] > 1


def test_a_missing_number_takes_the_mean_so_far(stochopt):
    options = ("--label", "y", "--loss", "squared", "--solver", "sgd", "--step", "0.01", "--predictions", "-")
    rows = ["1,0,2\n", "5,1,9\n", "{},1,\n", "100,0,3\n"]
    gap, mean = (write(f"data{x}", "x,z,y\n", [row.format(x) for row in rows]) for x in ("", 3))
    predictions = stochopt.run("online", gap, "-o", "model", *options).stdout
    assert predictions == stochopt.run("online", mean, "-o", "model", *options).stdout
    assert len(predictions.split()) == 4


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_talks_line_by_line_and_saves_on_a_signal(stochopt, stop):
    words = ("online", "-", "-o", "model", "--loss", "logistic", "--predictions", "-", "--proba")
    with stochopt.start(*words, **PIPES, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
        for line in ["1 | good\n", "-1 | bad\n"] * 10 + ["| good\n"]:
            child.stdin.write(line.encode())
            answer = child.stdout.readline().decode()
        label, probability = answer.split(",")
        assert label == "1"
        assert float(probability) > 0.8
        child.stdin.write(b"-1 | half a li")
        child.send_signal(stop)
        assert child.wait(60) == -stop
    assert stochopt.json("inspect", "model", "--top", "1")["rows"] == 20


def test_kill_leaves_a_whole_checkpoint(stochopt):
    write("data", *libsvm(3000))
    words = ("online", "data", "--loss", "logistic", "--quiet")
    stochopt.run(*words, "-o", "whole")
    with stochopt.start(*words, "-o", "model", "--checkpoint-every", "1", stdout=PIPE) as child:
        while not os.path.exists("model") and child.poll() is None:
            time.sleep(0.005)
        child.kill()
    stochopt.run(*words, "-o", "model", "--resume")
    assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_bad_rows_can_be_skipped_and_keep_their_place(stochopt):
    write("data", "", ["1 1:1\n", "2 1:x\n", "-3 1:1\n", "4 1:2\n"])
    words = ("online", "data", "--loss", "poisson", "-o", "model", "--skip-bad-rows", "--predictions", "out")
    report = stochopt.json(*words)
    assert (report["rows"], report["skipped"]) == (2, 2)
    assert [bool(line) for line in Path("out").read_text().splitlines()] == [True, False, False, True]


def test_asks_for_the_loss_and_warns_of_sorted_labels(stochopt):
    write("data", "", [f"{i // 100} 1:{i % 7}\n" for i in range(300)])
    assert "--loss squared" in stochopt.run("online", "data", "-o", "model", status=2).stderr
    assert "arrive sorted" in stochopt.run("online", "data", "-o", "model", "--loss", "logistic").stderr
    assert "sorted" not in stochopt.run("online", write("data", *vw()), "-o", "model").stderr


def test_regret_is_against_least_squares(stochopt, problem):
    report = stochopt.json("online", *problem.amounts, "-o", "model", "--regret", "--predictions", "out")
    suffered = ((np.loadtxt("out") - problem.amount) ** 2).sum() / 2
    best = np.linalg.lstsq(np.c_[problem.x, np.ones(300)], problem.amount, rcond=None)[1][0] / 2
    assert report["progressive_loss"] == pytest.approx(suffered / 300)
    assert report["regret"] == pytest.approx(suffered - best)
    assert report["average_regret"] == pytest.approx(report["regret"] / 300)
    assert [horizon["rows"] for horizon in report["horizons"]] == [16, 32, 64, 128, 256, 300]


def test_starts_from_a_fitted_model_and_admits_new_categories(stochopt):
    head, lines = table()
    stochopt.run("train", write("monday", head, lines[:50]), "--label", "bought", "-o", "fitted")
    stochopt.run("online", write("tuesday", head, lines[50:]), "--init", "fitted", "-o", "model")
    assert stochopt.json("inspect", "model")["classes"] == ["maybe", "no", "yes"]
    assert stochopt.weights()["colour=green"] != 0


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
def test_memory_does_not_grow_with_the_stream(stochopt):
    def peak_after(first, last):
        for start in range(first, last, 10_000):
            child.stdin.write("".join(f"{i % 2} | user{i} x\n" for i in range(start, start + 10_000)).encode())
        return int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0])

    stochopt.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    with stochopt.start("online", "-", "--hash-bits", "12", "-o", "model", "--quiet", stdin=PIPE, stdout=PIPE) as child:
        early, late = peak_after(0, 100_000), peak_after(100_000, 1_000_000)
        child.communicate()
    assert late < early + 6000  # kB
