//! Samples a command that has no profiler in it.

use std::path::Path;

use anyhow::{Result, bail};

/// Samples every process that this thread starts.
pub struct Outside {
    #[cfg(target_os = "linux")]
    collector: tau_perf::collect::Outside,
}

impl Outside {
    /// `variable` gives the command's settings. It is an error if nothing can be sampled.
    #[cfg(target_os = "linux")]
    pub fn begin(variable: impl Fn(&str) -> Option<String>, run: &Path, node: u32) -> Result<Self> {
        use tau_perf::{Request, collect};

        crate::launch::witness::Witness::start_early();
        let mut warnings = Vec::new();
        let request = Request::read(variable, &mut warnings);
        match collect::Outside::begin(request, warnings, run.to_owned(), node) {
            Ok(collector) => Ok(Self { collector }),
            Err(why) if why.is_empty() => bail!("--sample names no source"),
            Err(why) => bail!("{}", why.join("; ")),
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn begin(_: impl Fn(&str) -> Option<String>, _: &Path, _: u32) -> Result<Self> {
        bail!(tau_perf::ONLY_ON_LINUX)
    }

    /// Ends the file, or removes it if the command never ran, and returns what went wrong.
    pub fn finish(self, has_run: bool) -> Vec<String> {
        #[cfg(target_os = "linux")]
        return self.collector.finish(has_run);
        #[cfg(not(target_os = "linux"))]
        {
            let _ = has_run;
            Vec::new()
        }
    }
}
