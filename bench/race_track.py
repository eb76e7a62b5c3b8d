"""Timed fits, and the search for the least effort with which each peer reaches a workload's target."""

import ctypes
import hashlib
import json
import math
import multiprocessing
import os
import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import peers
from workloads import Data, Workload

PATIENCE = 120.0  # seconds for any one fit
CLOSE = 1.5  # a peer is cut off at this multiple of the fastest time; those within it are timed again in the race
BEATEN = 0.8  # a peer that is short of the target after this share of the cut-off cannot be the fastest
MOST_EFFORT, TIGHTEST = 100_000, 100
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stochopt-race"


class Run(NamedTuple):
    seconds: float
    objective: Any
    peak_bytes: int = 0  # beyond the data


class Trial(NamedTuple):
    effort: int
    seconds: float
    excess: float  # in units of the target; NaN if the fit was cut off


class Result(NamedTuple):
    workload: str
    seconds: float
    peer: str
    peer_seconds: float
    ratio: float  # 0 if stochopt misses the target
    excess: float


TOO_SLOW = Run(math.inf, math.nan)


def extend(a: tuple[float, float], b: tuple[float, float], level: float) -> float:
    """Return where the rising line through two points reaches a level."""
    return b[0] + (level - b[1]) * (b[0] - a[0]) / (b[1] - a[1]) if b[1] > a[1] else math.inf


def effort_for_target(a: Trial, b: Trial) -> float:
    return extend(*((trial.effort, -math.log(min(max(trial.excess, 1e-3), 1e30))) for trial in (a, b)), 0)


def next_effort(short: list[Trial], enough: list[Trial], limit: float) -> float:
    """Guess the least effort from the trials that fell short, rising, and from the others, falling."""
    if not short:
        high = enough[-1]
        if math.isnan(high.excess):
            return high.effort / 3
        return high.effort if len(enough) == 1 and high.excess > 0.1 else high.effort * 0.6
    low = short[-1]
    if enough and not math.isnan(enough[-1].excess):
        return min(effort_for_target(low, enough[-1]), enough[-1].effort)
    before = short[-2] if len(short) > 1 else Trial(0, 0, math.nan)
    affordable = extend(before[:2], low[:2], (1 + BEATEN) / 2 * limit)
    needed = effort_for_target(before, low) if before.effort else low.effort * (1 + math.log10(low.excess))
    return min(affordable, needed, (low.effort + enough[-1].effort) / 2 if enough else 4 * low.effort)


def has_stalled(short: list[Trial]) -> bool:
    """Tell whether four times as many iterations gained nearly nothing, as at the floor of float32."""
    last = short[-1]
    return any(50 <= trial.effort <= last.effort / 4 and last.excess > 0.9 * trial.excess for trial in short)


def least_effort(attempt: Callable[[int], Trial], effort: int, limit: float, by_tolerance: bool) -> Trial | None:
    """Bracket it to within 10%, or one step of tolerance. Return None if the peer needs more than `limit` seconds."""
    short: list[Trial] = []
    enough: list[Trial] = []
    while True:
        trial = attempt(effort)
        (short if trial.excess > 1 else enough).append(trial)
        low, high = short[-1].effort if short else 0, enough[-1].effort if enough else math.inf
        step = 1 if by_tolerance else max(1, (low or high) // 10)
        reached = [trial for trial in enough if trial.excess <= 1]
        beaten = not reached and short and (short[-1].seconds > BEATEN * limit or has_stalled(short))
        if beaten or high - low <= step or low >= (TIGHTEST if by_tolerance else MOST_EFFORT):
            return reached[-1] if reached else None
        guess = min(next_effort(short, enough, limit), low + 10 if by_tolerance and short else math.inf)
        effort = min(max(math.ceil(guess), low + step), high - step) if high - low > 2 * step else (low + high) // 2


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@lru_cache(maxsize=1)
def generate(data: Callable[..., Data], **shape: int) -> Data:
    return data(**shape)


class Track:
    """One workload's data, timed fits on it, and what is remembered of its peers."""

    first_cut_off = PATIENCE
    least_seconds = 0.0  # a quicker fit is repeated for this long

    def __init__(self, name: str, work: Workload, **shape: int) -> None:
        self.name, self.work = name, work
        self.x, self.y = generate(work.data, **shape)
        facts = (replace(work, data=None, peers=()), self.x.shape, f"{self.x.sum():.9e} {self.y.sum():.9e}")
        self.file = CACHE / name / f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}.json"
        self.known = json.loads(self.file.read_text()) if self.file.exists() else {"peers": {}}

    def save(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_text(json.dumps(self.known, indent=1))

    def measure(self, fit: Callable[[], tuple[Any, Any]], parent: Connection) -> None:
        before, times = peak_bytes(), []
        while not times or sum(times) < self.least_seconds:
            start = time.perf_counter()
            coef, intercept = fit()
            times.append(time.perf_counter() - start)
        parent.send((statistics.median(times), peak_bytes() - before))
        coef = np.squeeze(coef)
        coef = coef if coef.shape[-1] == self.x.shape[1] else coef.T
        objective = self.work.objective(self.x, self.y, coef, intercept if self.work.intercept else 0.0)
        parent.send(np.where(np.isfinite(objective), objective, math.inf).tolist())

    def run(self, contestant: str, effort: int = 0, limit: float = PATIENCE) -> Run:
        """Fit in a child process, which is stopped after `limit` seconds."""
        fit = peers.contestant(contestant, effort, self.work, self.x, self.y)
        context = multiprocessing.get_context("fork")
        results, sender = context.Pipe(duplex=False)
        ctypes.CDLL(None).malloc_trim(0)  # or the child could reuse freed memory, and its peak would not show it
        child = context.Process(target=self.measure, args=(fit, sender))
        child.start()
        sender.close()
        try:
            if not results.poll(limit + 2 * self.least_seconds + 0.05):
                return TOO_SLOW
            seconds, peak = results.recv()
            return Run(seconds, results.recv(), peak)
        except EOFError:
            raise RuntimeError(f"{self.name}: {contestant} failed") from None
        finally:
            child.kill()
            child.join()

    def find_optimum(self) -> Any:
        """Raise the first peer's effort until its objective settles."""
        previous, effort = math.inf, 12
        while (run := self.run(self.work.peers[0], effort, 3 * PATIENCE)) is not TOO_SLOW:
            if abs(previous - run.objective) < self.work.target / 20 * run.objective:
                return min(previous, run.objective)
            previous, effort = run.objective, effort * 3 // 2
        raise RuntimeError(f"{self.name}: {self.work.peers[0]} did not find the optimum")

    def excess(self, contestant: str, run: Run) -> float:
        """Return how far a run is above the optimum; on a path, at its worst step."""
        excess = np.divide(run.objective, self.known["optimum"]) - 1
        if np.min(excess) < -self.work.target / 10:
            raise RuntimeError(f"{self.name}: {contestant} went below the optimum in {self.file}, so that is wrong")
        return float(np.max(excess))

    def first_guess(self, peer: str) -> int:
        """Return the effort that the peer last needed on this workload, whatever its seed, shape or penalty."""
        for file in sorted(self.file.parent.glob("*.json"), key=os.path.getmtime, reverse=True):
            if effort := json.loads(file.read_text())["peers"].get(peer, {}).get("effort"):
                return effort
        return 10 if peers.follows_tolerance(peer) else 2

    def time_peer(self, peer: str, effort: int | None, limit: float) -> dict[str, Any]:
        """Time a peer at its least effort, which is searched for if it is not known."""

        def attempt(effort: int) -> Trial:
            run = self.run(peer, effort, limit)
            return Trial(effort, run.seconds, self.excess(peer, run) / self.work.target)

        if effort:
            best = attempt(effort)
        else:
            best = least_effort(attempt, self.first_guess(peer), limit, peers.follows_tolerance(peer))
        seconds = best.seconds if best and best.seconds < math.inf else None
        return {"version": peers.version(peer), "effort": best and best.effort, "seconds": seconds}

    def search(self, again: bool = False) -> dict[str, int]:
        """Return the efforts of the peers that reach the target soonest. `again` distrusts the remembered times."""
        if "optimum" not in self.known:
            self.known["optimum"] = self.find_optimum()
            self.save()
        known = self.known["peers"]
        current = {peer for peer in self.work.peers if known.get(peer, {}).get("version") == peers.version(peer)}
        if again or len(current) < len(self.work.peers):
            self.time_field(current, again)
        seconds = {peer: known[peer]["seconds"] for peer in self.work.peers if known[peer]["seconds"]}
        if not seconds:
            raise RuntimeError(f"{self.name}: no peer reached the target")
        return {peer: known[peer]["effort"] for peer in seconds if seconds[peer] <= CLOSE * min(seconds.values())}

    def time_field(self, current: set[str], again: bool) -> None:
        """Take the peers in order of their remembered times, so that the cut-off falls early."""
        known, fastest = self.known["peers"], self.first_cut_off / CLOSE
        for peer in sorted(self.work.peers, key=lambda peer: known.get(peer, {}).get("seconds") or math.inf):
            if peer in current and not known[peer]["seconds"] and not again:
                continue
            start = time.perf_counter()
            found = self.time_peer(peer, known[peer]["effort"] if peer in current else None, CLOSE * fastest)
            known[peer], fastest = found, min(fastest, found["seconds"] or math.inf)
            self.save()
            verdict = f"{found['seconds']:.3g} s at effort {found['effort']}" if found["seconds"] else "slower"
            print(f"  {self.name}, {peer}: {verdict} ({time.perf_counter() - start:.0f} s to find)", flush=True)

    def race(self, rivals: dict[str, int], rounds: int) -> Result:
        """Time stochopt and its rivals afresh, in turn."""
        efforts = {**rivals, "stochopt": 0}
        laps = [{who: self.run(who, effort) for who, effort in efforts.items()} for _ in range(rounds)]
        seconds = {who: statistics.median(lap[who].seconds for lap in laps) for who in efforts}
        excess = float(np.max([self.excess("stochopt", lap["stochopt"]) for lap in laps]))
        rival = min(rivals, key=seconds.__getitem__)
        ratio = seconds[rival] / seconds["stochopt"] if excess <= self.work.target else 0.0
        return Result(self.name, seconds["stochopt"], rival, seconds[rival], ratio, excess)
