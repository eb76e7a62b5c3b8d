import gzip
import resource
import shlex
from pathlib import Path

import numpy as np
import pytest

TEXTS = {
    "table": (
        "size,colour,w,kind\n1.5,red,2,b\n,blue,1,a\n0.1,red,1,c\n4,,0.5,a\n2,blue,1,b\n",
        "--label kind --weight w",
    ),
    "dense": ("a,b,y\n1,2,0.5\n2,1,1.5\n3,5,0.25\n", "--label y"),
    "ones": ("1 1:1 9:1\n-1 2:1\n1 3:1 7:1\n", ""),
    "vw": ("1 2 0.5 |a x:0.1 y\n-1 |b z\n1 |a z:3\n-1 |c p\n", "--hash-bits 6"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_cache_gives_what_its_text_does(stochopt, name):
    text, options = TEXTS[name]
    Path("data").write_text(text)
    stochopt.run("convert", "-", "-o", "cache", *options.split(), stdin=gzip.compress(text.encode()))
    direct = stochopt.run("train", "data", "-o", "direct", *options.split())
    assert stochopt.run("train", "cache", "-o", "model").stderr == direct.stderr
    for key in "features", "coef", "intercept", "objective":
        assert stochopt.json("inspect", "model")[key] == stochopt.json("inspect", "direct")[key]
    assert stochopt.json("eval", "direct", "cache") == stochopt.json("eval", "model", "data")
    assert stochopt.run("predict", "model", "cache").stdout == stochopt.run("predict", "direct", "data").stdout


def test_online_learns_the_same_from_a_cache(stochopt, problem):
    stochopt.run("convert", "train.svm", "-o", "cache")
    assert stochopt.json("online", "cache", "-o", "model") == stochopt.json("online", "train.svm", "-o", "model")


def test_a_cut_damaged_or_stale_cache_is_refused(stochopt, problem):
    stochopt.run("convert", "train.svm", "-o", "cache")
    whole = Path("cache").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content, cause in (whole[:-8], "cut short"), (flipped, "damaged"), (whole[:16] + b"\2" + whole[17:], "later"):
        Path("bad").write_bytes(content)
        assert cause in stochopt.refusal("train", "bad", "-o", "model")
    with Path("train.svm").open("a") as file:
        file.write("+1 1:1\n")
    assert "train.svm has changed" in stochopt.refusal("train", "cache", "-o", "model")
    Path("train.svm").unlink()
    assert stochopt.train("cache")["rows"] == 300


def test_a_cache_must_be_prepared_as_the_model_was(stochopt, problem):
    stochopt.train(*problem.classes)
    Path("more.csv").write_text("a,b,c,bought,amount\n1,2,3,yes,0\n3,1,0,no,0\n")
    stochopt.run("convert", "more.csv", *problem.classes[1:], "-o", "cache")
    assert "--init" in stochopt.refusal("eval", "model", "cache")
    assert "prepared already" in stochopt.refusal("train", "cache", "--label", "a", "-o", "other", status=2)
    stochopt.run("convert", "more.csv", "--init", "model", "-o", "cache")
    assert stochopt.json("eval", "model", "cache") == stochopt.json("eval", "model", "more.csv")


def test_a_bad_label_in_a_cache_is_traced_to_its_line(stochopt):
    Path("data").write_text("1 1:1\n# a comment\n-2 1:3\n")
    stochopt.run("convert", "data", "-o", "cache")
    assert "3: the label is -2" in stochopt.refusal("train", "cache", "--loss", "poisson", "-o", "model")


def test_data_that_will_not_fit_stops_with_the_command_to_run(stochopt, problem):
    done = stochopt.run("train", *problem.classes, "--memory-limit", "5000", "-o", "model", status=1)
    words = shlex.split(done.stderr.splitlines()[-1])
    stochopt.run(*words[1:])
    objective = stochopt.train(words[-1], "--memory-limit", "5000")["objective"]
    assert objective == pytest.approx(stochopt.train(*problem.classes)["objective"], rel=1e-4)


def test_rows_sorted_by_label_reach_the_optimum_from_disk(stochopt):
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(1, 5000, (20_000, 8)))
    labels = rng.standard_normal(5000)[columns].sum(axis=1) + rng.logistic(size=20_000) > 0
    lines = (f"{labels[i]:d} {' '.join(f'{j}:1' for j in columns[i])}\n" for i in np.argsort(labels))
    Path("data").write_text("".join(lines))
    stochopt.run("convert", "data", "-o", "cache")
    report = stochopt.train("cache", "--on-disk")
    assert report["stop"] == "converged"
    assert report["objective"] == pytest.approx(stochopt.train("data")["objective"], rel=1e-4)


def test_a_full_disk_leaves_the_earlier_cache_and_nothing_else(stochopt, problem):
    stochopt.run("convert", "train.svm", "-o", "cache")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert "cannot write cache" in stochopt.refusal("convert", "train.svm", "-o", "cache", preexec_fn=cap)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
