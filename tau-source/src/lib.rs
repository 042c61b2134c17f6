//! Instruments and indexes the source of a Cargo workspace.
