"""A program's profile by `perf` and binutils alone, against which ours is checked.

`perf` gives a sample to the symbol that holds its address, while our rows include functions that
were inlined. So each sample also goes, by `addr2line`, to its innermost frame that is not an inlined
function of the standard library. A clock's sample has the address after the instruction that took
the time, so it first goes back to that one, by `objdump`. The kernel is one row, and shares are of
the time on a CPU.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from function_names import is_standard, short_name
from projects import Command, run

KERNEL = "[kernel]"
TOOLS = ["perf", "addr2line", "nm", "objdump", "readelf", "c++filt"]
# Three runs of a second give 6,000 samples, so a share's standard error is at most 0.65 points.
RUNS, SAMPLES_PER_SECOND = 3, 1_999


@dataclass
class PerfProfile:
    by_frame: dict[str, float]
    with_skid: dict[str, float]
    """The same by the samples' own addresses, as `perf` shows them."""
    by_symbol: dict[str, float]
    aliases: dict[str, str]
    """For each name of a library's function, such as `memcpy` and `memmove`, the one used here."""


def code_start(binary: Path) -> int:
    """The address from which the binary's code segment is mapped: that of its first page."""
    segments = run(["readelf", "-lW", binary], binary.parent)
    [(start, alignment)] = re.findall(r"LOAD +\S+ (\S+) .* R E (\S+)", segments)
    return int(start, 16) // int(alignment, 16) * int(alignment, 16)


def frames_at(binary: Path, addresses: set[int]) -> dict[int, list[str]]:
    """The functions at each address, with the innermost first."""
    command: Command = ["addr2line", "-aifC", "-e", binary, *map(hex, addresses)]
    found = run(command, binary.parent)
    # Each address is followed by two lines for each frame: its function and its place.
    answers = [answer.splitlines() for answer in re.split(r"(?m)^0x", found)[1:]]
    return {int(lines[0], 16): lines[1::2] for lines in answers}


def sole_predecessors(binary: Path) -> dict[int, int]:
    """For each instruction that only one other of its function leads to, that other's address."""
    listing = run(["objdump", "-d", "--no-show-raw-insn", binary], binary.parent)
    found = {}
    for function in listing.split("\n\n"):
        code = re.findall(r"(?m)^ +(\w+):\t(.*)", function)
        sources = defaultdict(list)
        for (at, text), (following, _) in pairwise(code):
            if re.search(r"\bnop|xchg +%ax,%ax", text) and at not in sources:
                continue
            if not re.match(r"(notrack )?(jmp|ret|ud2|int3)", text):
                sources[following].append(at)
            if text.startswith("rep"):
                sources[at].append(at)
        for at, text in code:
            for target in re.findall(r"^j\w+ +(\w+) <", text):
                sources[target].append(at)
        for at, _ in code[1:]:
            if len(sources[at]) == 1:
                found[int(at, 16)] = int(sources[at][0], 16)
    return found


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
    libraries, base = set(), code_start(binary)
    for _ in range(RUNS):
        run(["perf", "record", *rate, "-o", data, binary, *arguments], folder)
        text = run(["perf", "script", "-i", data, *script], folder)
        [mapped] = re.findall(rf"\[(0x\w+)\(.* r-xp {re.escape(str(binary))}\n", text)
        for address, symbol, module in re.findall(
            r"(?m)^ *([0-9a-f]+) (\S+) \((.*)\)$", text
        ):
            if module == str(binary):
                in_binary[int(address, 16) - int(mapped, 16) + base, symbol] += 1
            elif int(address, 16) >= 1 << 63:
                elsewhere[KERNEL] += 1
            else:
                elsewhere[symbol.split("@")[0]] += 1
                libraries.add(Path(module))
    data.unlink()

    predecessors = sole_predecessors(binary)
    before = {at: predecessors.get(at, at) for at, _ in in_binary}
    frames = frames_at(binary, {*before, *before.values()})
    mangled = [symbol for _, symbol in in_binary]
    symbols = run(["c++filt", "--no-verbose", *mangled], folder).splitlines()
    by_frame, with_skid, by_symbol = (elsewhere.copy() for _ in range(3))
    for ((at, _), count), symbol in zip(in_binary.items(), symbols, strict=True):
        for counts, place in [(by_frame, before[at]), (with_skid, at)]:
            inlined = (name for name in frames[place][:-1] if not is_standard(name))
            counts[short_name(next(inlined, symbol))] += count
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
        {name: count / total for name, count in with_skid.items()},
        {name: count / total for name, count in by_symbol.items()},
        aliases,
    )
