"""Threads, signals and forks around a fit."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from stochopt import LinearClassifier

PATIENCE = 120  # seconds; only a hang takes this long

# The fit would take days. Its main thread is in C throughout, so the timer speaks only if the GIL is free.
ENDLESS_FIT = """
import signal, threading, numpy as np, stochopt
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).standard_normal((20000, 20))
model = stochopt.{}(solver="sgd", step=0.01, tol=0, max_epochs=10**9)
threading.Timer(0.3, print, ["running"], {{"flush": True}}).start()
try:
    model.fit(x, x[:, 0] > x[:, 1] ** 3)
except KeyboardInterrupt:
    print("interrupted; fitted:", hasattr(model, "coef_"))
"""


def threaded_fit():
    x = np.random.default_rng(0).standard_normal((8000, 100))
    return LinearClassifier(n_jobs=2).fit(x, x[:, 0] > x[:, 1] ** 3).coef_


@pytest.mark.parametrize("name", ["LinearClassifier", "LinearClassifierCV"])
def test_a_fit_frees_the_gil_and_answers_ctrl_c(name):
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT.format(name)], stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(PATIENCE, child.kill)
        watchdog.start()
        first = child.stdout.readline()
        child.send_signal(signal.SIGINT)
        rest = child.stdout.read()
        watchdog.cancel()
    assert first + rest == "running\ninterrupted; fitted: False\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_in_a_forked_child():
    in_parent = threaded_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded_fit).get(PATIENCE), in_parent)


def count_threads_after_a_fit():
    x = np.random.default_rng(0).standard_normal((1000, 200))
    LinearClassifier(n_jobs=1).fit(x, x[:, 0] > x[:, 1] ** 3)
    return len(os.listdir("/proc/self/task"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_fit_in_a_forked_child_leaves_the_threads_of_blas_asleep():
    if not any(library["prefix"] == "libscipy_openblas" for library in threadpool_info()):
        pytest.skip("SciPy has another BLAS than its own")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_threads_after_a_fit).get(PATIENCE) == 1


def test_overlapping_fits_agree_and_restore_the_threads_of_blas():
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(3) as pool:
        fits = [future.result() for future in [pool.submit(threaded_fit) for _ in range(6)]]
        assert {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"} == {3}
    assert_array_equal(fits, [threaded_fit()] * 6)


def test_exception_while_reporting_reaches_the_caller(rows, monkeypatch):
    with open(__file__) as read_only, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", read_only)
        with pytest.raises(OSError, match="not writable"):
            LinearClassifier(verbose=1).fit(rows[0], rows[1] > 0)
