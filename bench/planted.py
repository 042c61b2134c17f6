"""Checks `tau summary` on the planted programs: its first advice, and the saving that it predicts."""

import argparse
import functools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SOURCES = Path(__file__).resolve().parent / "planted"
STAND_IN = SOURCES.parent.parent / "tools/cli/tests/gpu/stand_in.c"
# The share of the real saving by which the predicted one may differ.
TARGET = 0.2
REPEATS = 11
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mtl": "^psm,psm2,ofi",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
COMPILERS = {
    "rust": "rustc --edition=2024 -O -g --crate-name=planted {}/src/main.rs",
    "threads": "g++ -O2 -g -w -fopenmp {}/threads.cpp",
    "ranks": "mpicxx -O2 -g -w {}/ranks.cpp",
    "fortran": "mpif90 -O1 -g -fopenmp -fno-inline -ffree-line-length-none {}/hybrid.F90",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tau", type=Path, help="the program tau, with cargo-tau beside it")
parser.add_argument("folder", type=Path, help="where the programs are built and run")
parser.add_argument("--only", default="", help="a regular expression for PROGRAM/CASE")
parser.add_argument("--seed", type=int, default=1, help="chooses the sizes, and who is at fault")
parser.add_argument("--advice-only", action="store_true", help="measure no savings")
parser.add_argument("--show", action="store_true", help="print each summary")
OPTIONS = parser.parse_args()
TAU: Path = OPTIONS.tau.resolve()
FOLDER: Path = OPTIONS.folder.resolve()


@dataclass
class Case:
    program: str
    name: str
    ranks: int
    figure: float
    kind: str = ""
    function: str = ""


def call(command: list[str], folder: Path = FOLDER, **settings: str) -> str:
    libraries = {"LD_LIBRARY_PATH": str(FOLDER), "TAU_CUPTI": str(FOLDER / "libcuda.so.1")}
    all_settings = {**os.environ, **OPEN_MPI, **libraries, **settings}
    done = subprocess.run(
        command, cwd=folder, env=all_settings, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return done.stdout


def build_for_device() -> Path | None:
    script = "import nvidia.cu13 as it; print(list(it.__path__)[0], end='')"
    found = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    if found.returncode:
        return None
    flags = ["-O2", "-g", f"-I{found.stdout}/include", "-pthread", "-ldl"]
    call(["cc", str(STAND_IN), "-shared", "-fPIC", "-o", "libcuda.so.1", *flags])
    call(["g++", f"{SOURCES}/device.cpp", "libcuda.so.1", "-o", "device", *flags])
    return FOLDER / "device"


@functools.cache
def built(program: str) -> Path | None:
    """The executable, or None if its compiler is not installed."""
    if program == "device":
        return build_for_device()
    if program == "cargo-tau":
        manifest = ["--manifest-path", f"{SOURCES}/Cargo.toml", "--target-dir", "cargo"]
        call([f"{TAU.parent}/cargo-tau", "tau", "build", "--release", "--locked", *manifest])
        return next(FOLDER.glob("cargo/tau/**/release/planted"))
    words = [word.format(SOURCES) for word in COMPILERS[program].split()]
    if not shutil.which(words[0]):
        return None
    call([*words, "-o", program])
    return FOLDER / program


def run(case: Case, words: list[float], is_recorded: bool = False) -> str:
    """What the program prints, or if it is recorded, its summary as JSON."""
    launcher = ["mpirun", "-np", str(case.ranks)] if case.ranks > 1 else []
    recorder = [str(TAU), "run", "--quiet"] if is_recorded else []
    command = [*launcher, *recorder, str(built(case.program)), case.name, *map(str, words)]
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        said = call(command, Path(folder), TAU_PROFILE=str(int(is_recorded)))
        if is_recorded and OPTIONS.show:
            print(call([str(TAU), "summary"], Path(folder)))
        return call([str(TAU), "summary", "--json"], Path(folder)) if is_recorded else said


def saving(case: Case, words: list[float]) -> float:
    """The milliseconds that the fix saves, with no profiler."""
    times = [float(run(case, [*words, fix])) for fix in (0, 1)]
    return 1e3 * (times[0] - times[1])


def first_advice(case: Case, words: list[float]) -> tuple[str, float]:
    """What the summary names first, and the milliseconds that it could save."""
    for advice in json.loads(run(case, [*words, 0], is_recorded=True))["advice"]:
        return f"{advice['kind']} in {advice['function']['name']}", advice["saving"] / 1e6
    return "no advice", 0


def check(case: Case) -> bool:
    title = f"{case.program}/{case.name}"
    if not built(case.program):
        print(f"SKIPPED {title}: its compiler or headers are not installed")
        return True
    chance = random.Random(f"{OPTIONS.seed} {title}")
    cost, base, who = chance.uniform(200, 300), chance.uniform(100, 160), chance.randrange(2)
    amount = cost * case.figure
    if case.figure != 1:
        # A small trial says how many operations take that long on this machine.
        amount *= cost / 4 / (1e3 * float(run(case, [amount / 4, 0, who, 0])))
    words = [amount, base, who]
    said, predicted = first_advice(case, words)
    expected = rf"{case.kind} in (.*\W)?{case.function}\b.*" if case.kind else "no advice"
    is_met = bool(re.fullmatch(expected, said))
    if is_met and case.kind and not OPTIONS.advice_only:
        measured, how = saving(case, words), ""
        if abs(predicted - measured) > TARGET * measured:
            # One run of each may have been unlucky. They take turns, since a shared host's speed drifts.
            turns = [(first_advice(case, words)[1], saving(case, words)) for _ in range(REPEATS)]
            predicted, measured = (median(figures) for figures in zip(*turns))
            how = f" in the median of {REPEATS}"
        is_met = abs(predicted - measured) <= TARGET * measured
        said = f"{case.kind}: {predicted:.0f} ms, really {measured:.0f}{how}"
    print(f"{title:<26} {said:<62} {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    lines = [line.split() for line in (SOURCES / "cases.txt").read_text().splitlines()]
    rows = [words for words in lines if words and words[0] != "#"]
    cases = [Case(it[0], it[1], int(it[2]), float(it[3]), *it[4:]) for it in rows]
    results = [check(it) for it in cases if re.search(OPTIONS.only, f"{it.program}/{it.name}")]
    print(f"{sum(results)} of {len(results)} cases met their target")
    sys.exit(OPTIONS.advice_only and not all(results))


main()
