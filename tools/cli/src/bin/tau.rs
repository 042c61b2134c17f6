//! The `tau` command.

fn main() -> std::process::ExitCode {
    tau_cli::tau_main()
}
