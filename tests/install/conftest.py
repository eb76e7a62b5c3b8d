import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest


class Installation:
    """The build that holds STOCHOPT_COMMAND, installed and then moved, as a package would be."""

    def __init__(self, build, folder):
        self.prefix = folder / "moved"
        self.environment = os.environ
        self.run("cmake", "--install", build, "--prefix", folder / "installed")
        (folder / "installed").rename(self.prefix)
        self.libraries = next(self.prefix.glob("lib*/**/pkgconfig")).parent

        # A program must be built with the library's sanitizers.
        sanitizers = re.search(r"STOCHOPT_SANITIZE:STRING=(.*)", (build / "CMakeCache.txt").read_text())[1]
        self.flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"] + [f"-fsanitize={sanitizers}"] * bool(sanitizers)
        self.environment = os.environ | {
            "PATH": f"{self.prefix / 'bin'}:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(self.libraries / "pkgconfig"),
            "LD_LIBRARY_PATH": str(self.libraries),
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "CFLAGS": shlex.join(self.flags),
            "CXXFLAGS": shlex.join(self.flags),
        }

    def run(self, *words):
        done = subprocess.run(words, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
        return done.stdout

    def pkg_config(self, *options):
        return shlex.split(self.run("pkg-config", *options, "stochopt"))

    def compile(self, compiler, source, *libraries):
        program = Path(source.stem).resolve()
        libraries = libraries or self.pkg_config("--libs")
        self.run(compiler, *self.flags, *self.pkg_config("--cflags"), source, "-o", program, *libraries)
        return program


@pytest.fixture(scope="session")
def installed(build_folder, tmp_path_factory):
    return Installation(build_folder, tmp_path_factory.mktemp("prefix"))


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
