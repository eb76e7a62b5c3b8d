"""A failure is one line that names its cause, and changes no file."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

GOOD = "1 1:1\n-1 1:2\n"
TABLE = "x,w,y\n" + "1,1,a\n2,1,b\n" * 20


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (GOOD + "1 1:x\n", [], ["data, line 3:"]),
        (GOOD + "1 1:nan\n", [], ["data, line 3:", "nan"]),
        (GOOD + "1 1:inf\n", [], ["data, line 3:", "inf"]),
        ("", [], ["data", "empty"]),
        ("1 1:1\n1 1:2\n", [], ["data", "one class"]),
        ("# counts\n1 1:1\n\n-2 1:2\n", ["--loss", "poisson"], ["data, line 4:", "poisson"]),
        (TABLE + "3,1e101,a\n", ["--label", "y"], ["column 'w'", "1e100"]),
        (TABLE + "3,1\n", ["--label", "y"], ["data, line 42:"]),
        (TABLE + '3,1,"a\n', ["--label", "y"], ["data, line 42:", "quote"]),
        (TABLE + "3,-1,a\n", ["--label", "y", "--weight", "w"], ["data, line 42:", "weight"]),
        (TABLE.replace(",1,", ",0,"), ["--label", "y", "--weight", "w"], ["data", "weight", "zero"]),
    ],
)
def test_bad_data(stochopt, content, options, expected):
    Path("data").write_text(content)
    Path("model").write_text("earlier")
    message = stochopt.refusal("train", "data", "-o", "model", *options).lower()
    assert all(part in message for part in expected), message
    assert Path("model").read_text() == "earlier"
    assert sorted(os.listdir()) == ["data", "model"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fit data", "no command 'fit'"),
        ("train data", "needs -o MODEL"),
        ("train -o model", "needs DATA"),
        ("train data -o", "-o needs a value"),
        ("train data -o -", "name of a file"),
        ("train data -o model --l2 --json", "--l2 needs a value"),
        ("train data -o model --epoch 3", "no option '--epoch'"),
        ("train data -o model --colour red", "no option '--colour'"),
        ("train data -o model --no-l2", "no option '--no-l2'"),
        ("train data -o model --folds 3", "no option '--folds'"),
        ("train data -o model --json=no", "--json takes no value"),
        ("train data -o model --l2 -1", "l2 must be at least 0"),
        ("train data -o model --loss log", "logistic, hinge"),
        ("train data -o model --holdout 20", "between 0 and 1"),
        ("train data -o model --ordered", "needs --holdout"),
        ("train data -o model --lower 7=0", "no feature '7'"),
        ("train data -o model --lower 1=low", "NAME=NUMBER"),
        ("train data -o model --lower 1=2 --upper 1=1", "feature '1'"),
        ("train data -o model --class-weights 0=2", "no class '0'"),
        ("train data -o data", "would overwrite"),
        ("train data -o link", "would overwrite"),
        ("train other --valid data -o ./data", "would overwrite"),
        ("tune data -o model --l2 1", "no option '--l2'"),
        ("predict model", "needs DATA"),
        ("eval model data --l2 1", "no option '--l2'"),
        ("inspect", "needs a MODEL"),
        ("inspect model data", "one too many"),
        ("inspect model --top few", "whole number"),
    ],
)
def test_wrong_usage(stochopt, line, expected):
    Path("data").write_text(GOOD)
    os.link("data", "link")
    assert expected in stochopt.refusal(*line.split(), status=2)
    assert not Path("model").exists()
    assert Path("data").read_text() == GOOD


@pytest.mark.parametrize("output", ["absent/model", "absent/", ".", "data/model"])
def test_an_unwritable_output_is_refused_before_the_data_is_read(stochopt, output):
    Path("data").write_text("not : data")
    assert f"cannot write {output}" in stochopt.refusal("train", "data", "-o", output)


def test_missing_data_is_named(stochopt, problem):
    assert stochopt.refusal("train", "train.svm", "absent", "-o", "model").endswith("absent: No such file or directory")
    assert "directory" in stochopt.refusal("train", ".", "-o", "model")


def test_a_failed_save_leaves_the_earlier_model(stochopt, problem):
    Path("model").write_text("earlier")

    def tiny_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "cannot write model" in stochopt.refusal("train", "train.svm", "-o", "model", preexec_fn=tiny_files)
    assert Path("model").read_text() == "earlier"
    assert sorted(os.listdir()) == ["model", "train.csv", "train.svm"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", [("predict", "model", "train.svm"), ("inspect", "model")])
def test_output_that_cannot_be_written_is_a_failure(stochopt, problem, words):
    stochopt.train("train.svm")
    with open("/dev/full", "wb") as full, stochopt.start(*words, stdout=full, stderr=subprocess.PIPE) as child:
        assert b"No space left" in child.stderr.read()
    assert child.returncode == 1


def test_a_damaged_model(stochopt, problem):
    stochopt.train(*problem.classes)
    whole = Path("model").read_bytes()
    for content, cause in [(whole[:-8], "cut short"), (whole[:99] + b"\xff" + whole[100:], "damaged")]:
        Path("model").write_bytes(content)
        assert f"model: the model is {cause}" in stochopt.refusal("predict", "model", "train.csv")
    assert "train.csv: not a stochopt model" in stochopt.refusal("predict", "train.csv", "model")


def test_eval_refuses_a_new_label(stochopt, problem):
    stochopt.train("train.svm")
    assert "standard input, line 3:" in stochopt.refusal("eval", "model", "-", stdin=(GOOD + "7 1:1\n").encode())


def test_only_logistic_models_have_probabilities(stochopt, problem):
    stochopt.train("train.svm", "--loss", "squared_hinge")
    assert "--scores" in stochopt.refusal("predict", "model", "train.svm", "--proba", status=2)


def test_a_class_too_rare_for_the_folds_is_named(stochopt):
    Path("data").write_text(TABLE + "3,1,rare\n")
    assert "class 'rare' has only 1 row" in stochopt.refusal("tune", "data", "--label", "y", "-o", "model")
