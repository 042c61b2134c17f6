//! Recognises the functions that compilers make of OpenMP's regions and tasks, and finds where they were written.

use std::collections::HashMap;

/// If a symbol is of an outlined function: the symbol of the function that it was written in, which is empty if
/// the compiler does not say.
pub fn parent_in(symbol: &str) -> Option<&str> {
    const MARKS: [&str; 4] = ["._omp_fn.", ".omp_outlined", ".omp_task_entry", "..omp_par"];
    MARKS.iter().find_map(|mark| Some(symbol.split_once(mark)?.0))
}

/// For each of the `wanted` addresses, that of an instruction in `code` which loads it. `code` is at the address
/// `start`. This is how the function is found that passes an outlined one to the runtime.
pub fn references(code: &[u8], start: u64, is_arm: bool, wanted: &[u64]) -> HashMap<u64, u64> {
    let mut found = HashMap::new();
    let mut note = |target: u64, at: u64| {
        if wanted.binary_search(&target).is_ok() {
            found.entry(target).or_insert(at);
        }
    };
    if is_arm {
        let mut pages = [0u64; 32];
        for (bytes, index) in code.as_chunks().0.iter().zip(0u64..) {
            let (word, at) = (u32::from_le_bytes(*bytes), start.wrapping_add(4 * index));
            let number = i64::from((word << 8) as i32 >> 13 << 2 | (word >> 29 & 3) as i32);
            let [to, from] = [word & 31, word >> 5 & 31].map(|register| register as usize);
            match word >> 24 {
                // `adr`, `adrp` and `add`
                top if top & 0x9f == 0x10 => note(at.wrapping_add_signed(number), at),
                top if top & 0x9f == 0x90 => {
                    pages[to] = (at & !0xfff).wrapping_add_signed(number << 12)
                }
                0x91 => note(pages[from].wrapping_add(u64::from(word >> 10 & 0xfff)), at),
                _ => {}
            }
        }
    } else {
        for (&[first, second, a, b, c, d], index) in code.array_windows().zip(0u64..) {
            let (number, at) = (i32::from_le_bytes([a, b, c, d]), start.wrapping_add(index + 1));
            match (first, second) {
                // `lea` relative to the next instruction, and `mov` of a constant
                (0x8d, _) if second & 0xc7 == 5 => {
                    note(at.wrapping_add_signed(i64::from(number) + 5), at)
                }
                (_, 0xb8..=0xbf) => note(number as u64, at),
                _ => {}
            }
        }
    }
    found
}

#[test]
fn the_instruction_that_loads_an_address_is_found() {
    // nop; lea rdx, [rip + 0x10]; mov edx, 0x2000
    let x86 = [0x90, 0x48, 0x8d, 0x15, 0x10, 0, 0, 0, 0xba, 0, 0x20, 0, 0];
    let found = references(&x86, 0x1000, false, &[0x1018, 0x2000, 0x3000]);
    assert_eq!(found, HashMap::from([(0x1018, 0x1003), (0x2000, 0x1008)]));
    // adrp x2, 1 page on; add x2, x2, 0x18; adr x2, 16 bytes back
    let arm = [0xb000_0002u32, 0x9100_6042, 0x10ff_ff82].map(u32::to_le_bytes).concat();
    let found = references(&arm, 0x1010, true, &[0x1008, 0x2018]);
    assert_eq!(found, HashMap::from([(0x2018, 0x1014), (0x1008, 0x1018)]));
}
