"""Print how near the kernels come to a plain read of memory, as bandwidth.c measures it."""

import os
import subprocess
from pathlib import Path

if __name__ == "__main__":
    subprocess.run([Path(os.environ.get("STOCHOPT_BUILD", "build/bench")) / "bench" / "bandwidth"], check=True)
