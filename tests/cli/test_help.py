"""The help, and the page that is made from it."""

import re

COMMANDS = ["train", "tune", "compare", "predict", "eval", "inspect", "online", "convert"]


def test_the_settings_page_is_current(stochopt, root):
    page = stochopt.run("help", "settings").stdout
    assert page == (root / "docs/settings.md").read_text(), "run: stochopt help settings > docs/settings.md"


def test_the_overview_lists_every_command(stochopt):
    overview = stochopt.run("--help").stdout
    assert set(re.findall(r"^  stochopt (\w+)", overview, re.MULTILINE)) >= set(COMMANDS)
    assert stochopt.run(status=2).stderr == overview
    assert re.fullmatch(r"stochopt \d+\.\d+\.\d+ \(\w+\)\n", stochopt.run("--version").stdout)
