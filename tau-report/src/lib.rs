//! Turns profiles into findings: reports, regressions, imbalance and scaling.

pub mod show;
