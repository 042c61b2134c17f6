//! The remedies that depend on the language of a function.

use crate::Named;

/// A text for Rust, for C and C++, for Fortran, and for a function whose source is not known.
pub type Remedy = [&'static str; 4];

/// The remedy that fits a function.
pub fn fitting(remedy: Remedy, function: &Named) -> &'static str {
    let extension = function.file.rsplit_once('.').map_or("", |it| it.1).to_lowercase();
    match &*extension {
        "rs" => remedy[0],
        "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "cu" => remedy[1],
        "f" | "for" | "f77" | "f90" | "f95" | "f03" | "f08" => remedy[2],
        _ => remedy[3],
    }
}

pub const CHURN: Remedy = [
    "Reuse a buffer, with `clear` or `with_capacity`, or borrow in place of cloning.",
    "Allocate once outside the loop, and reuse the buffer.",
    "Allocate the arrays once outside the loop, and avoid array temporaries.",
    "Allocate once, and reuse the memory.",
];

pub const TINY_WRITES: Remedy = [
    "Put a `BufWriter` around it, and flush less often.",
    "Gather them in a buffer, and do not flush each one, as `std::endl` and `fflush` do.",
    "Write whole arrays, and do not `flush` after each record.",
    "Gather them in a buffer.",
];

pub const TINY_READS: Remedy = [
    "Put a `BufReader` around it.",
    "Read larger blocks into a buffer, as `fread` does.",
    "Read whole arrays.",
    "Read larger blocks into a buffer.",
];

pub const SERIAL: Remedy = [
    "Share it among the threads, as with rayon's `par_iter`, or overlap it with their work.",
    "Share it among the threads, as with `omp parallel for`, or overlap it with their work.",
    "Share it among the threads, as with `!$omp parallel do`.",
    "Share it among the threads, or overlap it with their work.",
];
