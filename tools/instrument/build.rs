//! Lists the files under `runtime/` for embedding.
//!
//! In a checkout that folder holds links to the runtime's crates. `cargo package` follows them, so
//! a published package has the files themselves. It would leave out a folder that holds a
//! `Cargo.toml`, which is why the manifests end in `.in` here.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let top = variable("CARGO_MANIFEST_DIR").join("runtime");
    println!("cargo::rerun-if-changed=runtime");
    let mut table = String::new();
    for path in files_under(&top)? {
        let name = path.strip_prefix(&top).expect("it was found there").to_string_lossy();
        let _ =
            writeln!(table, "({:?}, include_bytes!({path:?})),", name.replace(".toml.in", ".toml"));
    }
    fs::write(variable("OUT_DIR").join("runtime.rs"), format!("&[{table}]"))
}

fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
