//! Builds the libraries for the target of `tau` itself, and lists them for embedding.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // A build for another system can link libraries only if it has been given a linker.
    let can_link =
        env::var("TARGET")? == env::var("HOST")? || env::var_os("RUSTC_LINKER").is_some();
    let is_unix = env::var_os("CARGO_CFG_UNIX").is_some();
    let files = if can_link && is_unix { build(&out)? } else { Vec::new() };

    let (mut table, mut hasher) = (String::new(), DefaultHasher::new());
    for name in files {
        let path = out.join(&name);
        fs::read(&path)?.hash(&mut hasher);
        writeln!(table, "({name:?}, include_bytes!({path:?})),")?;
    }
    fs::write(out.join("files.rs"), format!("&[{table}]"))?;
    println!("cargo::rustc-env=FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}

/// Leaves the libraries and the header in `out`, and returns their paths from there.
fn build(out: &Path) -> Result<Vec<String>> {
    let (work, target) = (out.join("work"), env::var("TARGET")?);
    // A debug build is made again and again, so it keeps its work folder.
    let is_debug = env::var("OPT_LEVEL")? == "0";
    tau_bundle::extract(&work)?;
    // Targets with musl link the C library statically by default, and then make no shared library.
    let mut flags = vec!["--cap-lints=allow".to_owned(), "-Ctarget-feature=-crt-static".to_owned()];
    // These libraries serve programs in any language, so the runtime must not take them for Rust's.
    flags.push("--cfg=tau_prebuilt".to_owned());
    flags.extend(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let packages = [
        ("tau-preload", "cdylib"),
        ("tau-inject", "cdylib"),
        ("tau-mpi", "cdylib"),
        ("tau-c", "cdylib,staticlib"),
    ];
    for (package, kinds) in packages {
        let mut cargo = tau_bundle::cargo("rustc", &work, env::var("RUSTC")?.as_ref(), &flags);
        cargo.args(["--package", package, "--crate-type", kinds, "--target", &target]);
        // One unit inlines the hot paths as LTO would, which would compile the runtime again for each library.
        cargo.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", if is_debug { "256" } else { "1" });
        cargo.env("CARGO_PROFILE_RELEASE_INCREMENTAL", is_debug.to_string());
        cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", env::var("OPT_LEVEL")?);
        let output = cargo.output().context("cannot start cargo")?;
        ensure!(output.status.success(), "{package}: {}", String::from_utf8_lossy(&output.stderr));
    }

    let shared = if env::var("CARGO_CFG_TARGET_VENDOR")? == "apple" { "dylib" } else { "so" };
    let [preload, inject, mpi, c] =
        ["preload", "inject", "mpi", "c"].map(|name| format!("libtau_{name}.{shared}"));
    let libraries = [preload, inject, mpi, c, "libtau_c.a".into()];
    let built = work.join("target").join(target).join("release");
    let mut files: Vec<_> = libraries.map(|name| (built.join(&name), format!("lib/{name}"))).into();
    for (name, _) in tau_bundle::files("tau-c", "include") {
        files.push((work.join("tau-c/include").join(name), format!("include/{name}")));
    }
    for (from, name) in &files {
        let to = out.join(name);
        fs::create_dir_all(to.parent().unwrap_or(out))?;
        fs::copy(from, to)?;
    }
    if !is_debug {
        fs::remove_dir_all(work)?;
    }
    Ok(files.into_iter().map(|(_, name)| name).collect())
}
