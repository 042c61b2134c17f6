//! Which rank this is.

use tau_system::{Once, launcher};

use super::settings::text;

/// This process's rank and the number of ranks, or 0, if a launcher started it.
pub fn rank() -> Option<(u32, u32)> {
    static RANK: Once<Option<(u32, u32)>> = Once::new();
    *RANK.get_or_init(|| launcher::rank(text))
}
