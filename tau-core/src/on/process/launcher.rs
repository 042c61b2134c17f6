//! Which rank this is.

use std::sync::OnceLock;

use tau_model::launcher;

use super::settings::text;

/// This process's rank and the number of ranks, or 0, if a launcher started it.
pub fn rank() -> Option<(u32, u32)> {
    static RANK: OnceLock<Option<(u32, u32)>> = OnceLock::new();
    *RANK.get_or_init(|| launcher::rank(text))
}
