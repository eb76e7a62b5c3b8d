"""Times `stochopt compare` on a9a, with its defaults, against the ten seconds that it is allowed."""

import os
import subprocess
import sys
import time
from pathlib import Path

ALLOWED_SECONDS = 10


def main() -> int:
    if "STOCHOPT_TEST_DATA" not in os.environ:
        print("Skipped: STOCHOPT_TEST_DATA is not set")
        return 0
    command = Path(os.environ.get("STOCHOPT_BUILD", "build/bench")) / "stochopt"
    began = time.perf_counter()
    subprocess.run([command, "compare", Path(os.environ["STOCHOPT_TEST_DATA"]) / "libsvm/a9a", "--quiet"], check=True)
    seconds = time.perf_counter() - began
    print(f"\ncompare on a9a: {seconds:.1f} s, {seconds / ALLOWED_SECONDS:.2f} of the time allowed")
    return seconds > ALLOWED_SECONDS


if __name__ == "__main__":
    sys.exit(main())
