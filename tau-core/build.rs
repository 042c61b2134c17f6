//! Decides, in one place, whether the runtime is compiled in, and notes how it is built.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tau_on, tau_optimised, tau_built_in, tau_prebuilt)");
    if var("CARGO_FEATURE_ENABLE").is_err() || var("CARGO_CFG_TAU_OFF").is_ok() {
        return;
    }
    let is_known =
        matches!(var("CARGO_CFG_TARGET_OS").as_deref(), Ok("linux" | "macos" | "windows"));
    if !is_known || var("CARGO_CFG_TARGET_ENDIAN").as_deref() != Ok("little") {
        let systems = "little-endian Linux, macOS and Windows";
        println!("cargo::warning=tau records only on {systems}; it is compiled out");
        return;
    }
    println!("cargo::rustc-cfg=tau_on");
    if var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=tau_optimised");
    }
    let version = Command::new(var("RUSTC").unwrap_or_default()).arg("--version").output();
    let version = version.map(|output| output.stdout).unwrap_or_default();
    println!("cargo::rustc-env=TAU_COMPILER={}", String::from_utf8_lossy(&version).trim());
    println!("cargo::rustc-env=TAU_CARGO_PROFILE={}", var("PROFILE").unwrap_or_default());
}
