//! Says where the header is, and keeps the shared library from being unloaded.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Threads run a destructor of the library's when they end.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::metadata=include={}/include", env!("CARGO_MANIFEST_DIR"));
}
