"""Installing into a fresh environment, away from the checkout. These need a package index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIT = """
import importlib.resources, stochopt
assert importlib.resources.files(stochopt).joinpath("py.typed").is_file()
print(stochopt.__file__, stochopt.LinearRegressor(l2=0).fit([[0], [1], [2]], [1, 4, 7]).coef_.round(6))
"""

pytestmark = pytest.mark.packaging


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_installs(source, folder):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source, cwd=folder)
    printed = run(python, "-c", FIT, cwd=folder)
    assert printed.startswith(str(folder.resolve()))
    assert printed.endswith("[3.]\n")


def test_one_wheel_for_every_python(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    assert "-cp311-abi3-" in wheel.name
    assert_installs(wheel, tmp_path)


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="needs a git checkout")
def test_install_from_git(tmp_path):
    assert_installs(f"git+{ROOT.as_uri()}", tmp_path)
