//! Opens the user's browser.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

/// Whether a browser was started on `url`.
pub fn open(url: &str) -> bool {
    let Some(program) = program() else { return false };
    let mut command = Command::new(program);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(|mut child| std::thread::spawn(move || child.wait())).is_ok()
}

/// `$BROWSER`, or the desktop's opener. With no desktop there is none, as over SSH.
fn program() -> Option<OsString> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty());
    let opener = match env::consts::OS {
        "macos" => Some("open"),
        "windows" => Some("explorer"),
        _ => set("DISPLAY").or_else(|| set("WAYLAND_DISPLAY")).map(|_| "xdg-open"),
    };
    set("BROWSER").or(opener.map(OsString::from))
}
