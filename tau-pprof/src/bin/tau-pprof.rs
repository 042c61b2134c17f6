//! `pprof`, for machines where that name is Google's tool or TAU's own.

fn main() -> std::process::ExitCode {
    tau_pprof::pprof_main("tau-pprof")
}
