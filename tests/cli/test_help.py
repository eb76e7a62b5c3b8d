"""Help, and files that earlier releases wrote."""

import re

import pytest

COMMANDS = ["train", "tune", "compare", "predict", "eval", "inspect"]


def test_the_settings_page_is_current(stochopt, root):
    page = stochopt.run("help", "settings").stdout
    assert page == (root / "docs/settings.md").read_text(), "run: stochopt help settings > docs/settings.md"


def test_the_overview_lists_every_command(stochopt):
    overview = stochopt.run("--help").stdout
    assert set(re.findall(r"^  stochopt (\w+)", overview, re.MULTILINE)) >= set(COMMANDS)
    assert stochopt.run(status=2).stderr == overview
    assert re.fullmatch(r"stochopt \d+\.\d+\.\d+ \(\w+\)\n", stochopt.run("--version").stdout)


def test_a_model_of_format_1_still_predicts(stochopt, root, penguins):
    report = stochopt.json("eval", root / "tests/cli/penguins-v1.model", penguins)
    assert report["loss"] == pytest.approx(0.00884455042299, rel=1e-9)
