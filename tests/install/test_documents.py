"""The README and docs/: their examples run against the installed tree, and what they name exists."""

import importlib.util
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def name_of(page):
    return page.name


def is_like(shown, printed):
    """The same words, and numbers that differ no more than those of two machines may."""
    words = [NUMBER.sub("#", line).split() for line in (shown, printed)]
    numbers = [[float(number) for number in NUMBER.findall(line)] for line in (shown, printed)]
    return words[0] == words[1] and numbers[0] == pytest.approx(numbers[1], rel=1e-3, abs=1e-6)


def assert_shows(shown, printed):
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        assert line == "..." or any(is_like(line, each) for each in remaining), f"{line!r} is not in:\n{printed}"


def run_console(installed, text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text.replace("\\\n", ""), re.MULTILINE):
        assert_shows(shown, installed.run("sh", "-c", f"exec 2>&1; {command}"))


def run_c(installed, text, shown):
    source = Path("example.c")
    source.write_text(text)
    assert installed.run(installed.compile("cc", source)) == shown


def has_examples(page):
    if page.name == "choosing.md":  # tests/cli/test_plots.py runs those, to redraw the pictures
        return False
    return any(block[1] in ("console", "python", "c") for block in BLOCK.finditer(page.read_text()))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_run(installed, page):
    """In order, in one folder. The output of a C program follows it as a `text` block."""
    Path("demo").symlink_to(ROOT / "demo")
    names = {}
    for language, text, shown in BLOCK.findall(page.read_text()):
        if language == "console":
            run_console(installed, text)
        elif language == "c":
            run_c(installed, text, shown)
        elif language == "python" and ("torch" not in text or importlib.util.find_spec("torch")):
            exec(text, names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text(), re.MULTILINE))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_options_that_are_named_exist(installed):
    helps = "".join(page.read_text() for page in installed.prefix.glob("share/man/man1/*")).replace("\\-", "-")
    known = set(re.findall(r"--[\w-]+", helps.replace("[no-]", "") + helps.replace("[no-]", "no-")))
    for name in ["command", "data", "online", "large-data", "choosing", "tuning", "methods", "moving"]:
        text = (ROOT / f"docs/{name}.md").read_text()
        if name == "moving":  # the first column holds the other program's options
            text = "".join(re.findall(r"^\|.*?\|(.*)", text, re.MULTILINE))
        assert set(re.findall(r"--[a-z][a-z0-9-]*", text)) <= known, name


def test_the_calls_that_are_named_exist():
    header = set(re.findall(r"\w+", (ROOT / "include/stochopt.h").read_text()))
    for page in PAGES:
        if page.name != "architecture.md":
            assert set(re.findall(r"\b(?:sto|STO)_\w+", page.read_text())) <= header, page.name


def liblinear_table():
    rows = re.findall(r"^\| (\d.*?) \| `(.*)` \| `(--l\d)` 1/\((2·)?C·n\)", (ROOT / "docs/moving.md").read_text(), re.M)
    return [(solvers.split(",")[0], options, penalty, 2 if twice else 1) for solvers, options, penalty, twice in rows]


def test_the_table_for_liblinear_gives_its_weights(installed):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 3))
    y = np.where(x @ [1, -1, 0.5] + rng.logistic(size=len(x)) > 0, 1, -1)
    Path("rows").write_text("".join(f"{label} 1:{a} 2:{b} 3:{c}\n" for label, (a, b, c) in zip(y, x, strict=True)))
    cost = 0.2
    assert len(liblinear_table()) == 7
    for solver, options, penalty, factor in liblinear_table():
        installed.run(*shlex.split(f"liblinear-train -q -s {solver} -c {cost} -p 0 -e 1e-8 rows theirs"))
        theirs = np.array(Path("theirs").read_text().split("\nw\n")[1].split(), float)
        strength = 1 / (factor * cost * len(y))
        installed.run(*shlex.split(f"stochopt train rows --no-intercept {options} {penalty} {strength} -o ours"))
        (ours,) = json.loads(installed.run("stochopt", "inspect", "ours", "--json"))["coef"]
        assert ours == pytest.approx(theirs, abs=1e-3), solver
