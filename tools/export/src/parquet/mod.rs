//! Tidy Parquet tables, for DuckDB, Polars or Spark. `docs/exports.md` lists their columns.

mod definitions;
mod profile;
mod table;
mod trace;

pub(crate) use profile::write_profile;
pub use trace::write_trace;
