"""Trains on a cache that is sorted by label, with all the memory and with a quarter of the cache's size.

The cap is a cgroup where systemd-run can make one. Elsewhere on Linux, this script stands in for the kernel: whenever
the command's resident memory reaches the cap, it drops the cache's pages, which must then come from the disk again.
"""

import argparse
import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import workloads

COMMAND = Path(os.environ.get("STOCHOPT_BUILD", "build/release")).resolve() / "stochopt"
SCOPE = ["systemd-run", "--user", "--scope", "--quiet", "-p", "MemorySwapMax=0"]
PROCESS_MADVISE, MADV_PAGEOUT = 440, 21


def write_cache(cache: Path) -> None:
    x, y = workloads.text()
    with subprocess.Popen([COMMAND, "convert", "-", "-o", cache], stdin=subprocess.PIPE, text=True) as convert:
        assert convert.stdin
        for i in np.argsort(y, kind="stable"):
            row = slice(x.indptr[i], x.indptr[i + 1])
            terms = map("{}:{:.6g}".format, x.indices[row].tolist(), x.data[row].tolist())
            convert.stdin.write(f"{y[i]:.0f} {' '.join(terms)}\n")


def drop_unmapped(cache: Path) -> None:
    with cache.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def drop_mapped(pid: int, cache: Path) -> None:
    handle = os.pidfd_open(pid)
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if line.endswith(str(cache)):
            begin, end = (int(address, 16) for address in line.split()[0].split("-"))
            span = (ctypes.c_size_t * 2)(begin, end - begin)
            ctypes.CDLL(None).syscall(PROCESS_MADVISE, handle, span, ctypes.c_size_t(1), MADV_PAGEOUT, 0)
    os.close(handle)


def resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def hold_below(child: subprocess.Popen[bytes], cache: Path, cap: int) -> None:
    while child.poll() is None:
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            if resident(child.pid) >= cap:
                child.send_signal(signal.SIGSTOP)
                drop_mapped(child.pid, cache)
                drop_unmapped(cache)
                if resident(child.pid) >= cap:
                    child.kill()
                    sys.exit("the command needs more than the cap, or this user may not drop its pages")
                child.send_signal(signal.SIGCONT)
        time.sleep(0.002)


def train(cache: Path, cap: int = 0, cgroup: bool = False) -> tuple[dict[str, float], float]:
    words = [str(COMMAND), "train", str(cache), "-o", str(cache.with_suffix(".model")), "--json", "--quiet"]
    if cap:
        drop_unmapped(cache)
        words = [*SCOPE, "-p", f"MemoryMax={cap}", *words] if cgroup else [*words, "--memory-limit", str(cap)]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
        if cap and not cgroup:
            hold_below(child, cache, cap)
        output = child.communicate()[0]
    if child.returncode != 0:
        sys.exit(f"train ended with status {child.returncode}")
    return json.loads(output), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="use this cache, which must lie on a disk; it is made if missing")
    given = parser.parse_args().cache
    cgroup = bool(shutil.which(SCOPE[0])) and subprocess.run([*SCOPE, "true"], capture_output=True).returncode == 0
    with tempfile.TemporaryDirectory(dir=COMMAND.parent) as folder:
        cache = (given or Path(folder) / "text.cache").resolve()
        if not cache.exists():
            write_cache(cache)
        cap = cache.stat().st_size // 4
        (free, free_seconds), (capped, capped_seconds) = train(cache), train(cache, cap, cgroup)
    print(f"cap of {cap / 1e6:.0f} MB, by {'a cgroup' if cgroup else 'dropping pages'}")
    for name, report, seconds in ("no cap", free, free_seconds), ("capped", capped, capped_seconds):
        fit = "objective {objective:.8f}, gap {gap:.1e}, {epochs} epochs".format(**report)
        print(f"{name}: {fit}, {seconds:.2f} s")
    print(f"slow-down {capped_seconds / free_seconds:.1f}x")


if __name__ == "__main__":
    main()
