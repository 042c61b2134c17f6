"""The published crates that `bench/run ranking` profiles, each with about a second of work.

To add a library, write `bench/drivers/NAME.rs` and add a `Driver` to `WORKLOADS`. To add a
program, add an `Application`.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from projects import TOP, package, published_source


@dataclass
class Project:
    """A workspace that is ready to build, and how to run its program."""

    folder: Path
    binary: str
    arguments: Sequence[str]
    also: str
    """The dependencies to instrument, as `--also` takes them."""


@dataclass
class Driver:
    """A library, called by the program of the same name in `bench/drivers`."""

    name: str
    version: str
    repeats: int
    other_dependencies: str = ""

    def prepare(self, work: Path) -> Project:
        drivers, binary = TOP / "bench/drivers", f"drive-{self.name}"
        sources = {
            "main.rs": (drivers / f"{self.name}.rs").read_text(),
            "random.rs": (drivers / "random.rs").read_text(),
        }
        dependencies = f'{self.name} = "={self.version}"\n{self.other_dependencies}'
        folder = package(work / binary, dependencies, sources)
        return Project(folder, binary, [str(self.repeats)], self.name)


@dataclass
class Application:
    """A published program, which is itself the workspace."""

    name: str
    version: str
    binary: str
    arguments: Callable[[Path], list[str]]
    """Makes the input in the given folder, unless it is there, and returns the arguments."""
    also: str = ""

    def prepare(self, work: Path) -> Project:
        folder = published_source(work, self.name, self.version)
        manifest = folder / "Cargo.toml"
        # Without this table, Cargo takes the crate for a member of a workspace around the folder.
        if "\n[workspace]" not in (text := manifest.read_text()):
            manifest.write_text(f"{text}\n[workspace]\n")
        return Project(folder, self.binary, self.arguments(work / "input"), self.also)


def search_source_files(tree: Path) -> list[str]:
    """ripgrep's arguments for a search of 2,000 files that look like Rust source."""
    if not tree.exists():
        seeded = random.Random(1)
        words = ["get", "iter", "value", "buffer", "index", "node", "as", "len", "mut"]
        forms = [
            "    pub fn {}_{}(&self) -> usize {{\n",
            "        let {0} = self.{1}.iter().map(|it| it.{0}()).sum();\n",
            "    /// Returns the {} of this {}, or `None` if it is empty.\n",
            "        if {}.is_empty() {{ return {}; }}\n",
            "    }}\n\n",
        ]
        lines = [
            seeded.choice(forms).format(*seeded.sample(words, 2)) for _ in range(5_000)
        ]
        for n in range(2_000):
            path = tree / f"crate{n // 100}/module{n // 10}/file{n}.rs"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(seeded.choices(lines, k=seeded.randrange(1_000))))
    return ["--no-ignore-parent", "-j1", "-n", r"fn \w+_mut\(", *[str(tree)] * 12]


WORKLOADS: list[Driver | Application] = [
    Driver("pulldown-cmark", "0.13.6", repeats=250),
    Driver("rhai", "1.22.2", repeats=8),
    Driver("similar", "2.7.0", repeats=12),
    Driver("png", "0.17.16", repeats=14),
    Driver("mini-redis", "0.4.1", repeats=3_000, other_dependencies='tokio = "1"'),
    Application(
        "ripgrep",
        "15.2.0",
        "rg",
        search_source_files,
        # These are members of the workspace in ripgrep's repository.
        also="grep-cli,grep-searcher,grep-regex,grep-printer,grep-matcher,ignore,globset",
    ),
    Driver("serde_json", "1.0.157", repeats=300),
    # These three were picked after the probes had been tuned on the others.
    Driver("toml", "1.2.3", repeats=80),
    Driver("num-bigint", "0.5.1", repeats=50),
    Driver("ruzstd", "0.8.3", repeats=55),
]
