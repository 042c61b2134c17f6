//! Builds the libraries from the sources that `tau` carries.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::prefix::{self, HEADER, PACKAGE};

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
    tau_bundle::extract(&work)?;
    compile(&work, "tau-mpi", "cdylib")?;
    compile(&work, "tau-c", "cdylib,staticlib")?;
    for library in prefix::libraries() {
        let built = work.join("target/release").join(&library);
        prefix::put(&built, &folder.join("lib").join(library))?;
    }
    prefix::put(&work.join("tau-c").join(HEADER), &folder.join(HEADER))?;
    fs::write(work.join("tau.pc"), prefix::package_file())?;
    prefix::put(&work.join("tau.pc"), &folder.join(PACKAGE))?;
    Ok(fs::remove_dir_all(work)?)
}

fn compile(work: &Path, package: &str, kinds: &str) -> Result<()> {
    let mut cargo = tau_bundle::cargo("rustc", work, "rustc".as_ref(), &[]);
    cargo
        .args(["--package", package, "--crate-type", kinds])
        .env("CARGO_PROFILE_RELEASE_LTO", "true");
    let output = cargo.output().context(
        "cannot start cargo, which builds the libraries once. On a machine that has it, \
         `tau config --install FOLDER` makes a copy of tau that needs none",
    )?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cannot build {package}:\n{}", errors.trim_end());
    Ok(())
}
