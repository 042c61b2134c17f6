//! The `cargo tau` command.

fn main() -> std::process::ExitCode {
    tau_cli::cargo_tau_main()
}
