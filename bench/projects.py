"""What the benchmarks of `cargo tau` share: making small Cargo projects, and timing commands."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
Command = Sequence[str | Path]


def run(command: Command, folder: Path, **settings: str | Path) -> str:
    """Returns what a command printed. `settings` are added to its environment."""
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **settings},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        raise SystemExit(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


def seconds(command: Command, folder: Path, **settings: str | Path) -> float:
    began = time.perf_counter()
    run(command, folder, **settings)
    return time.perf_counter() - began


def report(case: str, measured: float, unit: str, target: float) -> None:
    verdict = "met" if measured <= target else "MISSED"
    print(
        f"{case:<58} {measured:>9.3f} {unit:<16} target {target:<6} {verdict}",
        flush=True,
    )


def package(folder: Path, dependencies: str, sources: Mapping[str, str]) -> Path:
    """Writes a package named after its folder. Unchanged files are left, so Cargo keeps its build."""
    (folder / "src").mkdir(parents=True, exist_ok=True)
    manifest = f'[package]\nname = "{folder.name}"\nedition = "2024"\n[workspace]\n[dependencies]\n{dependencies}\n'
    files = {folder / "src" / name: text for name, text in sources.items()}
    for path, text in {folder / "Cargo.toml": manifest, **files}.items():
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    return folder


def published_source(work: Path, name: str, version: str) -> Path:
    """The folder of a crate as it was published, with its own lock file."""
    folder = work / f"{name}-{version}"
    if not folder.exists():
        work.mkdir(parents=True, exist_ok=True)
        # This downloads the crate into Cargo's cache.
        run(["cargo", "info", f"{name}@{version}"], work)
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        archive = next(home.glob(f"registry/cache/*/{folder.name}.crate"))
        run(["tar", "-xzf", archive], work)
    return folder


def cargo_tau(given: Path | None) -> Path:
    """The `cargo-tau` that was given, or else this workspace's, which is built first."""
    if given is None:
        run([TOP / "bench/build"], TOP)
    return (given or TOP / "target/release/cargo-tau").resolve()


def preloaded_library() -> str:
    """The library that `tau run` preloads."""
    return f"{run([TOP / 'bench/libraries'], TOP).strip()}/libtau_preload.so"
