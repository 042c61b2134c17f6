//! Finds a static or a function of the running program, whose address differs from run to run.
#![allow(unsafe_code)]

use tau_system::elf::{Symbol, Symbols};

/// The address and size of each symbol with this name, or `None` if the executable is stripped.
pub(super) fn find(name: &str) -> Option<Vec<(u64, u64)>> {
    let symbols = Symbols::read("/proc/self/exe".as_ref()).filter(|it| !it.is_stripped)?;
    // SAFETY: it only returns a number.
    let entry = unsafe { libc::getauxval(libc::AT_ENTRY) } as usize as u64;
    let moved_by = entry.wrapping_sub(symbols.entry);
    let last_part = format!("{}{name}", name.len());
    let is_named = |symbol: &&Symbol| {
        let text = symbols.name_of(symbol).and_then(|text| text.to_str().ok());
        text.is_some_and(|text| text == name || ends_in(text, &last_part))
    };
    let place = |symbol: &Symbol| (symbol.address.wrapping_add(moved_by), symbol.size);
    let mut found: Vec<_> = symbols.all.iter().filter(is_named).map(place).collect();
    found.sort_unstable();
    found.dedup();
    Some(found)
}

/// Whether a mangled path of Rust's or C++'s ends in a part such as `4HITS`.
fn ends_in(symbol: &str, part: &str) -> bool {
    // The compiler adds suffixes such as `.0` and `.llvm.123`. Rust's older scheme ends in a hash.
    let is_end = |rest: &str| {
        let rest = rest.split('.').next().unwrap_or_default();
        matches!(rest, "" | "E") || rest.len() == 20 && rest.starts_with("17h")
    };
    symbol.starts_with('_') && symbol.rsplit_once(part).is_some_and(|(_, rest)| is_end(rest))
}
