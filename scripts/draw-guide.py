"""Redraws the pictures of docs/choosing.md: python3 scripts/draw-guide.py COMMAND FOLDER, or `make pictures`.

It makes seeded data sets, and runs the commands that the guide shows.
"""

import math
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

GUIDE = Path(__file__).resolve().parents[1] / "docs/choosing.md"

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


def label(rng: random.Random, score: float) -> int:
    return 1 if rng.random() < 1 / (1 + math.exp(-score)) else -1


def line(rng: random.Random) -> Iterator[str]:
    yield "x,y"
    for _ in range(200):
        x = rng.gauss(0, 1)
        yield f"{x:.4f},{2 * x + 1 + rng.gauss(0, 1):.4f}"


def valley(rng: random.Random) -> Iterator[str]:
    yield "flat,steep,y"
    for _ in range(200):
        flat, steep = rng.gauss(0, 0.1), rng.gauss(0, 1)
        yield f"{flat:.4f},{steep:.4f},{flat + steep + rng.gauss(0, 0.1):.4f}"


def classes(rng: random.Random) -> Iterator[str]:
    weights = [rng.gauss(0, 0.5) for _ in range(20)]
    for _ in range(5000):
        common = rng.gauss(0, 0.5)
        row = [common + rng.gauss(0, 1) for _ in weights]
        score = sum(w * x for w, x in zip(weights, row, strict=True))
        yield f"{label(rng, score)} " + " ".join(f"{j + 1}:{x:.3f}" for j, x in enumerate(row))


def words(rng: random.Random) -> Iterator[str]:
    """Words are as frequent as the inverse of their rank."""
    weights = [rng.gauss(0, 2) for _ in range(1000)]
    for _ in range(20000):
        row = sorted({int(len(weights) ** rng.random()) - 1 for _ in range(10)})
        amount = sum(weights[j] for j in row) + rng.gauss(0, 0.3)
        yield f"{amount:.4f} " + " ".join(f"{j + 1}:1" for j in row)


def stream(rng: random.Random) -> Iterator[str]:
    """Rows of norm 1, so that no gradient of the hinge loss is longer."""
    for _ in range(2**14):
        angle = rng.uniform(0, 2 * math.pi)
        yield f"{label(rng, math.cos(angle))} 1:{math.cos(angle)} 2:{math.sin(angle)}"


DATA = {"line.csv": line, "valley.csv": valley, "classes.svm": classes, "words.svm": words, "stream.svm": stream}


def main(command: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for file, rows in DATA.items():
            (scratch / file).write_text("\n".join(rows(random.Random(1))) + "\n")
        for example in re.findall(r"^    \$ stochopt (.*)", GUIDE.read_text().replace("\\\n", ""), re.MULTILINE):
            subprocess.run([command, *shlex.split(example), "--quiet"], cwd=scratch, check=True)
        subprocess.run(["gnuplot", "--default-settings"], input=REGRET_SCRIPT.encode(), cwd=scratch, check=True)
        for picture in scratch.glob("*.png"):
            (folder / picture.name).write_bytes(picture.read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
