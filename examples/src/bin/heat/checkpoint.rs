//! Saves a field to a file, and reads it back.

use std::fs;
use std::io;
use std::path::Path;

use tau::{event, tau_profile};

use crate::field::{Field, Real};

#[tau_profile(group = IO)]
pub fn write<T: Real, const D: usize>(field: &Field<T, D>, path: &Path) -> io::Result<()> {
    let bytes: Vec<u8> = field.cells.iter().flat_map(|&cell| cell.into().to_le_bytes()).collect();
    event!("checkpoint bytes", bytes.len());
    fs::write(path, bytes)
}

#[tau_profile(group = IO)]
pub fn read<T: Real, const D: usize>(field: &mut Field<T, D>, path: &Path) -> io::Result<()> {
    let bytes = fs::read(path)?;
    if bytes.len() != field.cells.len() * size_of::<f64>() {
        return Err(io::Error::other(format!("{} is of another grid", path.display())));
    }
    for (cell, &bytes) in field.cells.iter_mut().zip(bytes.as_chunks().0) {
        *cell = T::from_f64(f64::from_le_bytes(bytes));
    }
    Ok(())
}
