import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(os.environ.get("STOCHOPT_COMMAND", ROOT / "build/release/stochopt")).resolve()


class Command:
    """Runs the command that STOCHOPT_COMMAND names."""

    def __init__(self):
        self.path = str(COMMAND)
        # By default a sanitizer exits with 1, which would pass for a refusal.
        self.env = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}

    def start(self, *words, **options):
        return subprocess.Popen([self.path, *map(str, words)], env=self.env, **options)

    def run(self, *words, status=0, stdin=b"", **options):
        command = [self.path, *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, env=self.env, timeout=300, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout, parse_constant=pytest.fail)

    def train(self, *words, **options):
        return self.json("train", *words, "-o", "model", **options)

    def weights(self, output=0):
        model = self.json("inspect", "model")
        return dict(zip(model["features"], model["coef"][output], strict=True))

    def refusal(self, *words, status=1, **options):
        """The one line that a failure leaves on standard error."""
        quiet = ["--quiet"] if words[0] in ("train", "tune") else []
        done = self.run(words[0], *quiet, *words[1:], status=status, **options)
        (line,) = done.stderr.splitlines()
        assert line.startswith("stochopt: ")
        return line


@pytest.fixture
def stochopt(tmp_path, monkeypatch):
    """The command, in a fresh folder."""
    command = Command()
    monkeypatch.chdir(tmp_path)
    return command


@pytest.fixture
def root():
    return ROOT


@pytest.fixture(scope="session")
def build_folder():
    return COMMAND.parent


@pytest.fixture
def public_data():
    if "STOCHOPT_TEST_DATA" not in os.environ:
        pytest.skip("STOCHOPT_TEST_DATA is not set")
    return Path(os.environ["STOCHOPT_TEST_DATA"])
