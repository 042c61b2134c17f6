//! Finds where the functions were written that compilers make of OpenMP's regions and tasks.

use std::collections::HashMap;
use std::ops::Range;

/// A function's name without its parameters, for the name of a construct in it.
pub fn short_name(function: &str) -> String {
    let path = tau_model::names::path(function);
    let is_call_operator = path.ends_with("operator") && function.contains("operator()(");
    format!("{path}{}", if is_call_operator { "()" } else { "" })
}

/// For each of the `wanted` functions, the address of an instruction elsewhere that loads or calls it. `code` is at
/// the address `start`. This is how the function is found that passes an outlined one to the runtime.
pub fn references(
    code: &[u8],
    start: u64,
    is_arm: bool,
    wanted: &[Range<u64>],
) -> HashMap<u64, u64> {
    let mut found = HashMap::new();
    let mut note = |target: u64, at: u64| {
        if wanted
            .binary_search_by_key(&target, |it| it.start)
            .is_ok_and(|it| !wanted[it].contains(&at))
        {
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
                // `bl`, `adr`, `adrp` and `add`
                0x94..=0x97 => note(at.wrapping_add_signed(((word << 6) as i32 >> 4).into()), at),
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
                // `lea` relative to the next instruction, `call`, and `mov` of a constant
                (0x8d, _) if second & 0xc7 == 5 => {
                    note(at.wrapping_add_signed(i64::from(number) + 5), at)
                }
                (_, 0xe8) => note(at.wrapping_add_signed(i64::from(number) + 5), at),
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
    let found = references(&x86, 0x1000, false, &[0x1018, 0x2000, 0x3000].map(|it| it..it + 1));
    assert_eq!(found, HashMap::from([(0x1018, 0x1003), (0x2000, 0x1008)]));
    // adrp x2, 1 page on; add x2, x2, 0x18; adr x2, 16 bytes back
    let arm = [0xb000_0002u32, 0x9100_6042, 0x10ff_ff82].map(u32::to_le_bytes).concat();
    let found = references(&arm, 0x1010, true, &[0x1008, 0x2018].map(|it| it..it + 1));
    assert_eq!(found, HashMap::from([(0x2018, 0x1014), (0x1008, 0x1018)]));
}
