"""Compares the predictions of `tau critical-path --what-if` with really making the change.

Usage: what_if.py TAU ON_PATH OFF_PATH COMMAND...
COMMAND runs an example that takes `--faster FUNCTION=FACTOR`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

RUNS = 3
TARGET_PERCENT = 10
MPI_ENDS = ("MPI_Init", "MPI_Finalize")


def lengths(tau: str, command: list[str], functions: list[str]) -> list[float]:
    """The median length of a traced run in ms, then the length predicted for each function."""
    what_ifs = [f"--what-if={function}=4x" for function in functions]
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            settings = {**os.environ, "TAU_TRACE": "1", "PROFILEDIR": folder, "TRACEDIR": folder}
            subprocess.run(command, env=settings, check=True, capture_output=True)
            analysis = [tau, "critical-path", folder, "--json", *what_ifs]
            answer = json.loads(subprocess.check_output(analysis))
        parts = [answer, *answer["predictions"][: len(functions)]]
        # The time of MPI's start-up and shutdown varies by much more than the error that we allow.
        ends = [row for row in answer["functions"] if row["name"].startswith(MPI_ENDS)]
        left_out = sum(row["on_path"] for row in ends)
        runs.append([(part["wall"] - left_out) / 1e6 for part in parts])
    return [statistics.median(column) for column in zip(*runs)]


def main() -> None:
    tau, on_path, off_path, *command = sys.argv[1:]
    recorded, *predictions = lengths(tau, command, [on_path, off_path])
    for function, predicted in zip([on_path, off_path], predictions):
        [real] = lengths(tau, [*command, "--faster", f"{function}=4"], [])
        error = abs(predicted / real - 1) * 100
        case = f"{function}=4x: {recorded:.0f} ms, predicted {predicted:.0f}, really {real:.0f}"
        verdict = "met" if error <= TARGET_PERCENT else "MISSED"
        print(f"{case:<58} {error:>9.2f} {'% off':<16} target {TARGET_PERCENT:<6} {verdict}")


main()
