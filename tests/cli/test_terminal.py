"""The progress line and Ctrl-C, on a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

ENDLESS = ("train.svm", "-o", "model", "--solver", "sgd", "--step", 0.5, "--tol", 1e-5, "--epochs", 10**12)


@contextmanager
def on_terminal(stochopt, *words, columns=100):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    child = stochopt.start(*words, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    try:
        yield child, ours
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def read_until(terminal, pattern=None):
    """Reads up to a match, or with no pattern to the end."""
    shown = b""
    with suppress(OSError):  # how Linux reports the end
        while not (pattern and re.search(pattern, shown)) and len(shown) < 5_000:
            assert select.select([terminal], [], [], 60)[0], shown
            if not (more := os.read(terminal, 4096)):
                break
            shown += more
    assert not pattern or re.search(pattern, shown), shown
    return shown


def test_ctrl_c_saves_the_best_model_so_far(stochopt, problem):
    with on_terminal(stochopt, "train", *ENDLESS) as (child, terminal):
        read_until(terminal, rb"\repoch \d+  objective 0\.\d+  gap \S+  \d+\.\d s\x1b\[K")
        child.send_signal(signal.SIGINT)
        assert b"\r\x1b[Kstochopt: warning: interrupted" in read_until(terminal)
        assert child.wait(60) == 3
    assert stochopt.json("inspect", "model")["stop"] == "cancelled"
    assert stochopt.json("eval", "model", "train.svm")["accuracy"] > 0.7


def test_ctrl_c_inside_an_epoch_keeps_an_earlier_model(stochopt, problem):
    Path("model").write_text("earlier")
    with on_terminal(stochopt, "train", *ENDLESS, "--epoch-steps", 10**14) as (child, terminal):
        read_until(terminal, rb"epoch 0")
        child.send_signal(signal.SIGINT)
        assert b"model.partial" in read_until(terminal)
        assert child.wait(60) == 3
    assert Path("model").read_text() == "earlier"
    assert stochopt.json("inspect", "model.partial")["stop"] == "cancelled"


def test_ctrl_c_during_the_holdout_fit_saves_nothing(stochopt, problem):
    with on_terminal(stochopt, "train", *ENDLESS, "--holdout", 0.2) as (child, terminal):
        read_until(terminal, rb"holdout  epoch")
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT
    assert not Path("model").exists()


def test_the_line_fits_a_narrow_terminal(stochopt, problem):
    with on_terminal(stochopt, "train", *ENDLESS, columns=20) as (_, terminal):
        shown = read_until(terminal, rb"\repoch \d+  obj.*\x1b\[K")
    assert max(map(len, re.findall(rb"\r(epoch.*?)\x1b", shown))) == 19


def test_there_is_no_line_when_quiet_or_not_on_a_terminal(stochopt, problem):
    with on_terminal(stochopt, "train", "train.svm", "-o", "model", "--quiet") as (child, terminal):
        assert read_until(terminal) == b""
        assert child.wait(60) == 0
    assert "\r" not in stochopt.run("train", "train.svm", "-o", "model").stderr
