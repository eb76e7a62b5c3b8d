"""Writes the small synthetic data sets that the manual uses into the current folder."""

import math
import random
from collections.abc import Iterator
from pathlib import Path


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


def clicks(rng: random.Random) -> Iterator[str]:
    """Each user likes some advertisements, which only a cross of the two can learn."""
    taste = [[rng.gauss(-1, 2) for _ in range(5)] for _ in range(10)]
    for _ in range(2000):
        user, ad = rng.randrange(10), rng.randrange(5)
        yield f"{label(rng, taste[user][ad])} |user u{user} |ad a{ad} position:{rng.randint(1, 3)}"


FILES = {
    "line.csv": line,
    "valley.csv": valley,
    "classes.svm": classes,
    "words.svm": words,
    "stream.svm": stream,
    "clicks.vw": clicks,
}

if __name__ == "__main__":
    for name, rows in FILES.items():
        Path(name).write_text("\n".join(rows(random.Random(1))) + "\n")
