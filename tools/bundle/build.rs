//! Lists the files to embed: those under `source/`, and those of `libc`.
//!
//! In a checkout, `source/` holds links to the runtime's crates. `cargo package` follows them, so
//! a published package has the files themselves. It would leave out a folder that holds a
//! `Cargo.toml`, which is why the manifests end in `.in` there.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use walkdir::WalkDir;

fn main() -> Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let (source, out) = (variable("CARGO_MANIFEST_DIR").join("source"), variable("OUT_DIR"));
    println!("cargo::rerun-if-changed=source");
    let libc = find_libc(&source, &out).context("cannot find the source of libc")?;

    let (mut files, mut packages) = (String::new(), String::new());
    let mut hasher = DefaultHasher::new();
    for (top, folder) in [(source, ""), (libc, "libc")] {
        for entry in WalkDir::new(&top).follow_links(true).sort_by_file_name() {
            let path = entry?.into_path();
            if !path.is_file() {
                continue;
            }
            let name = Path::new(folder).join(path.strip_prefix(&top)?);
            let name = name.to_string_lossy().replace('\\', "/");
            (&name, fs::read(&path)?).hash(&mut hasher);
            if let Some(folder) = name.strip_suffix("/Cargo.toml.in") {
                let package = &read_manifest(&path)?["package"]["name"];
                writeln!(packages, "({package}, {folder:?}),")?;
            }
            writeln!(
                files,
                "({:?}, include_bytes!({path:?})),",
                name.replace(".toml.in", ".toml")
            )?;
        }
    }
    fs::write(out.join("files.rs"), format!("&[{files}]"))?;
    fs::write(out.join("packages.rs"), format!("&[{packages}]"))?;
    println!("cargo::rustc-env=FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}

/// Asks Cargo where a package that needs only `libc` would find it. Our own manifest will not do:
/// Cargo would want to download the development dependencies of the whole workspace.
fn find_libc(source: &Path, out: &Path) -> Result<PathBuf> {
    let workspace = read_manifest(&source.join("Cargo.toml.in"))?;
    let version = &workspace["workspace"]["dependencies"]["libc"];
    let manifest = out.join("Cargo.toml");
    let package =
        "[workspace]\n[package]\nname = 'finder'\nedition = '2024'\n[lib]\npath = 'lib.rs'";
    fs::write(&manifest, format!("{package}\n[dependencies]\nlibc = {version}\n"))?;
    let mut command = cargo_metadata::MetadataCommand::new();
    let metadata = command.manifest_path(manifest).other_options(["--offline".into()]).exec()?;
    let libc = metadata.packages.iter().find(|package| *package.name == "libc");
    Ok(libc.and_then(|libc| libc.manifest_path.parent()).context("Cargo did not name it")?.into())
}

fn read_manifest(path: &Path) -> Result<toml::Table> {
    Ok(toml::from_slice(&fs::read(path)?)?)
}
