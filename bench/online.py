"""One online pass against Vowpal Wabbit: time from text and from a cache, and progressive loss.

Both run at their default rates, hash text into 2^20 features, and save a model that can be resumed. Vowpal Wabbit runs
inside this process, so its times leave out the start of a process, and ours do not. With STOCHOPT_TEST_DATA, the
losses on the public files there are compared too.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import vowpalwabbit

import workloads

COMMAND = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve() / "stochopt"

# The file, its label column if it is a table, and its loss.
PUBLIC = [
    *((f"libsvm/{name}", "", "logistic") for name in ("a9a", "heart_scale", "german.numer", "mushrooms", "svmguide1")),
    ("libsvm/dna.scale", "", "logistic"),
    ("libsvm/letter.scale", "", "logistic"),
    ("libsvm/abalone_scale", "", "squared"),
    ("libsvm/cpusmall", "", "squared"),
    ("tables/adult.csv", "target", "logistic"),
    ("tables/bank-full.csv", "y", "logistic"),
    ("tables/elec.csv", "class", "logistic"),
    ("tables/titanic.csv", "Survived", "logistic"),
    ("tables/sms.tsv", "", "logistic"),
    ("tables/winequality-red.csv", "quality", "squared"),
    ("tables/housing.csv", "median_house_value", "squared"),
]


def write_workload(name: str, path: Path) -> None:
    x, y = getattr(workloads, name)()
    with path.open("w") as file:
        for label, begin, end in zip(y, x.indptr, x.indptr[1:], strict=False):
            indices, values = x.indices[begin:end].tolist(), x.data[begin:end].tolist()
            terms = map(str, indices) if name == "clicks" else map("{}:{:.6g}".format, indices, values)
            file.write(f"{label:.0f} | {' '.join(terms)}\n")


def ours(*words: object) -> dict[str, float]:
    done = subprocess.run([COMMAND, *map(str, words), "--json", "--quiet"], check=True, capture_output=True)
    report: dict[str, float] = json.loads(done.stdout)
    return report


def theirs(*words: object) -> float:
    """Vowpal Wabbit's average loss."""
    workspace = vowpalwabbit.Workspace(arg_list=[*map(str, words), "-b", "20", "--quiet"])
    if not workspace.parser_ran:
        workspace.run_parser()
    loss: float = workspace.get_sum_loss() / workspace.get_weighted_examples()
    workspace.finish()
    return loss


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(name: str, data: Path, folder: Path, repeats: int) -> None:
    cache, their_cache = folder / f"{name}.cache", folder / f"{name}.vwcache"
    logistic = ("--loss_function", "logistic", "-f", folder / "their-model")
    ours("convert", data, "-o", cache)
    their_loss = theirs("-d", data, "--cache_file", their_cache, "-k", *logistic)
    our_loss = ours("online", data, "-o", folder / "model")["progressive_loss"]
    print(f"{name}: {data.stat().st_size / 1e6:.0f} MB; progressive loss {our_loss:.5f} against {their_loss:.5f}")
    for kind, our_input, their_input in ("text", data, ("-d", data)), ("cache", cache, ("--cache_file", their_cache)):
        times = [
            (
                seconds(lambda source=our_input: ours("online", source, "-o", folder / "model")),
                seconds(lambda source=their_input: theirs(*source, *logistic)),
            )
            for _ in range(repeats)
        ]
        mine, other = np.min(times, axis=0)
        print(f"  from {kind:5} {mine:6.3f} s against {other:6.3f} s: {other / mine:.2f}x", flush=True)


def term(column: str, cell: str) -> str:
    try:
        return f"{column}:{float(cell)!r}"
    except ValueError:
        return re.sub(r"[\s:|]", "_", f"{column}={cell}")


def public_rows(path: Path, label: str) -> Iterator[tuple[str, Iterable[str]]]:
    lines = path.read_text().splitlines()
    if label:
        rows = csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ",", skipinitialspace=True)
        for row in rows:
            yield row.pop(label), [term(f"c{i}", cell) for i, cell in enumerate(row.values())]
    else:
        for first, *rest in map(str.split, lines):
            yield first, re.findall(r"\w+", " ".join(rest).lower()) if path.suffix == ".tsv" else rest


def their_public_loss(data: Path, loss: str, labels: np.ndarray) -> float:
    """In our terms: half the squared error, and for several classes the log loss of its probabilities."""
    if loss == "squared" or labels.max() == 1:
        return theirs("-d", data, "--loss_function", loss) / (2 if loss == "squared" else 1)
    out = data.with_suffix(".out")
    theirs("-d", data, "--loss_function", loss, "--oaa", labels.max(), "--probabilities", "-p", out)
    rows = zip(out.read_text().splitlines(), labels, strict=True)
    return float(-np.log([max(float(line.split()[y - 1].split(":")[1]), 1e-6) for line, y in rows]).mean())


def compare_public(root: Path, folder: Path) -> None:
    """Both read the same Vowpal Wabbit file, so that they have the same features."""
    data = folder / "public.vw"
    for name, label, loss in PUBLIC:
        texts, terms = zip(*public_rows(root / name, label), strict=True)
        classes, ranks = np.unique(texts, return_inverse=True)
        labels = np.array(texts, float) if loss == "squared" else 2 * ranks - 1 if len(classes) == 2 else ranks + 1
        data.write_text("".join(f"{y} | {' '.join(row)}\n" for y, row in zip(labels, terms, strict=True)))
        mine = ours("online", data, "--loss", loss, "-o", folder / "model")["progressive_loss"]
        other = their_public_loss(data, loss, labels)
        print(f"{name:28} progressive loss {mine:<12.6g} against {other:<12.6g} ratio {mine / other:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["text", "clicks", "public"])
    parser.add_argument("--folder", type=Path, help="keep the generated files here")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        for name in options.parts:
            data = folder / f"{name}.vw"
            if name != "public":
                if not data.exists():
                    write_workload(name, data)
                race(name, data, folder, options.repeats)
            elif "STOCHOPT_TEST_DATA" in os.environ:
                compare_public(Path(os.environ["STOCHOPT_TEST_DATA"]), folder)


if __name__ == "__main__":
    main()
