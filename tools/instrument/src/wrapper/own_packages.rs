//! Compiles our own packages where a workspace depends on them, so that it has one runtime.
//!
//! The workspace's copy may be of another version than ours, so none of its source is used. The
//! runtime and the standalone adapters become crates that export the cached ones. The adapters for
//! rayon and `tracing` are compiled from our source, against the workspace's versions of those.

use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;

use super::Unit;
use super::invocation::escaped;
use super::link::Link;
use super::overlay::{OVERLAY, Overlay};
use crate::paths::{folder_of, write_if_changed};
use crate::rewrite::RUNTIME_CRATE;

const ADAPTERS: [&str; 2] = ["tau-rayon", "tau-layer"];

/// Whether this is the library of one of the packages that programs depend on.
pub fn includes(unit: &Unit) -> bool {
    let package = unit.package.as_str();
    (tau_bundle::STANDALONE.contains(&package) || ADAPTERS.contains(&package)) && unit.is_library()
}

pub fn compile(unit: &Unit, scratch: &Path) -> Result<ExitStatus> {
    let mut link = Link::new(unit.request, &unit.plain)?;
    let mut overlay = Overlay::new(scratch.join(OVERLAY));
    let mut invocation = overlay.redirect(&unit.plain)?;
    invocation.allow_lints();
    if ADAPTERS.contains(&unit.package.as_str()) {
        for (name, text) in tau_bundle::files(&unit.package, "src") {
            overlay.replace(&folder_of(&unit.root).join(name), text)?;
        }
    } else if unit.package == tau_bundle::RUNTIME {
        overlay.replace(&unit.root, format!("pub use {RUNTIME_CRATE}::*;"))?;
    } else {
        link.add("cached", &link.runtime.adapter(&unit.package)?)?;
        overlay.replace(&unit.root, format!("pub use cached::*; use {RUNTIME_CRATE} as _;"))?;
    }
    link.apply(&mut invocation);
    let status = invocation.command(scratch)?.status()?;
    // The files that were read need not exist in the workspace's version.
    let dependency_file = invocation.dependency_file();
    let rule = format!("{}: {}\n", escaped(&dependency_file), escaped(&unit.root));
    write_if_changed(&dependency_file, rule)?;
    Ok(status)
}
