"""Data whose start misleads, or whose files disagree."""

import shutil
from pathlib import Path
from subprocess import PIPE

import pytest


def write(name, head, rows):
    Path(name).write_text("".join(f"{line}\n" for line in [head, *rows]))
    return name


def trickle(stochopt, first, rest, *options):
    """Sends `rest` once the last row of `first` has its prediction. Gives the status and standard error."""
    words = ("online", "-", "-o", "model", "--predictions", "-", *options)
    with stochopt.start(*words, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as child:
        child.stdin.write(first.encode())
        child.stdout.readline()
        errors = child.communicate(rest.encode())[1].decode()
    return child.returncode, errors


def test_one_label_does_not_choose_a_loss(stochopt):
    assert "--loss squared" in stochopt.run("online", "-", "-o", "model", stdin=b"1 |a x:1\n", status=2).stderr


def test_a_guess_of_two_classes_stops_at_a_third(stochopt):
    status, errors = trickle(stochopt, "1 | a\n0 | b\n", "1 | a\n7 | c\n0 | b\n", "--skip-bad-rows")
    assert status == 1
    assert "line 4: the first labels looked like two classes" in errors
    assert stochopt.json("inspect", "model", "--top", "1")["rows"] == 3


def test_a_short_first_message_is_still_text(stochopt):
    status, errors = trickle(stochopt, "y,sms\nham,Ok\n", "spam,win now\n", "--label", "y", "--header", "--hash-bits=0")
    assert status == 0
    assert "text      sms" in errors
    assert "sms=win" in stochopt.weights()


def test_a_spreadsheets_missing_labels_are_no_class(stochopt):
    stochopt.train(write("data", "x,y", ["1,a", "2,b", "3,#N/A", "4,N/A", "5,<NA>", "6,None"]), "--label", "y")
    assert stochopt.json("inspect", "model")["classes"] == ["None", "a", "b"]


def test_spellings_of_a_category_are_one_feature(stochopt):
    pandas = write("pandas", "ok,c,y", ["True,,1", "False,x,0"] * 3)
    excel = write("excel", "ok,c,y", ["TRUE,#N/A,1", "FALSE,x,0"] * 3)
    stochopt.train(pandas, excel, "--label", "y")
    assert set(stochopt.weights()) == {"ok=True", "ok=False", "c=", "c=x"}
    stochopt.train(pandas, "--label", "y", "--hash-bits", "10", "--cross", "ok:c")
    first, second = (stochopt.run("predict", "model", data, "--scores").stdout for data in (pandas, excel))
    assert first == second
    stochopt.train(write("regions", "c,y", ["NA,1", ",0", "EU,1", "AS,0"]), "--label", "y")
    assert len(stochopt.weights()) == 4


@pytest.mark.parametrize("command", ["online", "train"])
def test_labels_may_not_differ_only_in_case(stochopt, command):
    stochopt.run(command, write("monday", "x,y", ["1,yes", "2,no"]), "--label", "y", "-o", "old")
    tuesday = write("tuesday", "x,y", ["2,no", "1,Yes"])
    for words in [(tuesday, "--init", "old"), ("monday", tuesday, "--label", "y")]:
        assert (
            "tuesday, line 3: the labels 'Yes' and 'yes'" in stochopt.run(command, *words, "-o", "m", status=1).stderr
        )


def test_a_failed_stream_spares_the_model(stochopt, problem):
    stochopt.run("online", "train.svm", "-o", "model")
    good, bad = Path("model").read_bytes(), write("bad", "1 1:1", ["-1 1:2", "1 1:x"])
    assert "model.partial" in stochopt.run("online", bad, "-o", "model", "--quiet", status=1).stderr
    assert Path("model").read_bytes() == good
    assert stochopt.json("inspect", "model.partial")["rows"] == 2
    stochopt.run("online", bad, "-o", "model", "--init", "./model", status=1)
    assert stochopt.json("inspect", "model")["rows"] == 302


def test_an_id_that_repeats_late_is_a_category(stochopt):
    data = write("data", "user_id,y", [f"{i % 12000},{i % 2}" for i in range(24000)])
    assert "category  user_id (12000)" in stochopt.run("train", data, "--label", "y", "-o", "model").stderr


def test_a_measurement_that_is_mostly_placeholders_is_refused(stochopt):
    data = write("data", "v,y", [f"{'-' if i % 3 else i + 0.5},{i % 2}" for i in range(90)])
    assert "'-' in column 'v' is not a number" in stochopt.refusal("train", data, "--label", "y", "-o", "model")


def test_a_new_column_is_reported(stochopt):
    old, new = write("old", "x,y", ["1,a", "2,b"]), write("new", "x,y,extra", ["1,a,5", "2,b,6"])
    for words in [(old, new, "--label", "y"), (new, "--init", "model")]:
        assert "left out the column 'extra'" in stochopt.run("train", *words, "-o", "model").stderr


def test_init_keeps_standardizing(stochopt, problem):
    first = stochopt.train(*problem.classes, "--standardize", "--l2", "1")
    again = stochopt.train("train.csv", "--init", "model", "--l2", "1")
    assert again["objective"] == pytest.approx(first["objective"], rel=1e-5)


def test_online_options_and_tags(stochopt):
    data = write("data", "1 'one| a", ["2 | b", "3 'x,y| c"])
    assert "one pass" in stochopt.refusal("online", data, "-o", "model", "--epochs", "5", status=2)
    assert "The L2 penalty [0]" in stochopt.run("online", "--help").stdout
    lines = stochopt.run("online", data, "-o", "model", "--loss", "squared", "--predictions", "-").stdout.splitlines()
    assert [line.partition(",")[2] for line in lines] == ["one", "", '"x,y"']


def test_eval_takes_another_name_for_the_label(stochopt, problem):
    stochopt.train(*problem.classes)
    Path("other").write_text(Path("train.csv").read_text().replace("bought", "sold"))
    assert stochopt.json("eval", "model", "other", "--label", "sold") == stochopt.json("eval", "model", "train.csv")
    assert "'sould'" in stochopt.refusal("eval", "model", "train.csv", "--label", "sould")


def test_other_kinds_of_file_are_named(stochopt, problem):
    stochopt.train("train.svm")
    assert "reads LIBSVM" in stochopt.refusal("predict", "model", "-", stdin=b"age,inc\n")
    for kind in ("zip", "gztar"):
        archive = shutil.make_archive("data", kind, base_dir="train.csv")
        assert "archive" in stochopt.refusal("train", archive, "--label", "bought", "-o", "model").split(": ")[-1]
