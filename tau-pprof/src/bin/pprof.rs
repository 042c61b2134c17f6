//! Prints profiles as TAU's `pprof` does.

fn main() -> std::process::ExitCode {
    tau_pprof::pprof_main("pprof")
}
