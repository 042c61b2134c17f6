"""Records a traced run at two sizes, opens each with the tools, and compares what they took.

Usage: growth.py FOLDER_OF_PROGRAMS [DIMENSION=LARGER_SIZE...]
"""

import os
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL, Popen

# The dimensions in which `stress` can be large, each with the larger of its two sizes.
SIZES = {
    "calls": 20_000_000,
    "recursion": 1_000_000,
    "threads": 1_000,
    "chain": 100_000,
    "timers": 100_000,
}
TOOLS = ["pprof", "tau report", "tau convert --to perfetto -o out.pftrace", "tau view -o out.html"]
# The most that the cost may grow: ten times for the data, and 50% more for sorting and cache
# misses.
TARGET = 15
# Shorter times are mostly process start-up, so they are rounded up to this.
LEAST_SECONDS = 0.02


def cost(programs: Path, command: str, folder: str) -> tuple[float, float]:
    """A command's CPU seconds and peak megabytes. The peak is never below this script's own."""
    name, *arguments = command.split()
    settings = {"TAU_TRACE": "1", "XDG_CACHE_HOME": f"{folder}/cache"}
    process = Popen(
        [programs / name, *arguments], cwd=folder, env=settings, stdout=DEVNULL, stderr=DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"`{command}` failed")
    return max(usage.ru_utime + usage.ru_stime, LEAST_SECONDS), usage.ru_maxrss / 1024


def costs(programs: Path, way: str, size: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        return [cost(programs, command, folder) for command in [f"stress {way} {size}", *TOOLS]]


def main() -> None:
    programs, *chosen = sys.argv[1:]
    sizes = {way: int(size) for way, size in (pair.split("=") for pair in chosen)} or SIZES
    names = ["recording", *(tool.split(" -")[0] for tool in TOOLS)]
    for way, size in sizes.items():
        small, large = (costs(Path(programs), way, count) for count in (size // 10, size))
        for name, before, after in zip(names, small, large):
            growth = max(after[0] / before[0], after[1] / before[1])
            case = f"{way} {size:,}, {name}: {after[0]:.2f} s, {after[1]:,.0f} MB"
            verdict = "met" if growth <= TARGET else "MISSED"
            print(f"{case:<58} {growth:>9.2f} {'x a tenth':<16} target {TARGET:<6} {verdict}")


main()
