"""Redraws the pictures of docs/choosing.md: python3 scripts/draw-guide.py COMMAND FOLDER, or `make pictures`.

It runs the commands that the guide shows.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GUIDE = ROOT / "docs/choosing.md"

# With gradients up to G = 1 and a ball of diameter D = 2, the bound is D²√T/2 + (√T − ½)G².
REGRET_SCRIPT = """
set terminal pngcairo font 'sans,10' size 560,360 noenhanced
set output 'regret.png'
set datafile separator ','
set border 3 lc rgb '#555555'
set tics nomirror out scale 0.5
set grid lt 1 lc rgb '#e8e8e8'
set logscale xy
set xrange [10:2e4]
set key top left Left reverse
set xlabel 'rows'
set ylabel 'regret'
plot 3 * sqrt(x) - 0.5 lc rgb '#d55e00' lw 2 dt 2 title 'the bound', \
    'regret.csv' using 'rows':'regret' with linespoints lc rgb '#0072b2' lw 2 pt 7 ps 0.6 title 'sgd with steps 1/√t'
"""


def main(command: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run([sys.executable, ROOT / "demo/samples.py"], cwd=scratch, check=True)
        for example in re.findall(r"^\$ stochopt (.*)", GUIDE.read_text().replace("\\\n", ""), re.MULTILINE):
            subprocess.run([command, *shlex.split(example), "--quiet"], cwd=scratch, check=True)
        subprocess.run(["gnuplot", "--default-settings"], input=REGRET_SCRIPT.encode(), cwd=scratch, check=True)
        for picture in scratch.glob("*.png"):
            (folder / picture.name).write_bytes(picture.read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
