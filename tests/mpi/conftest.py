import copy
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

# Debian keeps each MPI's programs under a name of their own too, and the Makefile builds with MPICH.
MPIRUN = os.environ.get("STOCHOPT_MPIRUN", "mpirun.mpich")


@pytest.fixture
def mpirun():
    if not shutil.which(MPIRUN):
        pytest.skip(f"there is no {MPIRUN}")
    return MPIRUN


@pytest.fixture
def team(stochopt, mpirun, build_folder):
    """Makes a command like `stochopt` that runs on several workers."""
    program = build_folder / "stochopt-mpi"
    if not program.exists():
        pytest.skip("the build has no stochopt-mpi")

    def of(size):
        launcher = Path(f"team-of-{size}").resolve()
        launcher.write_text(f'#!/bin/sh\nexec {mpirun} -n {size} "{program}" "$@"\n')
        launcher.chmod(0o755)
        command = copy.copy(stochopt)
        command.path = str(launcher)
        # MPI keeps some memory to the end. Leaks in the library show in its own tests, whose workers are threads.
        command.env = stochopt.env | {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
        return command

    return of


@pytest.fixture
def rng():
    return np.random.default_rng(0)
