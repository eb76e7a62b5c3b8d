"""What `cmake --install` delivers, as a user of it would find it."""

import re
from pathlib import Path

import pytest

USER = Path(__file__).parent / "user"


@pytest.fixture
def version(root):
    return re.search(r"^## (\S+)", (root / "CHANGELOG.md").read_text(), re.MULTILINE)[1]


def needed_libraries(installed, program):
    return re.findall(r"NEEDED +(\S+)", installed.run("objdump", "-p", program))


def symbols(installed, *words):
    listing = installed.run("nm", "--defined-only", "--extern-only", *words)
    return set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c23"), ("cc", "c11"), ("c++", "c++23")])
def test_a_program_builds_with_pkg_config(installed, version, compiler, standard):
    assert installed.pkg_config("--modversion") == [version]
    program = installed.compile(compiler, USER / "fit.c", f"-std={standard}", *installed.pkg_config("--libs"))
    assert installed.run(program) == f"{version}: y = 3.0000x + 1.0000\n"
    assert "libstochopt.so.0" in needed_libraries(installed, program)


def test_pkg_config_knows_what_the_static_library_needs(installed, version):
    libraries = [flag.replace("-lstochopt", "-l:libstochopt.a") for flag in installed.pkg_config("--static", "--libs")]
    assert installed.run(installed.compile("cc", USER / "fit.c", *libraries)) == f"{version}: y = 3.0000x + 1.0000\n"


def test_programs_build_with_cmake(installed, version):
    installed.run("cmake", "-S", USER, "-B", ".", "-G", "Ninja")
    installed.run("cmake", "--build", ".")
    for program in ["./c_stochopt", "./c_static", "./cpp_stochopt", "./cpp_static"]:
        assert installed.run(program) == f"{version}: y = 3.0000x + 1.0000\n"
        assert ("libstochopt.so.0" in needed_libraries(installed, program)) == program.endswith("stochopt")
    assert "converged" in installed.run("./least_squares")
    assert not any("blas" in name for name in needed_libraries(installed, "least_squares"))


def test_the_shared_library_exports_the_header_and_nothing_else(installed):
    header = (installed.prefix / "include/stochopt.h").read_text()
    declared = set(re.findall(r"^STO_API [^(]*?(\w+)\(", header, re.MULTILINE))
    assert symbols(installed, "--dynamic", installed.libraries / "libstochopt.so") == declared


def test_the_static_library_keeps_to_its_prefix(installed):
    names = symbols(installed, installed.libraries / "libstochopt.a")
    assert "sto_fit" in names
    assert [name for name in names if not name.removeprefix("__odr_asan.").startswith("sto_")] == []


def test_the_man_pages_say_all_that_the_help_does(installed):
    command, pages = installed.prefix / "bin/stochopt", installed.prefix / "share/man/man1"
    names = re.findall(r"^  stochopt (\w+)", installed.run(command, "--help"), re.MULTILINE)
    assert "train" in names
    for words in [[], *([name] for name in names)]:
        page = pages / ("-".join(["stochopt", *words]) + ".1")
        shown = re.sub(".\b", "", installed.run("mandoc", "-Tascii", "-Owidth=500", "-Werror", page))
        shown = " ".join(shown.lower().split())
        for line in installed.run(command, *words, "--help").lower().splitlines():
            assert " ".join(line.split()) in shown
