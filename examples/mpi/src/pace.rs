//! Options that add imbalance or speed a function up, for trying out `tau waits` and `tau
//! critical-path --what-if`.

use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Pace {
    /// Give this rank's stencil twice the work.
    #[arg(long, value_name = "RANK")]
    slow_rank: Option<i32>,
    /// Make a stencil last this long by sleeping, for machines with fewer cores than ranks.
    #[arg(long, value_name = "MS", default_value_t = 0)]
    sleep_ms: u32,
    /// Make `stencil` or `diagnostics` faster by a factor.
    #[arg(long, value_name = "NAME=FACTOR", value_parser = speed_up, requires = "sleep_ms")]
    faster: Vec<(String, f64)>,
}

impl Pace {
    pub fn load_of(&self, rank: i32) -> f64 {
        if self.slow_rank == Some(rank) { 2.0 } else { 1.0 }
    }

    /// Does a function's work, which takes `load` times as long as a usual stencil.
    pub fn work<T>(&self, function: &str, load: f64, mut work: impl FnMut() -> T) -> T {
        let factors = self.faster.iter().filter(|(name, _)| name == function);
        let load = load / factors.map(|(_, factor)| factor).product::<f64>();
        let deadline = Instant::now() + Duration::from_millis(self.sleep_ms.into()).mul_f64(load);
        for _ in 1..load as u32 {
            std::hint::black_box(work());
        }
        let result = work();
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        result
    }
}

fn speed_up(text: &str) -> Result<(String, f64), &'static str> {
    let Some((name @ ("stencil" | "diagnostics"), factor)) = text.split_once('=') else {
        return Err("expected stencil=FACTOR or diagnostics=FACTOR");
    };
    let factor = factor.parse().ok().filter(|&factor| factor >= 1.0);
    Ok((name.to_owned(), factor.ok_or("the factor must be at least 1")?))
}
