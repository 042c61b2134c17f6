//! A script around the compiler, for the packages that Cargo names by absolute paths.
//!
//! Flags cannot be added in any other way without hiding those of the user's configuration.

use std::path::Path;

use anyhow::Result;

use crate::paths::write_if_changed;

/// Writes a script that makes paths in `mirror` read as the real ones, and that silences lints in
/// the `foreign` folders as Cargo does for any package that the user did not write.
pub fn write(path: &Path, mirror: &Path, foreign: &[impl AsRef<Path>]) -> Result<()> {
    let earlier =
        std::env::var_os("RUSTC_WRAPPER").filter(|program| !program.is_empty() && program != path);
    let run = format!(
        "exec {} \"$@\"",
        earlier.map(|program| quoted(program.as_ref())).unwrap_or_default()
    );
    let remap = format!("--remap-path-prefix={}=/", quoted(mirror));
    let mut script = "#!/bin/sh\ncase $CARGO_MANIFEST_DIR in\n".to_owned();
    for folder in foreign {
        script += &format!("{}) {run} {remap} --cap-lints=allow ;;\n", quoted(folder.as_ref()));
    }
    script += &format!("{}/*) {run} {remap} ;;\n*) {run} ;;\nesac\n", quoted(mirror));
    write_if_changed(path, script)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
