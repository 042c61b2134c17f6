//! Tidy Parquet tables, for DuckDB, Polars or Spark. `docs/exports.md` lists their columns.

mod definitions;
mod profile;
mod table;
mod trace;

pub use profile::write_profile;
pub use trace::write_trace;

/// Whether a folder of this name is part of the output.
pub fn is_entry(name: &str) -> bool {
    ["profile", "trace"].contains(&name)
}
