"""Estimators with an mpi4py communicator. Run as a program, this file is one worker, and makes every check."""

import contextlib
import io
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from stochopt import LinearClassifier, LinearRegressor, load_table


def test_three_workers(mpirun, stochopt):
    pytest.importorskip("mpi4py")
    # The wheel of mpi4py does not know Debian's name for MPICH's library.
    Path("libmpi.so.12").symlink_to(f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libmpich.so.12")
    env = stochopt.env | ({"LD_LIBRARY_PATH": str(Path.cwd()), "MPI4PY_MPIABI": "mpich"} if "mpich" in mpirun else {})
    words = [mpirun, "-n", "3", sys.executable, "-m", "mpi4py", __file__]
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("checked") == 3


def assert_same_fit(comm, make, x, y):
    """Worker 0 has no rows, and the others have uneven shares of rows that are sorted by label."""
    own = np.split(np.argsort(y if y.ndim == 1 else y[:, 0]), [0, 100])[comm.rank]
    alone, together = make().fit(x, y), make().fit(x[own], y[own], comm=comm)
    assert together.objective_ == pytest.approx(alone.objective_, rel=1e-9)
    np.testing.assert_allclose(together.coef_, alone.coef_, atol=1e-5)
    assert len(set(comm.allgather(together.coef_.tobytes()))) == 1
    return together


def check_fits(comm, x, score):
    names = np.array(["low", "middle", "very high"])[np.digitize(score, [-1, 1])]
    fitted = assert_same_fit(comm, lambda: LinearClassifier(class_weight={"low": 2}), x, names)
    assert fitted.classes_.tolist() == ["low", "middle", "very high"]
    generator = np.random.default_rng(comm.rank)
    assert_same_fit(comm, lambda: LinearClassifier(l1=0.03, random_state=generator), sp.csr_array(x), score > 0)
    assert_same_fit(comm, LinearRegressor, x, np.column_stack([score, score**2]))


def check_named_rows(comm, x, score):
    """Worker 0 has no rows and knows no names. No other sees every class, and the classes come unsorted."""
    frame = pd.DataFrame(x, columns=list("abcd"))
    fitted = LinearRegressor().fit(frame if comm.rank else [], score if comm.rank else [], comm=comm)
    assert fitted.feature_names_in_.tolist() == list("abcd")

    rows = frame.assign(y=np.array(["low", "middle", "high"])[np.digitize(score, [-1, 1])]).iloc[np.argsort(score)]
    whole = load_table(io.StringIO(rows.to_csv(index=False)), label="y")
    alone = LinearClassifier().fit(whole)
    text = rows[(rows.y == "low") == (comm.rank == 1)].to_csv(index=False)
    own = load_table(io.StringIO(text), model=alone, labelled=True) if comm.rank else []
    together = LinearClassifier().fit(own, comm=comm)
    assert together.classes_.tolist() == alone.classes_.tolist()
    again = load_table(io.StringIO(rows.to_csv(index=False)), model=together)
    np.testing.assert_allclose(together.predict_proba(again), alone.predict_proba(whole), atol=1e-6)


def check_refusals(comm, x, score):
    spoiled = x.copy()
    spoiled[7, 2] = np.nan if comm.rank == 1 else 0
    with pytest.raises(ValueError, match=("" if comm.rank == 1 else "worker 1: ") + "row 7: column 2 is NaN"):
        LinearRegressor().fit(spoiled, score, comm=comm)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        LinearRegressor().fit(x, score[: 5 if comm.rank == 2 else None], comm=comm)
    with pytest.raises(ValueError, match="differ in their number of features"):
        LinearRegressor().fit(x[:, comm.rank :], score, comm=comm)
    with pytest.raises(ValueError, match="differ in their settings"):
        LinearRegressor(l2=1 + comm.rank).fit(x, score, comm=comm)
    with pytest.raises(ValueError, match="differ in their names"):
        LinearRegressor().fit(pd.DataFrame(x, columns=np.roll(list("abcd"), comm.rank)), score, comm=comm)
    with pytest.raises(ValueError, match="differ in their names"):
        LinearRegressor().fit(x, pd.DataFrame(x[:, :2], columns=np.roll(list("pq"), comm.rank)), comm=comm)
    with pytest.raises(ValueError, match="smooth loss"):
        LinearRegressor("quantile").fit(x, score, comm=comm)


class Alarming(io.StringIO):
    """Stands for standard error, and has a signal come a moment after the first epoch is shown."""

    def flush(self):
        if self.getvalue().count("\n") == 1:
            signal.setitimer(signal.ITIMER_REAL, 1e-3)


def check_interruption(comm):
    """Ctrl-C reaches only worker 0, which spends its time waiting for the others' rows."""
    rng, rows = np.random.default_rng(comm.rank), 3000 if comm.rank else 1
    x = sp.csr_array((np.ones(10 * rows), rng.integers(0, 5000, 10 * rows), 10 * np.arange(rows + 1)), (rows, 5000))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    expected = pytest.raises(ValueError, match="worker 0: Keyboard") if comm.rank else pytest.raises(KeyboardInterrupt)
    with expected, contextlib.redirect_stderr(Alarming()):
        LinearRegressor(tol=1e-12, n_jobs=1, verbose=1).fit(x, rng.standard_normal(rows), comm=comm)


if __name__ == "__main__":
    from mpi4py import MPI

    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 4))
    scores = rows @ [2, -1, 0, 0.5] + rng.logistic(size=300)
    check_refusals(MPI.COMM_WORLD, rows, scores)
    check_interruption(MPI.COMM_WORLD)
    check_fits(MPI.COMM_WORLD, rows, scores)
    check_named_rows(MPI.COMM_WORLD, rows, scores)
    print("checked")
