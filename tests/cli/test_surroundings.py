"""Full disks, closed pipes, paths that cannot serve, and tiny files that ask for much memory."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

WRITERS = [
    "train data -o {}",
    "tune data -o {}",
    "online data -o {}",
    "convert data -o {}",
    "train data -o other --trace {}",
    "online data -o other --predictions {}",
    "compare data --trace {}",
]
GOOD = "1 1:1\n-1 1:2\n1 1:3\n-1 2:1\n" * 8


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def model(stochopt):
    Path("data").write_text(GOOD)
    stochopt.train("data")


@pytest.mark.parametrize("line", WRITERS)
def test_an_output_is_checked_before_the_data_is_read(stochopt, line):
    Path("data").write_text("not : data")
    os.symlink("data", "link")
    before = files()
    assert "cannot write absent/out" in stochopt.refusal(*line.format("absent/out").split())
    assert "would overwrite" in stochopt.refusal(*line.format("link").split(), status=2)
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "convert data --init model -o ./model",
        "online data --init model -o new --predictions ./model",
        "online data -o model --predictions ./model",
        "online data -o new --predictions ./new",
        "train data -o new --trace ./new",
        "inspect model --trace ./model",
    ],
)
def test_no_output_replaces_a_model_under_another_name(stochopt, model, line):
    before = files()
    assert "would overwrite" in stochopt.refusal(*line.split(), status=2)
    assert files() == before


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("predict model data", "data"),
        ("online data -o new --predictions -", "data"),
        ("inspect model", "model"),
        ("train data --init model -o new", "model"),
    ],
)
def test_standard_output_is_not_added_to_an_input(stochopt, model, line, target):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))

    before = files()
    with open(target, "ab") as output:
        child = stochopt.start(*line.split(), stdout=output, stderr=subprocess.PIPE, preexec_fn=little_room)
    assert b"being read" in child.communicate()[1]
    assert child.returncode == 2
    assert files() == before


@pytest.mark.parametrize("line", WRITERS)
def test_a_full_disk_is_a_failure_that_spares_the_earlier_model(stochopt, model, line):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    before = files()
    done = stochopt.run(
        *line.format("model" if line.endswith("-o {}") else "out").split(), status=1, preexec_fn=no_room
    )
    assert "cannot write" in done.stderr.splitlines()[-1]
    assert {name: content for name, content in files().items() if name != "out"} == before


def run_into_closed_pipe(stochopt, line):
    reader, writer = os.pipe()
    os.close(reader)
    with stochopt.start(*line.split(), stdout=writer, stderr=subprocess.PIPE) as child:
        os.close(writer)
        message = child.stderr.read().decode()
    return child.returncode, message


@pytest.mark.parametrize("line", ["predict model data", "inspect model", "eval model data"])
def test_a_closed_pipe_ends_a_report_in_silence(stochopt, model, line):
    assert run_into_closed_pipe(stochopt, line) == (-signal.SIGPIPE, "")


@pytest.mark.parametrize(
    "line", ["train data", "tune data", "tune data --grid 100", "online data", "online data --predictions -"]
)
def test_a_closed_pipe_loses_no_model(stochopt, model, line):
    status, message = run_into_closed_pipe(stochopt, f"{line} -o new --quiet")
    assert status == -signal.SIGPIPE or (status == 1 and "Broken pipe" in message)
    assert stochopt.json("inspect", "new")["rows"] > 0


@pytest.fixture
def capped(stochopt):
    """Options for a run in 1 GB. The address sanitizer reserves far more, so it has a cap of its own."""
    stochopt.env["ASAN_OPTIONS"] += ":hard_rss_limit_mb=1000:allocator_may_return_null=1"
    stochopt.env["OPENBLAS_NUM_THREADS"] = "1"
    if b"__asan_init" in Path(stochopt.path).read_bytes():
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))}


def write_classes(name, classes, index):
    Path(name).write_text("".join(f"c{k} {k + 1}:1 {index}:1\n" for k in range(classes)))


@pytest.mark.parametrize(("classes", "index"), [(2, 2147483646), (2, 5000000), (50, 4000000)])
def test_a_huge_index_gives_a_small_model(stochopt, capped, classes, index):
    write_classes("data", classes, index)
    stochopt.run("convert", "data", "-o", "cache", **capped)
    for data in ("data", "cache"):
        assert stochopt.train(data, "--threads", 1, **capped)["features"] == classes + 1
        assert stochopt.json("eval", "model", data, **capped)["accuracy"] == 1


@pytest.mark.parametrize("words", [("--first-index", "1"), ("--init", "model")])
def test_a_huge_index_that_must_keep_its_place_is_refused(stochopt, capped, words):
    write_classes("small", 100, 101)
    write_classes("data", 100, 2000000000)
    stochopt.train("small", "--epochs", 1)
    message = stochopt.refusal("train", "data", *words, "-o", "new", **capped)
    assert "2000000000 features would take over" in message


def test_a_stream_stops_at_a_huge_index_and_saves_a_small_model(stochopt, capped):
    Path("data").write_text("1 1:1\n-1 2:1\n1 2000000000:1\n-1 3:1\n")
    message = stochopt.run("online", "data", "-o", "model", status=1, **capped).stderr
    assert "data, line 3: the index 2000000000 is above a stream's limit" in message
    assert stochopt.json("inspect", "model")["features"] == ["0", "1", "2"]
    stochopt.run("online", "data", "--skip-bad-rows", "-o", "skipped", **capped)
    assert stochopt.json("inspect", "skipped")["features"] == ["0", "1", "2", "3"]


def test_a_stream_that_was_allowed_huge_indices_goes_on_with_them(stochopt):
    Path("data").write_text(f"1 1:1\n-1 {2**26 + 1}:1\n")
    Path("more").write_text(f"-1 2:1\n1 {2**26 + 2}:1\n")
    stochopt.run("online", "data", "--first-index", 0, "-o", "model")
    stochopt.run("online", "more", "--init", "model", "-o", "next")
    assert stochopt.json("eval", "next", "more")["accuracy"] == 1


def test_a_row_that_is_refused_adds_no_features(stochopt):
    Path("data").write_text("catfish 1:1\ndog 2:1\ncat 900:1")
    assert "cut short" in stochopt.run("online", "data", "-o", "model", status=1).stderr
    assert stochopt.json("inspect", "model")["features"] == ["0", "1", "2"]


def test_a_stream_names_the_width_that_its_memory_cannot_hold(stochopt, capped):
    write_classes("data", 100, 2000000000)
    message = stochopt.run("online", "data", "--first-index", 1, "-o", "model", status=1, **capped).stderr
    assert "out of memory, with 2000000000 features" in message
    assert list(files()) == ["data"]
