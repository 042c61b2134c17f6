"""A program's profile by `perf` and binutils alone, against which ours is checked.

`perf` gives a sample to the symbol that holds its address, while our rows include functions that
were inlined. So each sample also goes, by `addr2line`, to its innermost frame that is not an inlined
function of the standard library. The kernel is one row, and shares are of the time on a CPU.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from function_names import is_standard, short_name
from projects import Command, run

KERNEL = "[kernel]"
TOOLS = ["perf", "addr2line", "nm", "readelf", "c++filt"]
# Three runs of a second give 6,000 samples, so a share's standard error is at most 0.65 points.
RUNS, SAMPLES_PER_SECOND = 3, 1_999


@dataclass
class PerfProfile:
    by_frame: dict[str, float]
    by_symbol: dict[str, float]
    aliases: dict[str, str]
    """For each name of a library's function, such as `memcpy` and `memmove`, the one used here."""


def frames_at(binary: Path, offsets: set[int]) -> dict[int, list[str]]:
    """The functions at each offset in the binary's code segment, with the innermost first."""
    segments = run(["readelf", "-lW", binary], binary.parent)
    [(start, alignment)] = re.findall(r"LOAD +\S+ (\S+) .* R E (\S+)", segments)
    # The segment is mapped from the start of its first page.
    base = int(start, 16) // int(alignment, 16) * int(alignment, 16)
    addresses = [hex(base + offset) for offset in offsets]
    found = run(["addr2line", "-aifC", "-e", binary, *addresses], binary.parent)
    # Each address is followed by two lines for each frame: its function and its place.
    answers = [answer.splitlines() for answer in re.split(r"(?m)^0x", found)[1:]]
    return {int(lines[0], 16) - base: lines[1::2] for lines in answers}


def names_by_address(library: Path) -> list[set[str]]:
    """The sets of names that stand for one function in a shared library."""
    symbols = run(["nm", "--dynamic", "--defined-only", library], library.parent)
    notes = run(["readelf", "--notes", library], library.parent)
    for folder, name in re.findall(r"Build ID: (..)(\w+)", notes):
        debug_file = Path(f"/usr/lib/debug/.build-id/{folder}/{name}.debug")
        if debug_file.exists():
            symbols += run(["nm", "--defined-only", debug_file], library.parent)
    names = defaultdict(set)
    for address, name in re.findall(r"(?m)^(\w+) [TtWw] ([^@\n]+)", symbols):
        names[address].add(name)
    return list(names.values())


def record(binary: Path, arguments: Command, folder: Path) -> PerfProfile:
    """Profiles a binary that has debug information, running it in `folder`."""
    data = binary.with_name("perf.data")
    rate = ["-e", "cpu-clock", "-F", str(SAMPLES_PER_SECOND), "--no-buildid-cache"]
    script = ["--show-mmap-events", "--no-demangle", "-F", "ip,sym,dso"]
    in_binary, elsewhere = Counter[tuple[int, str]](), Counter[str]()
    libraries = set()
    for _ in range(RUNS):
        run(["perf", "record", *rate, "-o", data, binary, *arguments], folder)
        text = run(["perf", "script", "-i", data, *script], folder)
        [mapped] = re.findall(rf"\[(0x\w+)\(.* r-xp {re.escape(str(binary))}\n", text)
        for address, symbol, module in re.findall(
            r"(?m)^ *([0-9a-f]+) (\S+) \((.*)\)$", text
        ):
            if module == str(binary):
                in_binary[int(address, 16) - int(mapped, 16), symbol] += 1
            elif int(address, 16) >= 1 << 63:
                elsewhere[KERNEL] += 1
            else:
                elsewhere[symbol.split("@")[0]] += 1
                libraries.add(Path(module))
    data.unlink()

    frames = frames_at(binary, {offset for offset, _ in in_binary})
    mangled = [symbol for _, symbol in in_binary]
    symbols = run(["c++filt", "--no-verbose", *mangled], folder).splitlines()
    by_frame, by_symbol = elsewhere.copy(), elsewhere.copy()
    for ((offset, _), count), symbol in zip(in_binary.items(), symbols, strict=True):
        inlined = (name for name in frames[offset][:-1] if not is_standard(name))
        by_frame[short_name(next(inlined, symbol))] += count
        by_symbol[short_name(symbol)] += count
    aliases = {
        name: used
        for library in filter(Path.exists, libraries)
        for names in names_by_address(library)
        for used in names & set(elsewhere)
        for name in names
    }
    total = by_frame.total()
    return PerfProfile(
        {name: count / total for name, count in by_frame.items()},
        {name: count / total for name, count in by_symbol.items()},
        aliases,
    )
