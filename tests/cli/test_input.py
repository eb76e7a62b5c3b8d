"""Compression, encodings, several files and standard input."""

import bz2
import gzip
import lzma
import resource
import subprocess
from pathlib import Path

import pytest


def zstd(data):
    return subprocess.run(["zstd", "--check"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd}


@pytest.fixture
def rows(problem):
    """Several buffers' worth, even when compressed."""
    lines = Path("train.svm").read_text().splitlines() * 40
    return "".join(f"{line} 4:{i * 0.7390851332151607 % 1}\n" for i, line in enumerate(lines)).encode()


def model_of(stochopt, *words, **options):
    stochopt.train(*words, **options)
    return stochopt.json("inspect", "model")["coef"]


@pytest.mark.parametrize("name", COMPRESSORS)
def test_joined_streams_read_as_the_plain_file(stochopt, rows, name):
    Path("plain").write_bytes(rows)
    packed = b"".join(map(COMPRESSORS[name], (rows[:1001], b"", rows[1001:])))
    Path("packed").write_bytes(packed)
    expected = model_of(stochopt, "plain")
    assert model_of(stochopt, "packed") == expected
    assert model_of(stochopt, "-", stdin=packed) == expected


@pytest.mark.parametrize("name", COMPRESSORS)
def test_cut_and_damaged_streams_are_refused(stochopt, problem, name):
    packed = COMPRESSORS[name](Path("train.svm").read_bytes())
    checksum_at = {"gzip": -8, "bzip2": -2, "xz": -12, "zstd": -1}[name]
    flipped = bytearray(packed)
    flipped[checksum_at] ^= 1
    cases = [(packed[:-1], "cut short"), (packed[: len(packed) // 2], "cut short"), (packed + packed[:12], "cut short")]
    for content, cause in [*cases, (flipped, "damaged"), (packed + b"junk that follows", "damaged")]:
        Path("packed").write_bytes(content)
        assert stochopt.refusal("train", "packed", "-o", "model") == f"stochopt: packed: the {name} data is {cause}"
        assert not Path("model").exists()


def test_more_files_than_may_be_open_read_as_one(stochopt, problem):
    lines = Path("train.svm").read_bytes().splitlines(keepends=True)
    for i in range(100):
        part = b"".join(lines[3 * i : 3 * i + 3])
        Path(f"part{i}").write_bytes(gzip.compress(part) if i % 2 else part)

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    parts = [f"part{i}" for i in range(100)]
    assert model_of(stochopt, *parts, preexec_fn=few_files) == model_of(stochopt, "train.svm")


TOWNS = "town,y\n" + "Besançon,1\nMünchen,0\n" * 20_000


@pytest.mark.parametrize("encoding", ["latin1", "utf-16", "cp1252"])
def test_an_encoding_is_converted(stochopt, encoding):
    Path("towns.csv.gz").write_bytes(gzip.compress(TOWNS.encode(encoding)))
    assert "--encoding" in stochopt.refusal("train", "towns.csv.gz", "--label", "y", "-o", "model")
    assert stochopt.train("towns.csv.gz", "--label", "y", "--encoding", encoding)["rows"] == 40_000
    assert sorted(stochopt.weights()) == ["town=Besançon", "town=München"]


def test_a_wrong_encoding_is_named(stochopt):
    Path("towns.csv").write_bytes(TOWNS.encode())
    words = ("train", "towns.csv", "--label", "y", "-o", "model", "--encoding")
    assert "towns.csv: line 2 is not valid ascii" in stochopt.refusal(*words, "ascii")
    assert "no encoding 'klingon'" in stochopt.refusal(*words, "klingon", status=2)
