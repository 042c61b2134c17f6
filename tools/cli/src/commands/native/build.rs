//! Builds the libraries from the sources that `tau` carries.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tau_instrument::embedded;

use super::prefix::{self, HEADER, PACKAGE};

/// Settings of the user's own builds, which must not get into libraries that all programs share.
const NOT_INHERITED: [&str; 4] =
    ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "TAU_BUILT_IN_SETTINGS"];

/// Makes `folder` a complete prefix. Of the ranks that come here together, one does the work.
pub fn fill(folder: &Path) -> Result<()> {
    let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
    let lock = lock.with_context(|| format!("cannot write to {}", folder.display()))?;
    lock.lock().with_context(|| {
        format!("cannot lock {}: set XDG_CACHE_HOME to a local folder", folder.display())
    })?;
    if prefix::is_complete(folder) {
        return Ok(());
    }
    let _ = writeln!(io::stderr(), "tau: building the libraries in {}, once", folder.display());
    let work = folder.join("work");
    embedded::extract(&work)?;
    compile(&work, "tau-mpi", "cdylib")?;
    compile(&work, "tau-c", "cdylib,staticlib")?;
    for library in prefix::libraries() {
        let built = work.join("target/release").join(&library);
        prefix::put(&built, &folder.join("lib").join(library))?;
    }
    prefix::put(&embedded::folder(&work, "tau-c").join(HEADER), &folder.join(HEADER))?;
    fs::write(work.join("tau.pc"), prefix::package_file())?;
    prefix::put(&work.join("tau.pc"), &folder.join(PACKAGE))?;
    Ok(fs::remove_dir_all(work)?)
}

/// Tries without the network first: installing `tau` has fetched all that is needed.
fn compile(work: &Path, package: &str, kinds: &str) -> Result<()> {
    let attempt = |flags: &[&str]| {
        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--quiet", "--release", "--target-dir", "target"]).args(flags);
        cargo.args(["--package", package, "--crate-type", kinds]);
        cargo.env("CARGO_PROFILE_RELEASE_LTO", "true").current_dir(work).stdin(Stdio::null());
        NOT_INHERITED.into_iter().fold(&mut cargo, Command::env_remove).output().context(
            "cannot start cargo, which builds the libraries once. On a machine that has it, \
             `tau config --install FOLDER` makes a copy of tau that needs none",
        )
    };
    let mut output = attempt(&["--offline"])?;
    if !output.status.success() {
        output = attempt(&[])?;
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cannot build {package}:\n{}", errors.trim_end());
    Ok(())
}
