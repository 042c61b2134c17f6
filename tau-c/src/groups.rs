//! The header's bits for groups, and their names.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tau::__private::adapter::{self, Definition, Kind};
use tau_model::groups::{self, BUILT_IN, DEFAULT};

use crate::list::List;

/// `TAU_DEFAULT` stands for all groups.
pub const ALL: u64 = u64::MAX;
pub const USER: u64 = 1 << 10;

/// The groups that the header has after the built-in ones.
const MORE: [&str; 13] = [
    "REGION",
    "PARTICLE",
    "MESHES",
    "SUBFIELD",
    "COMMUNICATION",
    "DESCRIPTOR_OVERHEAD",
    "BLITZ",
    "HPCXX",
    "FFT",
    "ACLMPL",
    "PAWS1",
    "PAWS2",
    "PAWS3",
];

/// The program's own groups, which have the bits from 32 on.
static OWN: List<(u32, &str)> = List::new();
static NEXT_BIT: AtomicU32 = AtomicU32::new(32);

fn fixed() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().skip(1).map(|group| group.0).chain(MORE)
}

/// The bits that a value from the header means.
pub fn widened(given: u64) -> u64 {
    if given as u32 == u32::MAX { ALL } else { given }
}

/// The bits of the groups in a list of names. New ones get a bit for as long as there are any.
pub fn bits_of(list: &str) -> u64 {
    groups::split(list).map(bit_of).fold(0, |all, bit| all | bit)
}

fn bit_of(name: &str) -> u64 {
    if groups::same(name, DEFAULT) {
        return ALL;
    }
    let own = || OWN.find(|own| groups::same(own.1, name)).map(|own| own.0);
    let new = || {
        let next = |bit| (bit < std::ffi::c_ulong::BITS).then_some(bit + 1);
        let bit = NEXT_BIT.fetch_update(Relaxed, Relaxed, next).ok()?;
        // The runtime keeps the text, as the name of an event that has no values.
        let kept = adapter::name_of(adapter::define(&Definition::new(Kind::Value, name)))?;
        OWN.add((bit, kept)).map(|own| own.0)
    };
    let bit = fixed()
        .position(|it| groups::same(it, name))
        .map(|bit| bit as u32)
        .or_else(own)
        .or_else(new);
    bit.map_or_else(
        || (adapter::warn("a program can name 32 groups, so further ones are USER"), USER).1,
        |bit| 1 << bit,
    )
}

/// The list of the groups that have these bits.
pub fn names_of(bits: u64) -> impl Display {
    tau_model::display_with(move |f| {
        if bits == ALL {
            return f.write_str(DEFAULT);
        }
        let name =
            |bit| fixed().nth(bit as usize).or_else(|| Some(OWN.find(|own| own.0 == bit)?.1));
        let names = (0..u64::BITS).filter(|bit| bits >> bit & 1 == 1).filter_map(name);
        names
            .enumerate()
            .try_for_each(|(index, name)| write!(f, "{}{name}", if index > 0 { " | " } else { "" }))
    })
}
