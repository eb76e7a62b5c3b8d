"""Results as they are printed, and as Markdown or JSON."""

import argparse
import json
import math
from collections.abc import Collection
from pathlib import Path

from race_track import Result

HEADINGS = ("Workload", "stochopt (s)", "Fastest peer", "Peer (s)", "Speed-up", "Above the optimum")


def parser_for(description: str | None, names: Collection[str]) -> argparse.ArgumentParser:
    def known(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(names)}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", type=known, metavar="NAME", help=f"any of {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=3, help="how often to time each contestant")
    parser.add_argument("--again", action="store_true", help="keep the optima and efforts, but time every peer again")
    parser.add_argument("--output", type=Path, action="append", default=[], help="write the table: FILE.md, FILE.json")
    return parser


def cells(result: Result) -> tuple[str, ...]:
    excess = "" if math.isnan(result.excess) else f"{result.excess:.0e}"
    name, seconds, peer, peer_seconds, ratio, _ = result
    return name, f"{seconds:.3g}", peer, f"{peer_seconds:.3g}", f"{ratio:.1f}x", excess


def as_markdown(results: list[Result]) -> str:
    rows = [HEADINGS, ("---", "---:", "---", "---:", "---:", "---:"), *map(cells, results)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_json(results: list[Result]) -> str:
    rows = [{key: None if value != value else value for key, value in row._asdict().items()} for row in results]
    return json.dumps(rows, indent=1) + "\n"


def report(results: list[Result], outputs: list[Path]) -> None:
    """Print the last result, and write all so far, so that an interrupted run keeps them."""
    name, seconds, peer, peer_seconds, ratio, excess = cells(results[-1])
    accuracy = f", {excess} above the optimum" if excess else ""
    print(f"{name}: {ratio} {peer} ({seconds} s against {peer_seconds} s){accuracy}", flush=True)
    for path in outputs:
        path.write_text(as_json(results) if path.suffix == ".json" else as_markdown(results))
