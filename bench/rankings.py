"""Reads the ranking of `tau report --json`, and compares it with `perf`'s and with another run's."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from function_names import short_name
from perf_profile import KERNEL, PerfProfile

OVERHEAD = "[TAU overhead]"
HOT_SHARE = 0.03
"""A function with this share of `perf`'s profile must have a row."""
TOLERANCE = 0.03
"""How far that row's share may be from `perf`'s, unless its stated uncertainty is larger."""


@dataclass
class Row:
    share: float = 0
    uncertainty: float = 0


Ranking = dict[str, Row]


def time_on_cpu(report: Any) -> list[tuple[str, float, float]]:
    """The name, exclusive time and uncertainty of each row in which the program itself ran."""
    return [
        (
            # `perf` sees the time of a `read` or `write` in the kernel.
            KERNEL if {"KERNEL", "IO"} & set(row["groups"]) else row["name"],
            row["exclusive"],
            row.get("uncertainty", 0),
        )
        for row in report["rows"]
        if row["activity"] != "idle"
        and "LOCKS" not in row["groups"]
        and not row["name"].endswith(("[blocked]", OVERHEAD))
    ]


def ranking(report: Any, rename: Callable[[str], str] = str) -> Ranking:
    """Shares of the time on a CPU, largest first. Rows that get the same name are added up."""
    times = time_on_cpu(report)
    total = sum(time for _, time, _ in times)
    rows: Ranking = {}
    for name, time, uncertainty in times:
        row = rows.setdefault(rename(name), Row())
        row.share += time / total
        row.uncertainty = math.hypot(row.uncertainty, uncertainty / total)
    return dict(sorted(rows.items(), key=lambda item: -item[1].share))


def folded_to(names: set[str], trees: list[Any]) -> dict[str, float]:
    """Shares of the time in call trees, if each node counts as its nearest caller in `names`."""
    times = dict.fromkeys([*names, ""], 0.0)
    for tree in trees:
        path: list[str] = []
        for row in tree["rows"]:
            path[row["depth"] :] = [row["name"]]
            owner = next((name for name in reversed(path) if name in names), "")
            times[owner] += row["exclusive"] * (row["name"] != OVERHEAD)
    total = sum(times.values())
    return {name: times[name] / total for name in names}


def named_like(perf: PerfProfile, report: Any) -> Ranking:
    def rename(name: str) -> str:
        # The symbol of a trait's default method has the trait where our row has the type.
        default_method = short_name(re.sub(r"^<.* as (.*)>(::\w+)$", r"\1\2", name))
        spellings = [perf.aliases.get(name, name), short_name(name), default_method]
        return next((it for it in spellings if it in perf.by_frame), short_name(name))

    return ranking(report, rename)


def hot_functions(shares: dict[str, float]) -> list[str]:
    return [name for name, share in shares.items() if share >= HOT_SHARE]


def missed_functions(shares: dict[str, float], ours: Ranking) -> list[str]:
    return [
        name
        for name in hot_functions(shares)
        if name not in ours
        or abs(ours[name].share - shares[name]) > max(TOLERANCE, ours[name].uncertainty)
    ]


def swapped_in_top_five(first: Ranking, second: Ranking) -> set[str]:
    """The functions whose order the two runs disagree on, although neither run calls it a tie."""

    def is_clearly_above(rows: Ranking, upper: str, lower: str) -> bool:
        high, low = rows.get(upper, Row()), rows.get(lower, Row())
        return high.share - high.uncertainty > low.share + low.uncertainty

    names = {*list(first)[:5], *list(second)[:5]}
    return {
        name
        for one in names
        for other in names
        if is_clearly_above(first, one, other) and is_clearly_above(second, other, one)
        for name in (one, other)
    }


def cell(row: Row | None) -> str:
    return f"{row.share:6.1%} ±{row.uncertainty:5.1%}" if row else f"{'no row':<13}"


def print_beside_perf(perf: PerfProfile, ours: Ranking, missed: list[str]) -> None:
    """Prints every function that is hot in any of the profiles, and marks those that miss."""
    names = {
        *hot_functions(perf.by_frame),
        *hot_functions(perf.with_skid),
        *hot_functions(perf.by_symbol),
        *(name for name, row in ours.items() if row.share >= HOT_SHARE),
    }
    print("    perf by frame  with skid  by symbol    ours")
    for name in sorted(names, key=lambda name: (-perf.by_frame.get(name, 0), name)):
        print(
            f"    {perf.by_frame.get(name, 0):13.1%}  {perf.with_skid.get(name, 0):9.1%}",
            f" {perf.by_symbol.get(name, 0):9.1%}",
            f" {cell(ours.get(name))}  {'MISSED' if name in missed else '':<6}  {name}",
        )


def print_top_five(first: Ranking, second: Ranking, swapped: set[str]) -> None:
    print("    one run        another")
    for name in dict.fromkeys([*list(first)[:5], *list(second)[:5]]):
        print(
            f"    {cell(first.get(name))}  {cell(second.get(name))}",
            f" {'MISSED' if name in swapped else '':<6}  {name}",
        )
